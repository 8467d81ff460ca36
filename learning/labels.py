"""A camera's consensus labels beside their vectors, as arrays."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from django.db.models import Q

from annotation.models import Camera, Split
from annotation.models.photographs import PhotographQuerySet
from annotation.protocols.definition import REFERABLE
from learning.store import Store

FINDING = f"consensus__targets__{REFERABLE}"


@dataclass(frozen=True, eq=False)
class Labels:
    """One row for each photograph, in every array."""

    ids: np.ndarray
    consensus_ids: np.ndarray
    referable: np.ndarray
    groups: np.ndarray
    splits: np.ndarray
    vectors: np.ndarray

    def __len__(self) -> int:
        return len(self.referable)

    def where(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def of(self, split: Split) -> Self:
        return self.where(self.splits == split.value)

    def patients(self, *, referable: bool) -> int:
        """A patient is referable when any of their photographs is."""
        positive = set(self.groups[self.referable])
        return len(positive if referable else set(self.groups) - positive)


def usable(camera: Camera) -> PhotographQuerySet:
    """Known to be referable or not. A held-out one counts once the random order has reached it."""
    known = camera.photographs.labelled().filter(**{f"{FINDING}__in": ["yes", "no"]})
    return known.filter(Q(patient__split=Split.TRAIN) | Q(drawn=True))


def load_labels(store: Store) -> Labels:
    photographs = usable(store.camera)
    ids, vectors = store.load(photographs)
    columns = ("pk", "consensus", FINDING, "patient__group", "patient__split")
    rows = {pk: rest for pk, *rest in photographs.values_list(*columns)}
    # Grading goes on meanwhile, so a label may have been withdrawn between the two queries.
    still = np.isin(ids, list(rows))
    table = np.array([rows[pk] for pk in ids[still]], dtype=object).reshape(-1, 4)
    return Labels(
        ids=ids[still],
        consensus_ids=table[:, 0].astype(np.int64),
        referable=table[:, 1] == "yes",
        groups=table[:, 2].astype(np.int64),
        splits=table[:, 3].astype(str),
        vectors=vectors[still],
    )


def referable_held_out_patients(camera: Camera) -> int:
    referable = usable(camera).held_out().filter(**{FINDING: "yes"})
    return referable.values("patient__group").distinct().count()
