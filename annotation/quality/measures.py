"""The scales of agreement between readers: a question, one of its options, or a target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from annotation.models import Project
from annotation.protocols.question_types.base import chosen
from annotation.protocols.schema import Answers, Finding, Protocol

NO, YES = 0, 1
UNANSWERED = -1


class Kind(StrEnum):
    QUESTION = "question"
    OPTION = "option"
    TARGET = "target"


@dataclass(frozen=True)
class VersionedAnswers:
    """A grade or a consensus, under the protocol version of this number."""

    version: int
    answers: Answers
    targets: dict[str, Finding]


@dataclass(frozen=True)
class Measure:
    """One scale, shared by the protocol versions in which it has the same answers."""

    kind: Kind
    name: str
    label: str
    values: tuple[str, ...] = ("no", "yes")
    categories: tuple[str, ...] = ("No", "Yes")
    ordinal: bool = False
    option: str = ""
    versions: tuple[int, ...] = ()
    current: bool = True

    @property
    def key(self) -> str:
        """Unique in its project."""
        version = "" if self.current else str(self.versions[0])
        return ".".join(filter(None, [self.kind, self.name, self.option, version]))

    def category(self, opinion: VersionedAnswers | None) -> int:
        """An index into `categories`. What was not asked, or is unknown, is never a "no"."""
        if opinion is None or opinion.version not in self.versions:
            return UNANSWERED
        answer = (opinion.targets if self.kind == Kind.TARGET else opinion.answers).get(self.name)
        if answer is not None and self.kind == Kind.OPTION:
            return YES if self.option in chosen(answer) else NO
        return self.values.index(answer) if answer in self.values else UNANSWERED


def measures_of(project: Project) -> list[Measure]:
    """The newest protocol version's measures, and then those that only older versions have."""
    versions = project.labelling_versions()
    found: dict[object, Measure] = {}
    for version in versions:
        for measure, rule in _measures(version.protocol):
            scale = (measure.kind, measure.name, measure.option, measure.values, rule)
            known = found.get(scale) or replace(measure, current=version is versions[0])
            found[scale] = replace(known, versions=(version.number, *known.versions))
    return list(found.values())


def _measures(protocol: Protocol) -> Iterator[tuple[Measure, str]]:
    """Each measure, with the rule that derives it if there is one."""
    for target in protocol.targets:
        rule = target.model_dump_json(exclude={"label"})
        yield Measure(Kind.TARGET, target.name, target.label), rule
    for question in (each for each in protocol.questions if each.compared):
        name, text = question.name, question.text
        for option in question.independent_options:
            yield Measure(Kind.OPTION, name, f"{text}: {option.label}", option=option.value), ""
        if options := question.exclusive_options:
            values, labels = zip(*((each.value, each.label) for each in options), strict=True)
            yield Measure(Kind.QUESTION, name, text, values, labels, bool(question.levels)), ""
