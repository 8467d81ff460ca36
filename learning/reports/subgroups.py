"""Whether a model does worse on some kind of photograph or patient."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from django.db.models import QuerySet

from annotation.models import Photograph
from annotation.protocols.schema import Protocol
from learning.reports.contrasts import against_first
from learning.reports.samples import Sample
from learning.reports.schemas import LEVELS, GroupTable
from learning.training.outputs import to_retake, truth_of
from methods.decisions.places import Level
from methods.learners.examples import REFERABLE
from methods.stats.estimates import FEWEST_PATIENTS

MOST_GROUPS = 12
BANDS = 3
QUALITIES = {0: "gradable", 1: "to be retaken"}
ANSWERS = "consensus__answers"
NUMBER = re.compile(r"-?\d{1,6}(\.\d+)?")


def attributes_of(
    sample: Sample, photographs: QuerySet[Photograph], protocol: Protocol
) -> list[dict[str, Any]]:
    """Each photograph's imported attributes, and its quality.

    What graders cannot grade has no consensus to be judged by, and what the model turns away is not
    set against an examination. So quality is the word of whichever leaves both kinds in.
    """
    stored = {pk: rest for pk, *rest in photographs.values_list("pk", "attributes", ANSWERS)}
    rows = [stored.get(pk, ({}, None)) for pk in sample.ids.tolist()]
    if sample.examined:
        name = "quality, by the graders"
        poor = to_retake(truth_of(protocol, ((answers or {}, {}) for _, answers in rows)))
    else:
        name = "quality, by the model"
        poor = np.concatenate([part.turned_away for part in sample.parts])
    return [
        {name: QUALITIES.get(each, ""), **attributes}
        for each, (attributes, _) in zip(poor.tolist(), rows, strict=True)
    ]


def subgroups(sample: Sample, attributes: Sequence[Mapping[str, Any]]) -> list[GroupTable]:
    """A table for each attribute that divides the photographs, with the largest group first.

    Small groups are counted and not named: a value that few share may identify a patient.
    """
    found = []
    for name in sorted({name for each in attributes for name in each}):
        values = _tidied([str(each.get(name, "")) for each in attributes])
        # The decision is made for an eye, so eyes are counted unless the attribute divides one.
        of_eyes = values[sample.firsts[Level.EYE]]
        level = Level.EYE if (of_eyes[sample.units[Level.EYE]] == values).all() else Level.IMAGE
        trial = sample.gradable(REFERABLE, level)
        values = values[sample.firsts[level]][~np.isnan(trial.truth)]
        trial = trial.known()

        patients = Counter(
            value for value, _ in set(zip(values.tolist(), trial.groups, strict=True))
        )
        enough = [value for value, count in patients.items() if value and count >= FEWEST_PATIENTS]
        enough.sort(key=lambda value: (-patients[value], value))
        if len(kept := enough[:MOST_GROUPS]) > 1:
            groups = against_first({each: trial.where(values == each) for each in kept})
            left_out = int(np.isin(values, kept, invert=True).sum())
            found.append(
                GroupTable(name=name, level=LEVELS[level], groups=groups, left_out=left_out)
            )
    return found


def respelled(typed: list[str]) -> dict[str, str]:
    """Each value's commonest spelling, among those that differ from it in case or spacing."""
    spellings: dict[str, str] = {}
    return {
        value: spellings.setdefault(" ".join(value.casefold().split()), value.strip())
        for value, _ in Counter(typed).most_common()
    }


def _tidied(typed: list[str]) -> np.ndarray:
    """One spelling for each value, and bands for a measurement."""
    tidy = respelled(typed)
    numbers = {value: float(text) for value, text in tidy.items() if NUMBER.fullmatch(text)}
    if len(numbers) > MOST_GROUPS:
        measured = [numbers[value] for value in typed if value in numbers]
        cuts = np.unique(np.quantile(measured, np.arange(1, BANDS) / BANDS, method="lower"))
        between = (f"over {low:g}, up to {high:g}" for low, high in pairwise(cuts))
        bands = [f"up to {cuts[0]:g}", *between, f"over {cuts[-1]:g}"]
        tidy |= {value: bands[cuts.searchsorted(number)] for value, number in numbers.items()}
    return np.array([tidy[value] for value in typed], object)
