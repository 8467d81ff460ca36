"""The outputs that a model learns from a protocol, and their true values in a label."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import nan

import numpy as np

from annotation.protocols.question_types.base import Condition, Question, chosen, holds
from annotation.protocols.schema import REFERABLE, Answers, Protocol, Target
from learning.training.implications import implications_between
from methods.learners.examples import UNASSESSABLE, UNGRADABLE, URGENT, Output


def outputs_of(protocol: Protocol) -> list[Output]:
    """Every target, what each question has to learn, urgency, and gradability."""
    wider = implications_between(protocol, dict(statements(protocol)))
    return [
        replace(output, implies={head: wider[head] for head in output.heads if wider.get(head)})
        for output in _outputs(protocol)
    ]


def _outputs(protocol: Protocol) -> list[Output]:
    outputs = [_target_output(protocol, target) for target in protocol.targets]
    for question in protocol.questions:
        if question.levels:
            outputs.append(grade_of(question))
        outputs += map(Output, _answer_names(question).values())
    if protocol.urgent_if:
        urgent = Target.model_construct(name=URGENT, label="Urgent", yes_if=protocol.urgent_if)
        # Leaning on the grade would rank severe disease above new vessels in a quiet retina.
        outputs.append(replace(_target_output(protocol, urgent), sought=False, leans_on=""))
    return [*outputs, Output(UNASSESSABLE), Output(UNGRADABLE)]


def truth_of(
    protocol: Protocol, labels: Iterable[tuple[Answers, Mapping[str, str]]]
) -> dict[str, np.ndarray]:
    """From each label's answers and targets, an (n,) array for each output. NaN is unknown."""
    # Most labels are alike, so each distinct one is read once.
    numbers: dict[str, int] = {}
    known: list[dict[str, int]] = []
    rows = []
    for answers, targets in labels:
        if (key := repr((answers, targets))) not in numbers:
            numbers[key] = len(known)
            known.append(dict(_known(protocol, protocol.without_aliases(answers), targets)))
        rows.append(numbers[key])
    which = np.array(rows, int)
    return {
        output.name: np.array([each.get(output.name, nan) for each in known], float)[which]
        for output in _outputs(protocol)
    }


def to_retake(truth: Mapping[str, np.ndarray]) -> np.ndarray:
    """(n,) Whether graders found it ungradable, wholly or in a part that matters, or NaN."""
    return np.fmax(truth[UNGRADABLE], truth[UNASSESSABLE])


def grade_of(question: Question) -> Output:
    steps = tuple(f"{question.name}>={level.value}" for level in question.levels[1:])
    return Output(f"grade of {question.name}", steps, sought=True)


def statements(protocol: Protocol) -> Iterator[tuple[str, Condition]]:
    """Each head with the answers that make it true.

    The two heads that ask for a retake are left out, so that nothing can lower them.
    """
    yield from ((target.name, target.yes_if) for target in protocol.targets)
    for question in protocol.questions:
        for rank, step in enumerate(grade_of(question).steps, start=1):
            yield step, {question.name: question.values[rank:]}
        for value, name in _answer_names(question).items():
            yield name, {question.name: [value]}
    if protocol.urgent_if:
        yield URGENT, protocol.urgent_if


def _known(
    protocol: Protocol, answers: Answers, targets: Mapping[str, str]
) -> Iterator[tuple[str, int]]:
    yield from ((name, found == "yes") for name, found in targets.items() if found != "unknown")
    for question in protocol.questions:
        given = chosen(answers.get(question.name))
        # An earlier version of the protocol may have had other answers.
        if not given or not given <= set(question.values):
            continue
        if question.levels:
            yield grade_of(question).name, max(map(question.values.index, given))
        yield from ((name, value in given) for value, name in _answer_names(question).items())
    if (ungradable := ungradable_if(protocol)).keys() & answers.keys():
        yield UNGRADABLE, holds(ungradable, answers)
    if (retake := retake_if(protocol)).keys() & answers.keys() and not holds(ungradable, answers):
        yield UNASSESSABLE, holds(retake, answers)
    # A poor photograph can show an urgent finding, but cannot rule one out.
    answered = protocol.urgent_if.keys() & answers.keys() and not holds(ungradable, answers)
    if (urgent := protocol.is_urgent(answers)) or answered or targets.get(REFERABLE) == "no":
        yield URGENT, urgent


def _answer_names(question: Question) -> dict[str, str]:
    """The names of the outputs that each detect one option, by the option's value."""
    return {value: f"{question.name}={value}" for value in question.learned_values}


def _target_output(protocol: Protocol, target: Target) -> Output:
    questions = [question for question in protocol.questions if question.name in target.yes_if]
    # In `fundus12`, a disease is asked about only of a photograph that is abnormal.
    is_branch = all(question.when == protocol.referable.yes_if for question in questions)
    # A grade helps only a target that all of its higher levels meet.
    grades = [
        question
        for question in questions
        if question.levels
        and set(levels := target.yes_if[question.name]) == set(question.values[-len(levels) :])
    ]
    return Output(
        target.name,
        within=REFERABLE if is_branch else "",
        leans_on=grade_of(grades[0]).name if grades else "",
        sought=True,
    )


def ungradable_if(protocol: Protocol) -> Condition:
    """The answers to an opening question that leave referral unknown."""
    opening = {question.name for question in protocol.questions if not question.when}
    unknown_if = protocol.referable.unknown_if
    return {name: values for name, values in unknown_if.items() if name in opening}


def retake_if(protocol: Protocol) -> Condition:
    return protocol.screening.retake_if or protocol.referable.unknown_if
