"""Whether where or when a photograph was taken gives away its label, and what a model must then
show.

A model can score well on a mixture by telling its groups apart. It then misses disease in the
healthier group and refers health in the sicker one, and the pooled figures hide both.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeVar

import numpy as np
import scipy  # Its slow `stats` module is then loaded on first use, and not by every command.

from methods.decisions.gate import Criteria, Judgement, Verdict
from methods.decisions.places import first_rows
from methods.stats.estimates import FEW_PATIENTS, FEWEST_PATIENTS, TAIL, Estimate, auroc, rate

FALSE_ALARMS = 0.01
"""The chance of any alarm, over all the tests of one check, where nothing predicts the label."""
ODDS_RATIO = 2
"""With thousands of patients, smaller differences are certain too, and flatter little."""
WEIGHTY = 0.1
"""A group with this share of the referable patients, or of the others, props up a pooled figure."""
TOLERANCE = 0.1
"""How far below the gate a group may measure. It has fewer patients, so its figures vary more."""
MOST_GROUPS = 12

J = TypeVar("J", bound=Judgement)


class Factor(StrEnum):
    SOURCE = "source"
    BATCH = "import batch"
    DATE = "visit date"


@dataclass(frozen=True, eq=False)
class Cases:
    """Photographs or eyes with a known label, in an order that owes nothing to the label."""

    rows: np.ndarray
    """(m,) Where each is in a `Grouping`."""
    labels: np.ndarray
    patients: np.ndarray


@dataclass(frozen=True, eq=False)
class Grouping:
    factor: Factor
    names: Sequence[str]
    groups: np.ndarray
    """(n,) The index of each photograph's name."""


@dataclass(frozen=True)
class GroupFigures:
    name: str
    prevalence: Estimate | None
    """The share of referable photographs, among the labels that raised the alarm."""
    referable_patients: int = 0
    """This and the rest are of the eyes on which a model is judged."""
    other_patients: int = 0
    auroc: Estimate | None = None
    sensitivity: Estimate | None = None
    specificity: Estimate | None = None
    verdict: Verdict | None = None
    """The gate's. None outside the gate, and for a small group that does not fail."""
    more_referable_patients: int = 0
    more_other_patients: int = 0


@dataclass(frozen=True)
class Shortcut:
    """A factor that predicts the label."""

    factor: Factor
    p: float
    """It allows for every test of the check."""
    groups: list[GroupFigures]


@dataclass(frozen=True, eq=False)
class Calls:
    """What a model says of some `Cases`."""

    cases: Cases
    referred: np.ndarray
    scores: np.ndarray
    """(m,) NaN where it gave none."""


def find_shortcuts(
    groupings: Sequence[Grouping],
    study: Cases,
    calls: Calls | None = None,
    criteria: Criteria | None = None,
) -> list[Shortcut]:
    """The factors that predict the label in the `study`, or among the cases of the `calls`.

    Of a factor's groupings, the first that does so is reported. No model may have chosen the
    study's cases: those that it picked would be the sicker for that alone.
    """
    samples = [study, calls.cases] if calls else [study]
    groupings = [each for each in groupings if len(each.names) > 1]
    found: dict[Factor, Shortcut] = {}
    for grouping in groupings:
        for cases in samples:
            p = _chance(grouping, cases) * len(groupings) * len(samples)
            if p <= FALSE_ALARMS and grouping.factor not in found:
                figures = _figures(grouping, cases, calls, criteria)
                found[grouping.factor] = Shortcut(grouping.factor, p, figures)
    return list(found.values())


def held_to_groups(pooled: J, shortcuts: Sequence[Shortcut]) -> J:
    """The judgement, made no better than the worst group's."""
    groups = [group for shortcut in shortcuts for group in shortcut.groups]
    verdicts = {pooled.verdict, *(group.verdict for group in groups)}
    if Verdict.FAIL in verdicts:
        return replace(pooled, verdict=Verdict.FAIL, more_referable_patients=0, more_patients=0)
    growth = [
        max(
            group.more_referable_patients / max(group.referable_patients, 1),
            group.more_other_patients / max(group.other_patients, 1),
        )
        for group in groups
        if group.verdict == Verdict.MORE
    ]
    if not growth or pooled.more_patients is None:
        return pooled
    more_referable = round(max(growth) * pooled.referable_patients)
    return replace(
        pooled,
        verdict=Verdict.MORE,
        more_referable_patients=max(pooled.more_referable_patients, more_referable),
        more_patients=max(pooled.more_patients, round(max(growth) * pooled.patients), 1),
    )


