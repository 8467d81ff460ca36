"""When a factor predicts the label, and what the gate then asks within each group."""

import numpy as np
import pytest

from methods.decisions.gate import Criteria, Verdict, judge
from methods.decisions.shortcuts import (
    Calls,
    Cases,
    Factor,
    Grouping,
    find_shortcuts,
    held_to_groups,
)

GATE = Criteria(sensitivity=0.95, specificity=0.8, lower_bound=0.85, referable_patients=50)


def clinic(*groups, copies=1):
    """Each group is (sick, of them missed, healthy, of them referred), counted in patients."""
    rows = [
        (number, label, referred)
        for number, (sick, missed, healthy, false) in enumerate(groups)
        for label, referred, count in [
            *((1, 1, sick - missed), (1, 0, missed)),
            *((0, 1, false), (0, 0, healthy - false)),
        ]
        for _ in range(count)
    ]
    numbers, labels, referred = np.repeat(rows, copies, axis=0).T
    cases = Cases(np.arange(len(labels)), labels == 1, np.arange(len(labels)) // copies)
    grouping = Grouping(Factor.SOURCE, [f"g{n}" for n in range(len(groups))], numbers)
    return grouping, Calls(cases, referred == 1, np.full(len(labels), np.nan))


def verdicts(*groups):
    """The pooled verdict, the final judgement, and the groups."""
    grouping, calls = clinic(*groups)
    pooled = judge(GATE, calls.cases.labels * 1.0, ~calls.referred, calls.cases.patients)
    shortcuts = find_shortcuts([grouping], calls.cases, calls, GATE)
    return pooled.verdict, held_to_groups(pooled, shortcuts), shortcuts[0].groups


def alarms(*groups, copies=1):
    grouping, calls = clinic(*groups, copies=copies)
    return find_shortcuts([grouping], calls.cases)


def test_further_photographs_of_the_same_patients_are_no_further_evidence():
    assert not alarms((8, 0, 6, 0), (4, 0, 10, 0), copies=10)
    [shortcut] = alarms((80, 0, 60, 0), (40, 0, 100, 0))
    assert [each.prevalence.value for each in shortcut.groups] == [80 / 140, 40 / 140]


def test_a_difference_that_is_certain_but_small_raises_no_alarm():
    assert not alarms((2000, 0, 8000, 0), (2600, 0, 7400, 0))


def test_a_small_source_that_is_all_sick_raises_the_alarm():
    assert alarms((80, 0, 900, 0), (8, 0, 0, 0))


def test_thirty_groups_and_three_factors_rarely_raise_a_false_alarm():
    rng, raised = np.random.default_rng(0), 0
    for _ in range(100):
        cases = Cases(np.arange(600), rng.random(600) < 0.2, np.arange(600))
        groupings = [
            Grouping(f, [*map(str, range(30))], rng.integers(30, size=600)) for f in Factor
        ]
        raised += bool(find_shortcuts(groupings, cases))
    assert raised <= 2


def test_a_model_that_misses_disease_in_the_healthier_source_fails():
    pooled, final, (sicker, healthier) = verdicts((400, 2, 30, 4), (24, 11, 400, 8))
    assert (pooled, final.verdict, final.more_patients) == (Verdict.PASS, Verdict.FAIL, 0)
    assert (sicker.verdict, healthier.verdict) == (Verdict.PASS, Verdict.FAIL)
    assert healthier.sensitivity.value == 13 / 24


def test_a_small_source_fails_the_model_that_refers_all_of_it():
    pooled, final, groups = verdicts((200, 2, 30, 3), (20, 0, 400, 8), (1, 0, 15, 14))
    assert (pooled, final.verdict, groups[2].verdict) == (Verdict.PASS, Verdict.FAIL, Verdict.FAIL)


def test_a_model_that_holds_up_within_each_source_passes_whatever_a_tiny_one_lacks():
    _, final, groups = verdicts((200, 4, 30, 6), (20, 2, 400, 30), (6, 0, 0, 0))
    assert (final.verdict, groups[2].verdict) == (Verdict.PASS, None)


@pytest.mark.parametrize(
    ("groups", "lacking"),
    [
        ([(100, 0, 0, 0), (20, 0, 300, 0)], [(0, 10), (0, 0)]),
        ([(100, 0, 20, 0), (2, 0, 300, 0)], [(0, 0), (8, 0)]),
        ([(100, 0, 20, 0), (10, 2, 300, 0)], [(0, 0), (10, 0)]),
    ],
    ids=["no healthy", "next to no sick", "short, but not shown to be"],
)
def test_a_source_that_carries_a_figure_needs_patients_of_both_kinds(groups, lacking):
    pooled, final, found = verdicts(*groups)
    assert (pooled, final.verdict) == (Verdict.PASS, Verdict.MORE)
    assert [(g.more_referable_patients, g.more_other_patients) for g in found] == lacking
    assert final.more_patients > final.more_referable_patients > 0


def test_dozens_of_small_sick_sources_are_judged_together():
    pooled, final, groups = verdicts((20, 0, 400, 10), *[(6, 0, 1, 1)] * 24)
    assert (pooled, final.verdict) == (Verdict.PASS, Verdict.FAIL)
    assert (groups[-1].other_patients, groups[-1].specificity.value) == (24, 0)


def test_a_group_of_fewer_than_five_patients_gets_no_figure():
    _, _, groups = verdicts((200, 0, 30, 0), (20, 0, 400, 0), (3, 0, 1, 0))
    assert [each.name for each in groups] == ["g0", "g1"]
