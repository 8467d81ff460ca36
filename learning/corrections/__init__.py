"""Putting a manager's mistakes right.

Each correction has a function that gives its `Preview`, and one that carries it out. Those that
delete take the preview itself, so that they touch only what it showed.
"""
