"""What can be wrong with a protocol whose every part is well formed."""

from collections.abc import Iterator, Sequence

from annotation.errors import Refusal
from annotation.protocols.question_types.base import Condition, Fault, Place, Question
from annotation.protocols.question_types.shapes import drawn
from annotation.protocols.schema import REFERABLE, Protocol

EXPORT_ONLY = {
    *("photograph", "resolution", "protocol_version", "graded_at", "graded_as"),
    *(f"reading_{each}" for each in ("stage", "purpose", "seconds", "comment", "counts")),
}
"""The columns of an export that an import ignores."""
RESERVED_NAMES = {
    *EXPORT_ONLY,
    *("file", "camera", "patient", "visit", "eye", "field", "split", "covers", "cohort", "grader"),
    *("attribute", "ignore", "file_name", "label"),
}
"""The other columns of a sheet or an export."""


def faults(protocol: Protocol) -> Iterator[Fault]:
    yield from _name_faults(protocol)
    questions = protocol.questions
    for index, question in enumerate(questions):
        for within, problem in question.faults():
            yield Fault(("questions", index, *within), problem)
        place = ("questions", index, "when")
        for earlier in questions[:index]:
            if earlier.name in question.when and not earlier.options:
                yield Fault((*place, earlier.name), "a question can follow only from an option")
        yield from _condition_faults(question.when, questions[:index], place)
    for index, target in enumerate(protocol.targets):
        for part in ("yes_if", "unknown_if", "no_if"):
            yield from _condition_faults(getattr(target, part), questions, ("targets", index, part))
    yield from _condition_faults(protocol.urgent_if, questions, ("urgent_if",))
    if protocol.grades_eyes and (shapes := drawn(questions)):
        problem = (
            f"“{shapes[0].text}” is drawn on one photograph, so it cannot be asked of a whole "
            "eye. Grade each photograph, or remove that question"
        )
        yield Fault(("grade_by",), problem)
    yield from _screening_faults(protocol)
    yield from _normal_faults(protocol)


def _normal_faults(protocol: Protocol) -> Iterator[Fault]:
    measured = {question.name for question in protocol.questions if not question.has_normal}
    if given := sorted(measured & protocol.normal.keys()):
        yield Fault(("normal", given[0]), "graders always enter a measurement, so leave it out")
    others = [question for question in protocol.questions if question.has_normal]
    try:
        unmeasured = protocol.model_copy(update={"questions": others})
        unmeasured.clean(protocol.normal, partial=not protocol.normal)
    except Refusal as error:
        yield Fault(("normal",), str(error).removesuffix("."))
    if (
        protocol.is_urgent(protocol.normal)
        or protocol.findings(protocol.normal)[REFERABLE] == "yes"
    ):
        yield Fault(("normal",), protocol.reword("these answers are referable or urgent"))


def _name_faults(protocol: Protocol) -> Iterator[Fault]:
    taken = set(RESERVED_NAMES)
    for part in ("questions", "targets"):
        for index, item in enumerate(getattr(protocol, part)):
            if (name := protocol.target_name(item.name)) in taken:
                yield Fault((part, index, "name"), f"the name “{name}” is taken")
            taken.add(name)


def _screening_faults(protocol: Protocol) -> Iterator[Fault]:
    screening, place = protocol.screening, ("screening", "referrals")
    taken, targets = {"retake", "routine"}, {target.name for target in protocol.targets}
    for index, referral in enumerate(screening.referrals):
        if referral.name in taken:
            yield Fault((*place, index, "name"), f"the name “{referral.name}” is taken")
        taken.add(referral.name)
        if unknown := sorted(set(referral.targets) - targets):
            yield Fault((*place, index, "targets"), f"no target is named “{unknown[0]}”")
    if not any(REFERABLE in each.targets and not each.point for each in screening.referrals):
        main = protocol.main_target
        yield Fault(place, f"one must have the target “{main}”, and no point of its own")
    yield from _condition_faults(
        screening.retake_if, protocol.questions, ("screening", "retake_if")
    )
    fields = screening.required_fields
    names = [each.lower() for name, others in fields.items() for each in (name, *others)]
    if len(set(names)) < len(names):
        yield Fault(("screening", "required_fields"), "a name is given twice")
    if screening.roll_up == "required_fields" and not fields:
        yield Fault(("screening", "roll_up"), "name the required fields")


def _condition_faults(
    condition: Condition, questions: Sequence[Question], place: Place
) -> Iterator[Fault]:
    named = {question.name: question for question in questions}
    for name, listed in condition.items():
        if name not in named:
            yield Fault((*place, name), f"no earlier question is named “{name}”")
        elif not listed:
            yield Fault((*place, name), "list at least one answer")
        elif problem := named[name].condition_fault(listed):
            yield Fault((*place, name), problem)
