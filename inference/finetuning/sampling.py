"""Which labels a round's fine-tuning trains on, and which patients tell it when to stop."""

import math
from collections.abc import Container, Sequence

import numpy as np

STOPPING_SHARE = 0.2


def online_sample(
    labels: Sequence[int], earlier: Sequence[int], old_share: float, rng: np.random.Generator
) -> list[int]:
    """Return all the new labels, and a random share of the earlier ones that still stand."""
    old, new = np.intersect1d(labels, earlier), np.setdiff1d(labels, earlier)
    kept = rng.choice(old, int(np.ceil(old_share * len(old))), replace=False)
    return sorted(map(int, [*new, *kept]))


def stopping_patients(
    patients: Sequence[int], referable: Container[int], learned: Container[int]
) -> set[int]:
    """Choose a share of each class to hold back, from `patients` in a fixed random order.

    A patient whom the carried weights have `learned` would flatter the loss, and is passed over.
    """
    chosen: set[int] = set()
    for is_referable in True, False:
        alike = [patient for patient in patients if (patient in referable) == is_referable]
        unseen = [patient for patient in alike if patient not in learned]
        chosen.update(unseen[: math.ceil(STOPPING_SHARE * len(alike))])
    return chosen
