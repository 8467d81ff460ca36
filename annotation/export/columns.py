"""Every column of an export: its header, value and roll-up, and whether it identifies anybody.

Tables, file formats and pseudonymisation all follow from these declarations.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Case, Expression, Q, Value, When
from django.db.models.functions import Coalesce

from annotation.bulk import as_text
from annotation.export import pseudonyms, roll_ups
from annotation.export.selection import PENDING
from annotation.models import Split
from annotation.models.readings import CHECKS
from annotation.protocols.question_types.base import Question
from annotation.protocols.schema import Answers, Finding, Protocol

Row = dict[str, Any]
"""Values by their column's header."""


class ExportedLabel(NamedTuple):
    """A consensus, or one person's grade. While it is pending, it has only its resolution."""

    resolution: str = PENDING
    answers: Answers = {}
    findings: Mapping[str, Finding] | None = None
    covers: list[str] | None = None
    protocol_version: int | None = None
    graded_as: str | None = None


def _joined(values: Iterable[object]) -> str:
    return "|".join("" if value is None else str(value) for value in values)


class Spread(NamedTuple):
    """How a format that has only flat cells gives each name in a mapping a column of its own."""

    prefix: str
    names: Callable[[], list[str]]


@dataclass(frozen=True, kw_only=True)
class ExportColumn:
    header: str
    identifying: bool
    """Whether a value could identify a patient or a grader. There is no default, on purpose."""
    stand_in: Callable[[Any, pseudonyms.RowSubject], Any] = lambda value, subject: None
    """What a pseudonymised export has in place of an identifying value. By default, nothing."""
    roll_up: roll_ups.RollUp = roll_ups.each
    """An eye's or a patient's value, from the values of its photographs."""
    as_text: Callable[[Any], str] = _joined
    """How a list or a mapping is written in a format that has only flat cells."""
    spread: Spread | None = None
    """Only a table's last column may have one."""


@dataclass(frozen=True, kw_only=True)
class QueryColumn(ExportColumn):
    value: str | Expression
    """A field or an expression, as `values_list` takes it."""
    convert: Callable[[Any], Any] | None = None
    """For a value that is not exported as the database gives it, such as a time."""


@dataclass(frozen=True, kw_only=True)
class LabelColumn(ExportColumn):
    value: Callable[[ExportedLabel], Any]


def queried_row(columns: Sequence[QueryColumn]) -> Callable[[Sequence[Any]], Row]:
    """A function that makes a row of a record, which begins with these columns' values."""
    headers = [column.header for column in columns]
    converted = [(column.header, column.convert) for column in columns if column.convert]

    def row_of(record: Sequence[Any]) -> Row:
        row = dict(zip(headers, record, strict=False))
        for header, convert in converted:
            row[header] = row[header] and convert(row[header])
        return row

    return row_of


def pseudonymise(row: Row, columns: Iterable[ExportColumn], subject: pseudonyms.RowSubject) -> None:
    for column in columns:
        row[column.header] = column.stand_in(row[column.header], subject)


def _timestamp(stored: str) -> str:
    """From the database's text, which is in UTC. Parsing a time for each row is slow."""
    return f"{stored[:10]}T{stored[11:19]}Z"


PHOTOGRAPH_COLUMNS = [
    QueryColumn(header="photograph", value="pk", identifying=False),
    QueryColumn(header="file", value="name", identifying=True, stand_in=pseudonyms.of_file),
    QueryColumn(header="camera", value="camera__slug", identifying=False, roll_up=roll_ups.shared),
    QueryColumn(
        header="patient",
        value="patient__identifier",
        identifying=True,
        stand_in=pseudonyms.of_patient,
        roll_up=roll_ups.shared,
    ),
    QueryColumn(
        header="visit",
        value="visit",
        identifying=True,
        stand_in=pseudonyms.of_visit,
        roll_up=roll_ups.shared,
    ),
    QueryColumn(header="eye", value="eye", identifying=False, roll_up=roll_ups.eyes),
    QueryColumn(header="field", value="field", identifying=False, roll_up=roll_ups.distinct),
    QueryColumn(header="split", value="patient__split", identifying=False, roll_up=roll_ups.shared),
    QueryColumn(
        header="cohort",
        value=Case(
            When(patient__split=Split.COHORT, then="patient__cohort__name"), default=Value("")
        ),
        identifying=False,
        roll_up=roll_ups.shared,
    ),
]
"""The first columns of every table. Their values are queried from a Photograph."""

