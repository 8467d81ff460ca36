"""Scoring a camera's photographs with one of its models, and keeping the scores."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from django.db.models import OuterRef, QuerySet, TextField, Value
from django.db.models.functions import Cast, Coalesce

from annotation.models import Photograph
from annotation.photographs.originals import open_original
from imaging.decoding.picture_file import UnreadablePicture
from inference.encoders.recipe import Recipe
from jobs.runner import Attempt
from learning.embeddings.store import Ensemble
from learning.models import ModelVersion, Score
from learning.versions.predictions import load_screener
from methods.decisions.screener import Opinions
from methods.learners.patch_features import by_reference

MASK_IN_FORCE = Coalesce(
    Cast("field_mask", TextField()),
    Cast("camera__field_mask", TextField()),
    Value(""),
    output_field=TextField(),
)
"""The field mask that overrides a photograph's outline, as text."""


def with_mask(photographs: QuerySet[Photograph]) -> QuerySet[Any]:
    return photographs.annotate(mask=MASK_IN_FORCE)


def score_by(version: ModelVersion) -> QuerySet[Score]:
    """A subquery for the score of a photograph that has been through `with_mask`."""
    return Score.objects.filter(
        photograph=OuterRef("pk"), version=version, field_mask=OuterRef("mask")
    )


def targets_of(version: ModelVersion) -> list[str]:
    """Those of the protocol as it was when the version was trained."""
    versions = version.camera.project.protocol_versions
    protocol = versions.get(number=version.settings.protocol_version).protocol
    return [target.name for target in protocol.targets]


def score_embedded(
    attempt: Attempt, version: ModelVersion, photographs: QuerySet[Photograph]
) -> None:
    """Score those of the photographs whose vectors or patch features are stored."""
    ensemble = Ensemble(version.camera, version.recipes)
    embedded = photographs.filter(ensemble.embedded)
    # Masks are read before vectors. One that changes in between then voids its score.
    distinct: dict[str, str] = {}
    rows = with_mask(embedded).values_list("pk", "mask").iterator()
    masks = {pk: distinct.setdefault(mask, mask) for pk, mask in rows}
    if not masks:
        return
    screener, targets, done = load_screener(version), targets_of(version), 0
    for ids, vectors in ensemble.stream(embedded):
        known = np.array([pk in masks for pk in ids.tolist()])
        theirs = {pk: masks[pk] for pk in ids[known].tolist()}
        _keep(attempt, version, targets, theirs, screener.look(vectors)[known])
        attempt.progress(done := done + len(theirs), len(masks))


def score_files(
    attempt: Attempt,
    *,
    version_id: int,
    camera_id: int,
    recipe: Mapping[str, Any],
    ids: Sequence[int],
) -> None:
    """Compute patch features, score them and let them go. This loads torch."""
    from inference.encoders.embedder import Embedder
    from learning.training.finetuning.weights import tuned_weights

    version, patches = ModelVersion.objects.get(pk=version_id), Recipe(**recipe)
    screener, targets = load_screener(version), targets_of(version)
    chosen = Photograph.objects.filter(camera=camera_id, pk__in=ids).select_related("camera")
    files = list(with_mask(chosen))
    grids = Embedder(patches, tuned_weights(patches)).embed(
        (partial(open_original, each) for each in files), (each.mask_outline for each in files)
    )
    for done, (photograph, grid) in enumerate(zip(files, grids, strict=True), 1):
        if not isinstance(grid, UnreadablePicture):
            opinions = screener.look(by_reference([grid]))
            _keep(attempt, version, targets, {photograph.pk: photograph.mask}, opinions)
        attempt.progress(done, len(files))


def _keep(
    attempt: Attempt,
    version: ModelVersion,
    targets: list[str],
    masks: dict[int, str],
    opinions: Opinions,
) -> None:
    """`masks` is by photograph, in the order of the opinions."""
    learned = {n: each.tolist() for n, each in opinions.probabilities.items() if n in targets}
    lacks = opinions.lacks.tolist()
    scores = [
        Score(
            photograph_id=pk,
            version_id=version.pk,
            probabilities={name: each[row] for name, each in learned.items()},
            turned_away=lacks[row],
            field_mask=mask,
        )
        for row, (pk, mask) in enumerate(masks.items())
    ]
    with attempt.writing():
        Score.objects.bulk_create(
            scores,
            update_conflicts=True,
            unique_fields=["photograph", "version"],
            update_fields=["probabilities", "turned_away", "field_mask"],
        )
