class Refusal(Exception):
    """What was asked cannot be done. The message tells the person who asked why."""


class Conflict(Refusal):
    """The request was sound, but things have moved on since."""
