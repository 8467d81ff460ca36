class Refusal(Exception):
    """What was asked cannot be done. The message tells the person who asked why."""
