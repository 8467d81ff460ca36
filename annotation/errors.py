from imaging.details.errors import Refusal

__all__ = ["Conflict", "Refusal"]


class Conflict(Refusal):
    """The request was sound, but things have moved on since."""
