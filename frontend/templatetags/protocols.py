"""Answers, targets and conditions in a protocol's own words."""

from django import template

from annotation.models import Consensus
from annotation.protocols.question_types import QUESTION_TYPES
from annotation.protocols.question_types.base import Condition, is_number, meeting
from annotation.protocols.schema import REFERABLE, Answers, Protocol
from annotation.protocols.updates import update_for
from annotation.protocols.wording import FINDING_NAMES

register = template.Library()
register.filter(update_for)


@register.simple_tag
def widget_scripts() -> list[str]:
    """The static paths of the scripts that question types are answered with."""
    widgets = {question_type.widget for question_type in QUESTION_TYPES.values()}
    return [f"frontend/workstation/widgets/{widget}" for widget in sorted(widgets)]


@register.filter
def answered(answers: Answers, protocol: Protocol) -> list[tuple[str, str]]:
    return list(protocol.describe(answers))


@register.filter
def in_brief(answers: Answers, protocol: Protocol) -> str:
    return " · ".join(f"{question}: {answer}" for question, answer in protocol.describe(answers))


@register.filter
def urgent_answers(answers: Answers, protocol: Protocol) -> str:
    urgent: Answers = {
        name: answers[name] if is_number(answers[name]) else sorted(met)
        for name, values in protocol.urgent_if.items()
        if (met := meeting(answers.get(name), values))
    }
    return in_brief(urgent, protocol)


@register.filter
def unusual(answers: Answers, protocol: Protocol) -> str:
    """The answers that differ from the protocol's normal ones."""
    return in_brief({n: a for n, a in answers.items() if a != protocol.normal.get(n)}, protocol)


@register.filter
def abnormal(consensus: Consensus) -> str:
    return unusual(consensus.answers, consensus.request.version.protocol)


@register.filter
def finding_name(finding: str, protocol: Protocol) -> str:
    return protocol.reword(FINDING_NAMES[finding])


@register.filter
def finding_tone(finding: str) -> str:
    return {"yes": "danger", "no": "good"}.get(finding, "warning")


@register.filter
def referral(consensus: Consensus) -> str:
    return finding_name(consensus.targets[REFERABLE], consensus.request.version.protocol)


@register.filter
def other_targets(consensus: Consensus) -> str:
    targets = consensus.request.version.protocol.targets
    return " · ".join(
        f"{each.label}: {consensus.targets[each.name]}"
        for each in targets
        if each.name != REFERABLE
    )


@register.filter
def condition(ways: Condition, protocol: Protocol) -> str:
    return "; or ".join(
        f"{question.text}: {question.label(ways[question.name])}"
        for question in protocol.questions
        if question.name in ways
    )


@register.filter
def svg_share(fraction: float) -> str:
    """A mark's place on the picture, as an SVG length."""
    return f"{fraction:.2%}"
