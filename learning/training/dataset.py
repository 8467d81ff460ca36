"""A camera's consensus labels beside their vectors, as arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from django.db.models import Exists, OuterRef, Q

from annotation.blinding.amending import undisclosed_to_a_manager
from annotation.grading.requests import picked, reached_by_draw
from annotation.models import Camera, Purpose, ReadingRequest, Split
from annotation.models.photographs import PhotographQuerySet
from annotation.protocols.schema import REFERABLE
from learning.embeddings.store import Ensemble
from learning.models import Pick
from learning.training.outputs import truth_of
from methods.learners.examples import Examples
from methods.selection.strategies.registry import RANDOM

FINDING = f"consensus__targets__{REFERABLE}"
PLACE = ("patient", "visit", "eye", "field")
MOST_BORROWED = 1000
"""From all other cameras together. More would slow every round, and add little."""
MOST_LENT_GRIDS = 300
"""From each other camera to a patch model, whose features take up to a second a photograph."""
MOST_TRAINING_GRIDS = 3000
"""A patch model holds all of its training photographs' features in memory."""


@dataclass(frozen=True, eq=False)
class Labels(Examples):
    ids: np.ndarray
    consensus_ids: np.ndarray
    splits: np.ndarray
    places: np.ndarray
    """(n, 4) The patient, visit, eye and field, as text."""

    def of(self, split: Split) -> Self:
        return self.where(self.splits == split.value)


def disclosed_labels(camera: Camera) -> PhotographQuerySet:
    """The labelled photographs, less those whose grade a manager can still amend."""
    return camera.photographs.labelled().exclude(undisclosed_to_a_manager(camera.project))


def counted(camera: Camera) -> PhotographQuerySet:
    """All training labels, and the held-out ones that the random order has reached."""
    labelled = disclosed_labels(camera).in_study()
    return labelled.filter(Q(patient__split=Split.TRAIN) | reached_by_draw(camera))


def usable(camera: Camera) -> PhotographQuerySet:
    """The counted labels that are known to be referable or not."""
    return counted(camera).filter(**{f"{FINDING}__in": ["yes", "no"]})


def borrowed_labels(ensemble: Ensemble) -> Iterator[tuple[Ensemble, PhotographQuerySet]]:
    """Each other camera that has training labels, and a random sample of those photographs.

    A tuned network has been fitted to one camera, and borrows nothing.
    """
    recipes = [store.recipe for store in ensemble.stores]
    if any(recipe.weights for recipe in recipes):
        return
    others = ensemble.camera.project.cameras.exclude(pk=ensemble.camera.pk)
    lenders = [camera for camera in others if disclosed_labels(camera).training().exists()]
    for camera in lenders:
        most = MOST_BORROWED // len(lenders)
        most = min(most, MOST_LENT_GRIDS) if ensemble.keeps_patches else most
        labelled = disclosed_labels(camera).training().order_by("draw", "pk")
        sample = labelled.values_list("pk", flat=True)[:most]
        lent = camera.photographs.training().labelled().filter(pk__in=list(sample))
        yield Ensemble(camera, recipes), lent


def load_lenders(ensemble: Ensemble) -> dict[str, Labels]:
    """The embedded labels that other cameras lend, by camera, each on its own camera's scale."""
    return {
        lender.camera.slug: lent.on(scale)
        for lender, photographs in borrowed_labels(ensemble)
        if (scale := lender.scale()) and len(lent := load_labels(lender, photographs))
    }


def referable_answers(labels: Iterable[Labels]) -> set[float]:
    """Which of 0 and 1 occur. A model needs both."""
    return {value for each in labels for value in each.knowing(REFERABLE).truth[REFERABLE]}


@dataclass(frozen=True)
class LabelSample:
    """The counted labels that a model is trained and evaluated on."""

    photographs: PhotographQuerySet
    left_out: int = 0
    """How many training labels there was no room for."""
    favoured: tuple[int, ...] = ()
    """The photographs that owe their place to a rare answer, and so are no random sample."""


def sample_for_patches(camera: Camera) -> LabelSample:
    """All held-out labels, and as many training labels as fit in memory, rare answers first.

    Every answer to every output takes its photographs in turn, in the fixed random order.
    """
    labelled = counted(camera)
    if labelled.training().count() <= MOST_TRAINING_GRIDS:
        return LabelSample(labelled)
    columns = ("pk", "consensus__answers", "consensus__targets")
    rows = list(labelled.training().order_by("draw", "pk").values_list(*columns))
    ids, turns = np.array([row[0] for row in rows]), np.full(len(rows), np.inf)
    for truth in truth_of(camera.project.protocol, (row[1:] for row in rows)).values():
        for answer in np.unique(truth[~np.isnan(truth)]):
            alike = np.flatnonzero(truth == answer)
            turns[alike] = np.minimum(turns[alike], np.arange(len(alike)))
    kept, dropped = np.split(turns.argsort(kind="stable"), [MOST_TRAINING_GRIDS])
    chosen = labelled.filter(~Q(patient__split=Split.TRAIN) | Q(pk__in=ids[kept].tolist()))
    favoured = ids[kept[kept > dropped.min(initial=len(ids))]]
    return LabelSample(chosen, len(dropped), tuple(favoured.tolist()))


def load_labels(ensemble: Ensemble, photographs: PhotographQuerySet) -> Labels:
    """Those of these labelled photographs that are embedded, with their vectors as stored."""
    camera = ensemble.camera
    ids, vectors = ensemble.load(photographs)
    rows = {
        row["pk"]: row
        for row in photographs.annotate(representative=drawn_at_random(camera)).values(
            *("pk", "consensus", "consensus__answers", "consensus__targets"),
            *("patient__group", "patient__split", "representative", *PLACE),
        )
    }
    # Grading goes on meanwhile, so a label may have been withdrawn between the two queries.
    still = np.isin(ids, list(rows))
    table = [rows[pk] for pk in ids[still]]

    def column(name: str, dtype: type) -> np.ndarray:
        return np.array([row[name] for row in table], dtype)

    return Labels(
        vectors=vectors[still],
        truth=truth_of(
            camera.project.protocol,
            ((row["consensus__answers"], row["consensus__targets"]) for row in table),
        ),
        groups=column("patient__group", np.int64),
        representative=column("representative", bool),
        ids=ids[still],
        consensus_ids=column("consensus", np.int64),
        splits=column("patient__split", str),
        places=np.column_stack([column(name, str) for name in PLACE]),
    )


def referable_held_out_patients(camera: Camera) -> int:
    referable = usable(camera).held_out().filter(**{FINDING: "yes"})
    return referable.values("patient__group").distinct().count()


def drawn_at_random(camera: Camera) -> Q:
    """A filter for the labels that are a random sample, by their draw or their turn."""
    waiting = camera.photographs.training().in_pool().order_by("draw").first()
    return ~picked() & (
        (Q(draw__lt=waiting.draw) if waiting else Q(draw__isnull=False))
        | Q(drawn=True)
        | Exists(ReadingRequest.objects.filter(photograph=OuterRef("pk"), purpose=Purpose.RANDOM))
        | Exists(Pick.objects.filter(photograph=OuterRef("pk"), strategy=RANDOM))
    )
