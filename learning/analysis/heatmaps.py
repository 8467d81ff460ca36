"""Asking for heatmaps. A heatmap is a model's opinion, so it is blinded as a score is."""

from typing import Any

import numpy as np
from django.core.files.storage import default_storage
from django.shortcuts import get_object_or_404

from annotation.blinding.disclosure import Disclosure
from annotation.errors import Conflict, Refusal
from annotation.files import DamagedFile, is_intact, read_hashed, save_hashed
from annotation.grading.consensus import locked
from annotation.models import Membership, Photograph
from inference.explain.methods import ATTRIBUTIONS, HeatmapMethod, as_overlay
from inference.explain.patch_scores import over_field, patch_heat
from jobs.dispatch import enqueue
from jobs.models import UNFINISHED
from learning.embeddings.store import Store
from learning.models import Heatmap, ModelVersion
from learning.versions.predictions import load_model
from methods.learners.patch_model import PatchModel


def methods_of(version: ModelVersion) -> list[HeatmapMethod]:
    """The heatmaps that a version can give, its default first."""
    own = [HeatmapMethod.PATCH_SCORES] if version.kind == PatchModel.kind else []
    return [*own, *ATTRIBUTIONS]


def ask_for_heatmap(
    member: Membership,
    *,
    version: ModelVersion,
    photograph: Photograph,
    target: str,
    method: HeatmapMethod | None = None,
) -> Heatmap:
    """Find a heatmap, draw it at once from stored patch features, or else queue a job for it.

    Each is worked out once, and kept. One that failed or is damaged is worked out again.
    """
    check_target(version, target)
    offered = methods_of(version)
    if (method := method or offered[0]) not in offered:
        raise Refusal(
            f"{version} is not a patch-level model, so it has no patch scores. "
            f"Its heatmaps: {', '.join(offered)}."
        )
    _disclose(member, photograph)
    key: dict[str, Any] = {
        "version": version,
        "photograph": photograph,
        "target": target,
        "method": method,
    }
    standing = Heatmap.objects.filter(**key).select_related("job")
    if (drawn := standing.exclude(picture="").first()) and not is_intact(str(drawn.picture)):
        _draw_again(drawn)
    if method == HeatmapMethod.PATCH_SCORES and not standing.exclude(picture="").exists():
        _draw_from_store(Heatmap(**key))
    standing = standing.exclude(picture="") | standing.filter(job__status__in=UNFINISHED)
    with locked(member.project_id):
        if heatmap := standing.first():
            return heatmap
        job = enqueue("learning.heatmap")
        return Heatmap.objects.update_or_create(**key, defaults={"job": job})[0]


def draw_patch_scores(heatmap: Heatmap, grid: np.ndarray) -> tuple[bytes, float]:
    """The overlay for the photograph's patch features, and the probability of the target."""
    version, photograph, target = heatmap.version, heatmap.photograph, heatmap.target
    model, frame = load_model(version), (photograph.width, photograph.height)
    assert isinstance(model, PatchModel)
    heat = patch_heat(model, target, grid, version.thresholds[target])
    overlay = as_overlay(over_field(heat, version.recipes[0].size, photograph.shown_outline, frame))
    return overlay, model.probabilities(grid[None])[target].item()


def access_heatmap(member: Membership, heatmap_id: int) -> Heatmap:
    """For a manager, who can then no longer be asked to grade its photograph."""
    heatmaps = Heatmap.objects.filter(photograph__project=member.project)
    heatmap = get_object_or_404(heatmaps.select_related("photograph", "job"), pk=heatmap_id)
    _disclose(member, heatmap.photograph)
    return heatmap


def picture_of(heatmap: Heatmap) -> bytes:
    if not heatmap.picture:
        raise Conflict("The heatmap has not been worked out yet.")
    try:
        return read_hashed(str(heatmap.picture))
    except DamagedFile:
        _draw_again(heatmap)
        raise Conflict("The heatmap's file was damaged, so it is being worked out again.") from None


def check_target(version: ModelVersion, target: str) -> None:
    if target not in version.thresholds:
        known = ", ".join(version.thresholds)
        raise Refusal(f"{version} has not learned “{target}”. Its targets: {known}.")


def _draw_from_store(wanted: Heatmap) -> None:
    """Draw and store a heatmap of patch scores, if the photograph's features are stored."""
    photograph = wanted.photograph
    store = Store(photograph.camera, wanted.version.recipes[0])
    _, grids = store.load([photograph.pk])
    if not len(grids):
        return
    overlay, probability = draw_patch_scores(wanted, grids[0])
    name, stored = save_hashed("heatmaps", overlay, ".png"), 0
    with locked(photograph.project_id):
        # An erasure or a new field mask may have discarded the features meanwhile.
        if Photograph.objects.filter(store.embedded, pk=photograph.pk).exists():
            row, _ = photograph.heatmaps.get_or_create(
                version=wanted.version, target=wanted.target, method=wanted.method
            )
            undrawn = Heatmap.objects.filter(pk=row.pk, picture="")
            stored = undrawn.update(picture=name, probability=probability, job=None)
    if not stored:
        default_storage.delete(name)


def _draw_again(heatmap: Heatmap) -> None:
    with locked(heatmap.photograph.project_id):
        if (row := Heatmap.objects.filter(pk=heatmap.pk, picture=heatmap.picture)).exists():
            row.update(picture="", job=enqueue("learning.heatmap"))
    heatmap.picture.delete(save=False)


def _disclose(member: Membership, photograph: Photograph) -> None:
    if not Disclosure(member).show_opinions([photograph], lambda each: each.pk):
        raise Refusal(
            "You may still be asked to read this photograph, or may amend your grade, "
            "so what a model sees in it is hidden from you."
        )
