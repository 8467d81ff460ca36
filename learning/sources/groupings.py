"""A camera's photographs grouped by source, by import batch and by visit date."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from annotation.models import FileName, Photograph
from learning.sources.finding import CameraSource
from methods.decisions.places import first_rows, is_dated
from methods.decisions.shortcuts import Factor, Grouping

PAUSE = timedelta(minutes=10)
"""After this long, files from the same folder are a new batch."""
PERIODS = (2, 4, 8)
PATIENTS_PER_PERIOD = 20
"""So that the dates which name a period are nobody's in particular."""


def groupings_of(
    photographs: QuerySet[Photograph], sources: Sequence[CameraSource]
) -> tuple[dict[int, int], list[Grouping]]:
    """Each photograph's row by its id, and the groupings. A factor's coarser ones come first."""
    first_name = FileName.objects.filter(photograph=OuterRef("pk")).order_by("pk")
    described = photographs.annotate(folder=Subquery(first_name.values("folder")[:1]))
    columns = ("pk", "patient__group", "visit", "folder", "created_at")
    if not (rows := list(described.order_by("pk").values_list(*columns))):
        return {}, []
    ids, patients, visits, folders, times = zip(*rows, strict=True)
    source_of = {pk: source.name for source in sources for pk in source.photographs}
    by_source = [source_of.get(pk, "In no source") for pk in ids]
    batches, starts = _batches(folders, times)
    dates = [visit if is_dated(visit) else "" for visit in visits]
    return {pk: row for row, pk in enumerate(ids)}, [
        _grouping(Factor.SOURCE, by_source, first=[source.name for source in sources]),
        *(
            _grouping(Factor.BATCH, [f"Imported {each}" for each in periods])
            for periods in _periods(starts, patients)
            if len(set(batches)) > max(PERIODS)
        ),
        _grouping(Factor.BATCH, batches, first=batches),
        *(_grouping(Factor.DATE, periods) for periods in _periods(dates, patients)),
    ]


def _grouping(factor: Factor, values: Sequence[str], first: Sequence[str] = ()) -> Grouping:
    names = list(dict.fromkeys([*first, *sorted(set(values))]))
    number = {name: index for index, name in enumerate(names)}
    return Grouping(factor, names, np.array([number[each] for each in values]))


def _batches(folders: Sequence[str], times: Sequence[datetime]) -> tuple[list[str], list[str]]:
    """The name of each photograph's batch, and the day that it began.

    A folder's name may be a patient's, so batches are named by their time.
    """
    latest: dict[str, tuple[datetime, str, str]] = {}
    names, days, count = [], [], 0
    for folder, time in zip(folders, times, strict=True):
        if folder in latest and time - latest[folder][0] < PAUSE:
            _, name, day = latest[folder]
        else:
            count, began = count + 1, timezone.localtime(time)
            name, day = f"Import {count}, of {began:%Y-%m-%d %H:%M}", f"{began:%Y-%m-%d}"
        latest[folder] = time, name, day
        names.append(name)
        days.append(day)
    return names, days


def _periods(days: Sequence[str], patients: Sequence[int]) -> Iterator[list[str]]:
    """Each photograph's period, for halves, quarters and eighths of the patients."""
    dates = np.array(days)
    dated = dates != ""
    ordered = np.sort(dates[dated][first_rows(np.array(patients)[dated])])
    for count in PERIODS:
        if len(ordered) < count * PATIENTS_PER_PERIOD:
            return
        # Each period begins on a new day, so a day with most of the patients stays whole.
        marks = ordered[len(ordered) * np.arange(1, count) // count]
        later = np.unique(ordered[ordered > ordered[0]])
        if len(later):
            cuts = np.unique(later[later.searchsorted(marks)])
            names = np.array([f"before {cuts[0]}", *(f"from {cut}" for cut in cuts)])
            yield np.where(dated, names[cuts.searchsorted(dates, "right")], "undated").tolist()
