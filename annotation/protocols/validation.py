"""What can be wrong with a protocol whose every part is well formed."""

from collections.abc import Iterator, Sequence

from annotation.errors import Refusal
from annotation.protocols.question_types.base import Condition, Fault, Place, Question
from annotation.protocols.schema import REFERABLE, Protocol

EXPORT_ONLY = {
    *("photograph", "resolution", "protocol_version", "graded_at"),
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
        for place, problem in question.faults():
            yield Fault(("questions", index, *place), problem)
        yield from _condition_faults(question.when, questions[:index], ("questions", index, "when"))
    for index, target in enumerate(protocol.targets):
        for part in ("yes_if", "unknown_if", "no_if"):
            yield from _condition_faults(getattr(target, part), questions, ("targets", index, part))
    yield from _condition_faults(protocol.urgent_if, questions, ("urgent_if",))
    yield from _screening_faults(protocol)
    try:
        protocol.clean(protocol.normal, partial=not protocol.normal)
    except Refusal as error:
        yield Fault(("normal",), str(error).removesuffix("."))
    if (
        protocol.is_urgent(protocol.normal)
        or protocol.findings(protocol.normal)[REFERABLE] == "yes"
    ):
        yield Fault(("normal",), "these answers are referable or urgent")


def _name_faults(protocol: Protocol) -> Iterator[Fault]:
    taken = set(RESERVED_NAMES)
    for part in ("questions", "targets"):
        for index, item in enumerate(getattr(protocol, part)):
            if item.name in taken:
                yield Fault((part, index, "name"), f"the name “{item.name}” is taken")
            taken.add(item.name)
    if REFERABLE not in {target.name for target in protocol.targets}:
        yield Fault(("targets",), f"one target must be named “{REFERABLE}”: rounds learn it")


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
        yield Fault(place, f"one must have the target “{REFERABLE}”, and no point of its own")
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
    values = {question.name: question.values for question in questions}
    for name, listed in condition.items():
        if name not in values:
            yield Fault((*place, name), f"no earlier question is named “{name}”")
        elif not listed:
            yield Fault((*place, name), "list at least one answer")
        elif unknown := sorted(set(listed) - set(values[name])):
            yield Fault((*place, name), f"“{name}” has no answer “{unknown[0]}”")
