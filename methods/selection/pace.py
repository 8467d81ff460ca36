"""How often automatic rounds pick, and how often they train."""

GROWTH = 1 / 5
"""Of a model's labels. Versions, and their looks at the test set, then grow as a logarithm."""


def labels_between_rounds(batch_size: int) -> int:
    """A little under a batch, so that a stuck photograph holds nothing up."""
    return max(1, 5 * batch_size // 6)


def worth_retraining(*, learned: int, new: int) -> bool:
    return new >= GROWTH * learned