GRADE_COLUMNS = [
    QueryColumn(
        header="grader",
        value=Coalesce("reading__reader__username", "earlier_grader"),
        identifying=True,
        stand_in=pseudonyms.of_grader,
    ),
    QueryColumn(header="reading_stage", value="reading__stage", identifying=False),
    QueryColumn(header="reading_purpose", value="reading__request__purpose", identifying=False),
    QueryColumn(header="reading_seconds", value="seconds", identifying=False),
    # A comment is free text, and may name anybody.
    QueryColumn(
        header="reading_comment", value="comment", identifying=True, stand_in=lambda *_: ""
    ),
    QueryColumn(
        header="reading_counts",
        value=Case(
            When(
                Q(reading__request__superseded=True) | Q(reading__request__purpose__in=CHECKS),
                then=Value("no"),
            ),
            default=Value("yes"),
        ),
        identifying=False,
    ),
    QueryColumn(
        header="graded_at", value=as_text("created_at"), identifying=False, convert=_timestamp
    ),
]
"""The last columns of the table of individual grades. Their values are queried from a Grade."""


def label_columns(newest_first: Sequence[Protocol]) -> list[LabelColumn]:
    """A column for every question and target of every version, and those that describe a label."""
    versions: dict[str, list[tuple[Question, Protocol]]] = {}
    for protocol in newest_first:
        for question in protocol.questions:
            versions.setdefault(question.name, []).append((question, protocol))
    columns = {name: _question_column(each) for name, each in versions.items()}
    for protocol in newest_first:
        names = {protocol.target_name(each.name): each.name for each in protocol.targets}
        columns |= {name: _target_column(name, key) for name, key in names.items()}
    return [
        *columns.values(),
        LabelColumn(
            header="resolution",
            value=lambda label: label.resolution,
            identifying=False,
            roll_up=roll_ups.resolutions,
        ),
        LabelColumn(
            header="covers",
            value=lambda label: label.covers,
            identifying=False,
            roll_up=roll_ups.covered_by_all(list(versions)),
        ),
        LabelColumn(
            header="protocol_version",
            value=lambda label: label.protocol_version,
            identifying=False,
            roll_up=roll_ups.distinct,
        ),
    ]


GRADED_AS = LabelColumn(
    header="graded_as",
    value=lambda label: label.graded_as,
    identifying=False,
    roll_up=roll_ups.distinct,
)
"""Only a project that has graded by eye has this column."""


def graded_as(request: str) -> Case:
    """What the readers of a row's `request` were asked about."""
    of_an_eye = When(Q(**{f"{request}__eye_pass__isnull": False}), then=Value("eye"))
    return Case(of_an_eye, default=Value("photograph"))


def _question_column(versions: list[tuple[Question, Protocol]]) -> LabelColumn:
    """The question's newest version, which is the first, rolls up and writes every answer."""
    question, protocol = versions[0]
    name = question.name
    significance = roll_ups.significance_of(question, protocol)
    return LabelColumn(
        header=name,
        value=lambda label: label.answers.get(name),
        identifying=any(each.identifying for each, _ in versions),
        roll_up=roll_ups.answer_to(question, significance),
        as_text=question.as_text,
    )


def _target_column(name: str, key: str) -> LabelColumn:
    def value(label: ExportedLabel) -> Any:
        if label.findings is None:
            return None
        # Another version may ask a question of this name, which then shares the column.
        return label.findings.get(key) or label.answers.get(name, "unknown")

    return LabelColumn(header=name, value=value, identifying=False, roll_up=roll_ups.finding)
