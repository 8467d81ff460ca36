"""Consensus policies: pure functions from a pass's grades to more readings, or a verdict."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

from django.db.models import TextChoices

from annotation.protocols.question_types.base import holds
from annotation.protocols.question_types.shapes import drawn
from annotation.protocols.schema import REFERABLE, Answers, Finding, Protocol


class Stage(TextChoices):
    GRADING = "grading"
    ADJUDICATION = "adjudication"


class Policy(TextChoices):
    DOUBLE = "double", "Two graders, and an adjudicator when they differ"
    TRIPLE = "triple", "Three graders, a senior for two against one, excluded when all differ"
    POSITIVES = "positives", "One grader, and a second for every positive and some negatives"
    SINGLE = "single", "A single grader"
    DISAGREEMENTS = "disagreements", "Two graders, or one in training where a model agrees"


HELD_OUT_POLICIES = [each for each in Policy.choices if each[0] != Policy.DISAGREEMENTS]
"""No model has a say in the reference that models are judged against."""
MOST_GRADERS = {
    Policy.DOUBLE: 2,
    Policy.TRIPLE: 3,
    Policy.POSITIVES: 2,
    Policy.SINGLE: 1,
    Policy.DISAGREEMENTS: 2,
}


class Resolution(TextChoices):
    AGREED = "agreed"
    ADJUDICATED = "adjudicated"
    SINGLE = "single", "Single grade"
    MODEL_AGREED = "model_agreed", "Single grade, with which a model agreed"
    IMPORTED = "imported"
    UNRESOLVED = "unresolved"
    EXCLUDED = "excluded"


@dataclass(frozen=True)
class GradingRules:
    """A project's policy, as it applies to one photograph."""

    policy: Policy
    sampled: bool = False
    """Whether this is one of the negatives that get a second read."""
    spare_adjudicator: bool = False
    model_findings: frozenset[tuple[str, Finding]] = frozenset()
    """Each target with a model's finding, where one grade that has the same findings may stand."""


@dataclass(frozen=True)
class Need:
    stage: Stage
    count: int


@dataclass(frozen=True)
class PolicyVerdict:
    resolution: Resolution
    answers: Answers
    covers: list[str]
    targets: dict[str, Finding]


def decide(
    rules: GradingRules, protocol: Protocol, grades: Sequence[Answers], ruling: Answers | None
) -> Need | PolicyVerdict:
    """Every grade counts, also when a change of policy has left more than the new one asks for."""
    if ruling is not None:
        return _verdict(Resolution.ADJUDICATED, protocol, [ruling])
    if (missing := _graders_wanted(rules, protocol, grades) - len(grades)) > 0:
        return Need(Stage.GRADING, missing)
    if not protocol.differences(grades):
        alone = Resolution.MODEL_AGREED if rules.model_findings else Resolution.SINGLE
        return _verdict(Resolution.AGREED if grades[1:] else alone, protocol, grades)
    if rules.spare_adjudicator and len({_decision(protocol, grade) for grade in grades}) == 1:
        return _verdict(Resolution.UNRESOLVED, protocol, grades)
    if rules.policy == Policy.TRIPLE and _all_differ(protocol, grades):
        return PolicyVerdict(Resolution.EXCLUDED, {}, [], protocol.findings({}))
    return Need(Stage.ADJUDICATION, 1)


def decide_imported(
    protocol: Protocol, grades: Sequence[Answers], covered: Collection[str], ruling: Answers | None
) -> Need | PolicyVerdict:
    """Imported grades stand unless they contradict each other. They may leave questions out."""
    if ruling is not None:
        return _verdict(Resolution.ADJUDICATED, protocol, [ruling])
    if protocol.differences(grades):
        return Need(Stage.ADJUDICATION, 1)
    answers = protocol.common(grades)
    covers = [name for name in protocol.question_names if name in covered]
    return PolicyVerdict(Resolution.IMPORTED, answers, covers, protocol.findings(answers, covers))


def _graders_wanted(rules: GradingRules, protocol: Protocol, grades: Sequence[Answers]) -> int:
    if rules.model_findings:
        return 1 if all(_model_agrees(rules, protocol, grade) for grade in grades) else 2
    if rules.policy != Policy.POSITIVES:
        return MOST_GRADERS[rules.policy]
    # An ungradable photograph is no negative: its targets are unknown, so it is read again.
    negative = all(set(protocol.findings(grade).values()) == {"no"} for grade in grades)
    return 1 if negative and not rules.sampled else 2


def _model_agrees(rules: GradingRules, protocol: Protocol, grade: Answers) -> bool:
    """No model vouches for an urgent grade, or for one of a photograph that is hard to see."""
    if protocol.is_urgent(grade) or holds(protocol.referable.unknown_if, grade):
        return False
    return protocol.findings(grade) == dict(rules.model_findings)


def _all_differ(protocol: Protocol, grades: Sequence[Answers]) -> bool:
    """Whether on some question no two agree. Two against one on each is for the senior.

    So are shapes, or nearly every photograph with many lesions would be excluded.
    """
    disputes = (set(protocol.differences(pair)) for pair in combinations(grades, 2))
    return bool(set.intersection(*disputes) - {each.name for each in drawn(protocol.questions)})


def _decision(protocol: Protocol, answers: Answers) -> tuple[Finding, bool]:
    return protocol.findings(answers)[REFERABLE], protocol.is_urgent(answers)


def _verdict(
    resolution: Resolution, protocol: Protocol, grades: Sequence[Answers]
) -> PolicyVerdict:
    """What all of these grades say. Where they differ there is no answer, and no target."""
    first, *others = (protocol.findings(grade) for grade in grades)
    targets: dict[str, Finding] = {
        name: finding if all(other[name] == finding for other in others) else "unknown"
        for name, finding in first.items()
    }
    return PolicyVerdict(resolution, protocol.common(grades), protocol.question_names, targets)
