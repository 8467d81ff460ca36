"""Checking a camera for shortcuts: for the gate, for a report and for the page of its sources.

The check needs only photographs, labels and calls, so it is the same for anybody's model.
"""

from collections.abc import Sequence

import numpy as np
from django.db.models import Exists, OuterRef, Q

from annotation.models import Camera, Purpose, ReadingRequest, Split
from learning.sources.finding import CameraSource, sources_among
from learning.sources.groupings import groupings_of
from learning.training.dataset import FINDING, drawn_at_random, usable
from methods.decisions.gate import Criteria
from methods.decisions.shortcuts import Calls, Cases, Shortcut, find_shortcuts

MOST_LABELS = 5000
POOL_SAMPLE = 1000
"""Further photographs, graded or not, which help to tell the sources apart."""


class ShortcutCheck:
    """A camera's groupings, over a sample of bounded size and the photographs in `judged`."""

    def __init__(
        self,
        camera: Camera,
        judged: Sequence[int] = (),
        sources: Sequence[CameraSource] | None = None,
    ) -> None:
        labels = _unpicked_labels(camera)
        sample = camera.photographs.admitted().order_by("draw", "pk").values_list("pk", flat=True)
        ids = {*judged, *(pk for pk, _, _ in labels), *sample[:POOL_SAMPLE]}
        photographs = camera.photographs.filter(pk__in=ids)
        self.sources = sources_among(camera, photographs) if sources is None else sources
        self._row_of, self._groupings = groupings_of(photographs, self.sources)
        self._study, _ = self._cases(*np.array(labels, np.int64).reshape(-1, 3).T)

    def of_labels(self) -> list[Shortcut]:
        return find_shortcuts(self._groupings, self._study)

    def of_calls(
        self,
        ids: np.ndarray,
        patients: np.ndarray,
        truth: np.ndarray,
        referred: np.ndarray,
        *,
        scores: np.ndarray | None = None,
        criteria: Criteria | None = None,
    ) -> list[Shortcut]:
        """With a model's figures within each group. Each eye is named by one of its photographs."""
        cases, known = self._cases(ids, patients, truth)
        scores = np.full(len(ids), np.nan) if scores is None else scores
        calls = Calls(cases, referred[known], scores[known])
        return find_shortcuts(self._groupings, self._study, calls, criteria)

    def _cases(
        self, ids: np.ndarray, patients: np.ndarray, truth: np.ndarray
    ) -> tuple[Cases, np.ndarray]:
        """Those whose `truth` is known and that are still in the camera, and which they are."""
        rows = np.array([self._row_of.get(pk, -1) for pk in ids.tolist()], int)
        known = (rows >= 0) & ~np.isnan(truth)
        return Cases(rows[known], truth[known] == 1, patients[known]), known


def _unpicked_labels(camera: Camera) -> list[tuple[int, int, bool]]:
    """The id, patient and finding of labels that no model chose, in random order."""
    imported = ReadingRequest.objects.filter(photograph=OuterRef("pk"), purpose=Purpose.IMPORTED)
    unpicked = ~Q(patient__split=Split.TRAIN) | drawn_at_random(camera) | Exists(imported)
    labels = usable(camera).filter(unpicked).order_by("draw", "pk")
    rows = labels.values_list("pk", "patient__group", FINDING)[:MOST_LABELS]
    return [(pk, patient, finding == "yes") for pk, patient, finding in rows]
