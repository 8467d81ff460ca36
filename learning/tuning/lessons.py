"""Which labels a tuning learns from, and which tell it when to stop. Test is in neither."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from django.db.models import Count, QuerySet

from annotation.models import Camera, Split
from inference.recipe import Recipe
from inference.tuning.settings import Settings
from learning.labels import FINDING, usable
from learning.models import Round, Tuning

FEWEST_PATIENTS = {Split.TRAIN: 10, Split.VALIDATION: 5}
"""Of each class. A tuned model's calibration and threshold rest on validation alone."""


def shortage(camera: Camera) -> str:
    """What labels the camera lacks for fine-tuning, if any."""
    by_class = usable(camera).values_list("patient__split", FINDING)
    counted = by_class.annotate(Count("patient__group", distinct=True))
    patients = {(split, finding): count for split, finding, count in counted}
    return ", ".join(
        f"{short} more {kind} in {split.label.lower()}"
        for split, fewest in FEWEST_PATIENTS.items()
        for finding, kind in (("yes", "referable"), ("no", "not referable"))
        if (short := fewest - patients.get((split, finding), 0)) > 0
    )


def tuning_for(round: Round, recipe: Recipe, settings: Settings) -> Tuning:
    """The tuning that this round has begun, or one of the same labels, or else a new one."""
    camera = round.camera
    known = _consensus_ids(camera, Split.TRAIN)
    digest = hashlib.sha256(repr((settings.model_dump(), known)).encode()).hexdigest()
    tunings = camera.tunings.filter(recipe_key=recipe.key)
    # Graders go on while a worker is dead, and their new labels must not undo its epochs.
    if (last := tunings.last()) and (last.round_id == round.pk or last.digest == digest):
        return last
    parent = with_weights(camera, recipe.key).last()
    rng = np.random.default_rng(camera.project.lot("tuning", digest))
    return Tuning(
        camera=camera,
        round=round,
        recipe=asdict(recipe),
        recipe_key=recipe.key,
        digest=digest,
        known=known,
        trained_on=online_sample(known, parent.known if parent else [], settings.old_share, rng),
        validated_on=_consensus_ids(camera, Split.VALIDATION),
    )


def with_weights(camera: Camera, recipe_key: str) -> QuerySet[Tuning]:
    """The last of these is the camera's tuned network, which the next tuning carries on from."""
    return camera.tunings.filter(recipe_key=recipe_key).exclude(weights="")


def online_sample(
    labels: Sequence[int], earlier: Sequence[int], old_share: float, rng: np.random.Generator
) -> list[int]:
    """All the new labels, and a random share of the earlier ones that still stand."""
    old, new = np.intersect1d(labels, earlier), np.setdiff1d(labels, earlier)
    kept = rng.choice(old, int(np.ceil(old_share * len(old))), replace=False)
    return sorted(map(int, [*new, *kept]))


def _consensus_ids(camera: Camera, split: Split) -> list[int]:
    """A changed label is a new consensus row, so the ids stand for the answers."""
    return sorted(usable(camera).filter(patient__split=split).values_list("consensus", flat=True))
