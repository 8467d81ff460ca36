"""Erasing a patient who withdraws.

One transaction deletes every row and notes which files must go. A job then deletes those. So a
crash leaves either the whole patient, or a note of exactly what is still to do.
"""
