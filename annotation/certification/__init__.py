"""Trainees: practice on photographs whose answer is known, and a test before any live work.

Each case is a pass that gives no label, as a reader study's is, so the queue and the workstation
serve it like any other. `cases` chooses them, `course` takes a trainee from practice to passing,
and `answers` compares what they said with what is right.
"""
