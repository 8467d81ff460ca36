"""Sets up a round's fine-tuning from the camera's training labels.

Training patients also decide when it stops, so that validation is left to set the thresholds.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
from django.db.models import Count

from annotation.files import is_intact
from annotation.models import Camera, Consensus, Split
from inference.encoders.recipe import Recipe
from inference.finetuning.sampling import online_sample, stopping_patients
from inference.finetuning.settings import Settings
from learning.embeddings.field_masks import masks_in_force
from learning.models import Round, Tuning
from learning.training.dataset import FINDING, usable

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
    # A changed label is a new consensus row, so the ids stand for the answers.
    rows = usable(camera).training().values_list("consensus", "patient__group", FINDING)
    labels = sorted(rows)
    inputs = (settings.model_dump(), labels, *masks_in_force(camera))
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
    tunings = camera.tunings.filter(recipe_key=recipe.key, holds_erased=False)
    # Graders go on while a worker is dead, and their new labels must not undo its epochs.
    last = tunings.last()
    is_same = last and (last.round_id == round.pk or last.digest == digest)
    if last and is_same and (not last.weights or is_intact(last.weights)):
        return last
    parent = parent_tuning(camera, recipe.key)
    rng = np.random.default_rng(camera.project.lot("tuning", digest))
    earlier = parent.known if parent else []
    stoppers = _stopping_patients(camera, labels, earlier)
    known = [pk for pk, group, _ in labels if group not in stoppers]
    return Tuning(
        camera=camera,
        round=round,
        recipe=recipe,
        recipe_key=recipe.key,
        digest=digest,
        known=known,
        trained_on=online_sample(known, earlier, settings.old_share, rng),
        validated_on=[pk for pk, group, _ in labels if group in stoppers],
    )


def parent_tuning(camera: Camera, recipe_key: str) -> Tuning | None:
    """The fine-tuning that the next one continues: the last whose weights are not damaged."""
    tunings = camera.tunings.filter(recipe_key=recipe_key, holds_erased=False).exclude(weights="")
    return next((tuning for tuning in tunings.order_by("-pk") if is_intact(tuning.weights)), None)


def _stopping_patients(
    camera: Camera, labels: Sequence[tuple[int, int, str]], earlier: Sequence[int]
) -> set[int]:
    learned = Consensus.objects.filter(pk__in=earlier)
    seen = set(learned.values_list("request__photograph__patient__group", flat=True))
    referable = {group for _, group, finding in labels if finding == "yes"}
    patients = {group for _, group, _ in labels}
    shuffled = sorted(patients, key=lambda group: camera.project.lot("stopping", group))
    return stopping_patients(shuffled, referable, seen)
