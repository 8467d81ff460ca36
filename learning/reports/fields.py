"""How the figures change when a second and a third field of each eye are used."""

from collections import Counter

import numpy as np

from learning.reports.contrasts import main_figures, paired
from learning.reports.samples import Sample, Trial
from learning.reports.schemas import ContrastRow
from methods.decisions.places import Level, any_in, highest_in
from methods.decisions.recommendations import Point
from methods.learners.examples import REFERABLE
from methods.stats.estimates import FEWEST_PATIENTS

MOST_NAMED = 3


def fields(sample: Sample) -> list[ContrastRow]:
    """Compare each choice of fields with the first field alone, on eyes that have them all.

    The reference is always that of the whole eye. Empty unless enough eyes have two fields.
    """
    eyes, names = sample.units[Level.EYE], _names(sample)
    whole = sample.gradable(REFERABLE, Level.EYE)
    known = ~np.isnan(whole.truth)
    having = Counter(
        name for eye, name in set(zip(eyes, names.tolist(), strict=True)) if known[eye]
    )
    rare = {name for name, count in having.items() if 2 * count <= max(having.values())}
    # Single-field screening photographs the macula.
    in_order = sorted(having, key=lambda name: (name in rare, "macula" not in name, name))
    chosen: list[str] = []
    for name in in_order:
        both = known & any_in(eyes, names == name)
        enough = whole.where(both).patients >= FEWEST_PATIENTS
        # A rare third field would shrink the set for every row.
        if (
            enough
            and len(chosen) < MOST_NAMED
            and (len(chosen) < 2 or 2 * both.sum() > known.sum())
        ):
            chosen, known = [*chosen, name], both
    if len(chosen) < 2:
        return []

    def using(rows: np.ndarray) -> Trial:
        scores = highest_in(eyes, np.where(rows, sample.probabilities[REFERABLE], -1))
        limits = sample.thresholds[Point.SENSITIVE][REFERABLE][sample.firsts[Level.EYE]]
        called = {Point.SENSITIVE: scores >= limits}
        trial = Trial(whole.truth, scores, called, whole.groups)
        return sample.with_gaps(trial, REFERABLE, Level.EYE, rows).where(known)

    choices = [[name] for name in chosen] + [chosen[:count] for count in range(2, len(chosen) + 1)]
    trials = {" + ".join(choice): using(np.isin(names, choice)) for choice in choices}
    if (known[eyes] & ~np.isin(names, chosen)).any():
        trials["all fields"] = using(np.ones(len(names), bool))
    first = trials[chosen[0]]
    return [
        ContrastRow(
            name=name,
            difference=None if each is first else paired(first, each),
            **dict(main_figures(each)),
        )
        for name, each in trials.items()
    ]


def _names(sample: Sample) -> np.ndarray:
    """(n,) Photographs without a field are numbered within their eye, in order of import."""
    names, seen = [], Counter[int]()
    for eye, field in zip(sample.units[Level.EYE], sample.places.fields.tolist(), strict=True):
        seen[eye] += not field
        names.append(field.lower() or f"photograph {seen[eye]}")
    return np.array(names)