def _chance(grouping: Grouping, cases: Cases) -> float:
    """Fisher's exact test of each group against the rest, with Bonferroni's correction.

    One case stands for each patient, so that fellow eyes and further fields count once.
    """
    firsts = first_rows(cases.patients)
    groups, labels = grouping.groups[cases.rows[firsts]], cases.labels[firsts]
    sizes = np.bincount(groups)
    tested = (sizes >= FEWEST_PATIENTS) & (len(labels) - sizes >= FEWEST_PATIENTS)
    sick, sizes = np.bincount(groups, labels)[tested], sizes[tested]
    n, all_sick = len(labels), labels.sum()
    within = scipy.special.logit((sick + 0.5) / (sizes + 1))
    elsewhere = scipy.special.logit((all_sick - sick + 0.5) / (n - sizes + 1))
    if not (strong := np.abs(within - elsewhere) >= np.log(ODDS_RATIO)).any():
        return 1.0
    by_chance = scipy.stats.hypergeom(n, all_sick, sizes)
    tails = np.minimum(by_chance.cdf(sick), by_chance.sf(sick - 1))
    # Of two groups, each is the other's rest, so that is one test.
    return float(2 * tails[strong].min() * (1 if len(set(groups)) == 2 else len(sizes)))


def _figures(
    grouping: Grouping, alarming: Cases, calls: Calls | None, criteria: Criteria | None
) -> list[GroupFigures]:
    listed = dict(_listed(grouping, alarming, calls.cases if calls else alarming))
    figures = []
    for name, members in listed.items():
        within = np.isin(grouping.groups[alarming.rows], members)
        enough = len(set(alarming.patients[within])) >= FEWEST_PATIENTS
        prevalence = rate(alarming.labels[within], alarming.patients[within]) if enough else None
        group = GroupFigures(name, prevalence)
        if calls:
            within = np.isin(grouping.groups[calls.cases.rows], members)
            group = _with_accuracy(group, calls, within)
            if criteria:
                group = _judged(group, criteria, _is_weighty(calls.cases, within), len(listed))
        if group.prevalence or group.sensitivity or group.specificity or group.verdict:
            figures.append(group)
    return [each for rank, each in enumerate(figures) if rank < MOST_GROUPS or each.verdict]


def _listed(grouping: Grouping, alarming: Cases, judged: Cases) -> Iterator[tuple[str, list[int]]]:
    """Each group, and then the light ones in two lots: dozens of them can carry a figure too."""
    sicker, healthier = list[int](), list[int]()
    for number, name in enumerate(grouping.names):
        yield name, [number]
        if not _is_weighty(judged, grouping.groups[judged.rows] == number):
            labels = alarming.labels[grouping.groups[alarming.rows] == number]
            is_sicker = labels.sum() > len(labels) * alarming.labels.mean()
            (sicker if is_sicker else healthier).append(number)
    for members, kind in ((sicker, "more"), (healthier, "less")):
        if len(members) > 1:
            yield f"The {len(members)} small groups with {kind} disease, together", members


def _is_weighty(cases: Cases, within: np.ndarray) -> bool:
    return any(
        len(set(cases.patients[within & kind])) >= WEIGHTY * max(len(set(cases.patients[kind])), 1)
        for kind in (cases.labels, ~cases.labels)
    )


def _with_accuracy(group: GroupFigures, calls: Calls, within: np.ndarray) -> GroupFigures:
    labels, patients = calls.cases.labels[within], calls.cases.patients[within]
    if len(set(patients)) < FEWEST_PATIENTS:
        return group
    referred, scores = calls.referred[within], calls.scores[within]
    scored = ~np.isnan(scores)
    return replace(
        group,
        referable_patients=len(set(patients[labels])),
        other_patients=len(set(patients[~labels])),
        auroc=auroc(labels[scored], scores[scored], patients[scored]),
        sensitivity=rate(referred[labels], patients[labels]),
        specificity=rate(~referred[~labels], patients[~labels]),
    )


def _judged(group: GroupFigures, criteria: Criteria, is_weighty: bool, among: int) -> GroupFigures:
    """Any group fails if it is shown to fall short. A weighty one must also be shown not to.

    That takes patients of both kinds. On a group with no healthy patients, a model that refers the
    whole group looks perfect.
    """
    fewest = min(FEW_PATIENTS, criteria.referable_patients)
    more = []
    for measured, patients, least in (
        (group.sensitivity, group.referable_patients, criteria.sensitivity),
        (group.specificity, group.other_patients, criteria.specificity),
    ):
        is_short = False
        if measured and (is_short := measured.value < least - TOLERANCE - 1e-9):
            hits = measured.value * patients
            if scipy.special.betaincinv(hits + 1, patients - hits, 1 - TAIL / among) < least:
                return replace(group, verdict=Verdict.FAIL)
        more.append(max(fewest - patients, patients if is_short else 0))
    if not is_weighty:
        return group
    verdict = Verdict.MORE if any(more) else Verdict.PASS
    return replace(
        group, verdict=verdict, more_referable_patients=more[0], more_other_patients=more[1]
    )
