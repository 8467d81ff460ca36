"""The differences between two trials, of the same units or of different ones."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from learning.reports.samples import Trial
from learning.reports.schemas import CallDifferences, ContrastRow, MainDifferences, MainFigures
from methods.decisions.recommendations import Point
from methods.stats.differences import Difference, between_groups, holm, paired_auroc, paired_rates
from methods.stats.estimates import Estimate, auroc, rate


def main_figures(trial: Trial) -> MainFigures:
    """The trial's truth must be known for every unit."""
    labels, called, groups = trial.labels, trial.called[Point.SENSITIVE], trial.groups
    scored = trial.with_scores()
    return MainFigures(
        **trial.counts,
        auroc=auroc(scored.labels, scored.scores, scored.groups),
        sensitivity=rate(called[labels], groups[labels]),
        specificity=rate(~called[~labels], groups[~labels]),
    )


def paired(before: Trial, after: Trial) -> MainDifferences:
    """The figures of `after` less those of `before`. Both are of the same known units."""
    both = ~np.isnan(before.scores + after.scores)
    scored = before.where(both)
    area = paired_auroc(scored.labels, scored.scores, after.scores[both], scored.groups)
    first, second = (each.called[Point.SENSITIVE] for each in (before, after))
    calls = paired_calls(before.labels, first, second, before.groups)
    return MainDifferences(auroc=area, **dict(calls))


def paired_calls(
    labels: np.ndarray, before: np.ndarray, after: np.ndarray, groups: np.ndarray
) -> CallDifferences:
    sensitivity, specificity = (
        paired_rates((before == labels)[rows], (after == labels)[rows], groups[rows])
        for rows in (labels, ~labels)
    )
    return CallDifferences(sensitivity=sensitivity, specificity=specificity)


def against_first(trials: Mapping[str, Trial]) -> list[ContrastRow]:
    """Each group's figures, and how they differ from the first's. Each p allows for the others."""
    first, *others = rows = [
        ContrastRow(name=name, difference=None, **dict(main_figures(trial)))
        for name, trial in trials.items()
    ]
    aurocs = _adjusted(first.auroc, [row.auroc for row in others])
    sensitivities = _adjusted(first.sensitivity, [row.sensitivity for row in others])
    specificities = _adjusted(first.specificity, [row.specificity for row in others])
    for index, row in enumerate(others):
        row.difference = MainDifferences(
            auroc=aurocs.get(index),
            sensitivity=sensitivities.get(index),
            specificity=specificities.get(index),
        )
    return rows


def _adjusted(base: Estimate | None, others: list[Estimate | None]) -> dict[int, Difference]:
    """The differences from `base` that exist, by index, with Holm's adjustment of their p."""
    tests = {index: between_groups(base, own) for index, own in enumerate(others) if base and own}
    adjusted = holm([test.p for test in tests.values()])
    return {index: replace(tests[index], p=p) for index, p in zip(tests, adjusted, strict=True)}
