"""Consensus labels, one row per photograph."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from django.db.models import QuerySet

from annotation import audit
from annotation.blinding import expose_all_labels
from annotation.models import Photograph, Project, User
from annotation.spreadsheets import csv_lines

Row = dict[str, Any]

LEADING = {
    "photograph": "pk",
    "file": "name",
    "camera": "camera__slug",
    "patient": "patient__identifier",
    "visit": "visit",
    "eye": "eye",
    "field": "field",
    "split": "patient__split",
}
TRAILING = {
    "resolution": "consensus__resolution",
    "covers": "consensus__covers",
    "protocol_version": "consensus__request__protocol_version__number",
}
CHUNK = 2000


class ConsensusTable:
    """A project's final labels. Its columns span every version of the protocol."""

    def __init__(self, project: Project) -> None:
        protocols = [version.protocol for version in project.protocol_versions.order_by("-number")]
        self.questions = list({name: 0 for each in protocols for name in each.question_names})
        self.targets = list({target.name: 0 for each in protocols for target in each.targets})
        self.columns = [*LEADING, *self.questions, *self.targets, *TRAILING]
        self.records: QuerySet[Photograph, Row] = project.photographs.labelled().values(
            *LEADING.values(), *TRAILING.values(), "consensus__answers", "consensus__targets"
        )

    def row(self, record: Row) -> Row:
        """An unanswered question is None, and a target that cannot be told is "unknown"."""
        answers, targets = record["consensus__answers"], record["consensus__targets"]
        return {
            **{column: record[source] for column, source in LEADING.items()},
            **{name: answers.get(name) for name in self.questions},
            **{name: targets.get(name, "unknown") for name in self.targets},
            **{column: record[source] for column, source in TRAILING.items()},
        }

    def __iter__(self) -> Iterator[Row]:
        return map(self.row, self.records.order_by("pk").iterator(CHUNK))


def export_consensus(*, actor: User | None, project: Project) -> ConsensusTable:
    if actor:
        expose_all_labels(user=actor, project=project)
    audit.record(actor, "consensus.exported", project)
    return ConsensusTable(project)


def as_csv(table: ConsensusTable) -> Iterator[str]:
    def cells(row: Row) -> Iterator[object]:
        return ("|".join(cell) if isinstance(cell, list) else cell for cell in row.values())

    return csv_lines(table.columns, map(cells, table))


def as_json_lines(table: ConsensusTable) -> Iterator[str]:
    return (json.dumps(row) + "\n" for row in table)


FORMATS: dict[str, Callable[[ConsensusTable], Iterator[str]]] = {
    "csv": as_csv,
    "jsonl": as_json_lines,
}
