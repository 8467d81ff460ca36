"""What each head means under a protocol, in a form that can be compared with another protocol's."""

import re

from annotation.protocols.question_types.base import Condition, Question
from annotation.protocols.schema import Protocol
from annotation.typed_json import StoredModel
from learning.training.outputs import retake_if, statements, ungradable_if
from methods.learners.examples import UNASSESSABLE, UNGRADABLE


class Meaning(StoredModel):
    """The answers that a head rests on. Labels, keys, aliases and other questions play no part."""

    yes_if: Condition
    no_if: Condition
    unknown_if: Condition
    options: dict[str, dict[str, str]]
    """For each question that can make it true, the words that define each option."""
    asked_if: dict[str, Condition]

    def difference_from(self, other: "Meaning") -> str:
        """Say how two unequal meanings differ."""
        for name in sorted(self.options.keys() & other.options.keys()):
            if self.options[name] != other.options[name]:
                return f"the question “{name}” has other options, or defines them differently"
        if self.yes_if != other.yes_if:
            return "other answers make it true"
        return "it is asked or ruled out under other conditions"


def meanings_of(protocol: Protocol) -> dict[str, Meaning]:
    """The meaning of every head that a model can learn from this protocol."""
    retakes = {UNGRADABLE: ungradable_if(protocol), UNASSESSABLE: retake_if(protocol)}
    conditions = dict(statements(protocol)) | retakes
    return {head: _meaning(protocol, head, yes_if) for head, yes_if in conditions.items()}


def _meaning(protocol: Protocol, head: str, yes_if: Condition) -> Meaning:
    named = [question for question in protocol.questions if question.name in yes_if]
    # Protocols that agree about every gradable photograph mean the same, whatever they ask about
    # the ungradable ones.
    ungradable = _sorted(ungradable_if(protocol))
    questions = [q for q in named if not q.when or _sorted(q.when) != ungradable] or named
    target = next((target for target in protocol.targets if target.name == head), None)
    return Meaning(
        yes_if=_sorted({question.name: yes_if[question.name] for question in questions}),
        no_if=_sorted(target.no_if if target else {}),
        unknown_if=_sorted(target.unknown_if if target else {}),
        options={question.name: _definitions(question) for question in questions},
        asked_if={question.name: _sorted(question.when) for question in questions},
    )


def _definitions(question: Question) -> dict[str, str]:
    """Each option's definition, without regard to capitals, punctuation or line breaks."""
    return {
        option.value: " ".join(re.findall(r"\w+|[<>≤≥]", option.definition.casefold()))
        for option in question.options
    }


def _sorted(condition: Condition) -> Condition:
    return {name: sorted(set(values)) for name, values in condition.items()}
