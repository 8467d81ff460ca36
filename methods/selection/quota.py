"""How a batch is shared between held-out visits, random training visits and the model's picks."""

from dataclasses import dataclass

from methods.decisions.thresholds import ENOUGH_PATIENTS

RANDOM_LABELS = 300
"""Training photographs drawn at random, which show how many healthy eyes a threshold refers."""
RANDOM_VISITS_SHARE = 1 / 3
"""Of a batch's training part, until there are that many."""
TESTING_SHARE = 0.9
"""Of a batch, once training has what the thresholds need."""


@dataclass(frozen=True)
class Progress:
    """A camera's labels so far."""

    referable_held_out: int
    """Patients, in the splits that are being drawn."""
    referable_training: int
    """Patients."""
    random_training: int
    """Photographs."""

    @property
    def can_set_thresholds(self) -> bool:
        return self.random_training >= RANDOM_LABELS and self.referable_training >= ENOUGH_PATIENTS


@dataclass(frozen=True)
class Quota:
    """The most photographs of a batch that are drawn at random. The strategy picks the rest."""

    held_out: int
    random_training: int = 0


def quota_for_goal(batch_size: int, share: float, goal: int, progress: Progress) -> Quota:
    """A fixed `share` of each batch for validation and test, until they reach their `goal`."""
    return Quota(_part(batch_size, share) if progress.referable_held_out < goal else 0)


def quota_for_gate(batch_size: int, share: float, needed: int, progress: Progress) -> Quota:
    """The shortest way to the `needed` referable test patients, with thresholds worth testing.

    Random training visits stand in for validation. Once the thresholds have their patients, more
    training would only put the gate's answer off. With a `share` of 0 nothing is drawn.
    """
    if not share:
        return Quota(0)
    pace = max(share, TESTING_SHARE) if progress.can_set_thresholds else share
    held_out = quota_for_goal(batch_size, pace, needed, progress).held_out
    if progress.random_training >= RANDOM_LABELS:
        return Quota(held_out)
    return Quota(held_out, _part(batch_size - held_out, RANDOM_VISITS_SHARE))


def _part(count: int, share: float) -> int:
    return int(count * share + 0.5)
