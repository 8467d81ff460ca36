"""Rows for individual grades: each person's latest answers, in every pass over a photograph."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from annotation.blinding.disclosure import Disclosure
from annotation.bulk import among, as_text
from annotation.chunks import in_chunks
from annotation.export import changes
from annotation.export.columns import (
    GRADE_COLUMNS,
    ExportedLabel,
    Row,
    graded_as,
    pseudonymise,
    queried_row,
)
from annotation.export.photograph_rows import Table
from annotation.export.pseudonyms import RowSubject
from annotation.export.selection import WITHDRAWN
from annotation.models import Grade, Membership, Photograph

PHOTOGRAPH = "reading__request__photograph"
VERSION = "reading__request__protocol_version__number"
CHUNK = 1000


class GradeTable(Table):
    more_columns = GRADE_COLUMNS
    shown: set[int] | None = None
    """The photographs whose grades the table's reader may see, if it has a reader."""

    def show_to(self, member: Membership) -> None:
        """Leave out the photographs that they may still read, and record that they saw the rest."""
        disclosure = Disclosure(member)
        self.shown = disclosure.show_grades(self.photographs, self.as_of)
        if since := self.selection.changed_since:
            # A list of changes must not reveal which of those photographs has been graded.
            self.photographs = self.photographs.filter(
                ~disclosure.unread() | super().changed(since)
            )

    def most_rows(self) -> int:
        return _grades(self.photographs, self.as_of).count()

    def changed(self, since: datetime) -> Q:
        return super().changed(since) | changes.graded_since(since)

    def rows(self, photographs: QuerySet[Photograph]) -> Iterator[Row]:
        for chunk in in_chunks(super().rows(photographs), CHUNK):
            grades = self._by_photograph(
                {row["photograph"]: row for row in chunk if self._shows(row)}
            )
            for row in chunk:
                if theirs := grades.get(row["photograph"]):
                    yield from theirs
                elif self.selection.changed_since:
                    yield self.withdrawn(row["photograph"])

    def _shows(self, row: Row) -> bool:
        is_hidden = self.shown is not None and row["photograph"] not in self.shown
        return not is_hidden and row["resolution"] != WITHDRAWN

    def _by_photograph(self, photographs: dict[int, Row]) -> dict[int, list[Row]]:
        """A grade's row is its photograph's, whose resolution it keeps, with its own answers."""
        replaced = self.to_pseudonymise([*self.label_columns, *GRADE_COLUMNS])
        label = (VERSION, graded_as("reading__request"), as_text("answers"), as_text("covers"))
        patient = [f"{PHOTOGRAPH}__patient__identifier", f"{PHOTOGRAPH}__patient"]
        # By their key alone, SQLite may scan all grades for each chunk, to be spared a sort.
        grades = _grades(among(photographs), self.as_of).order_by(f"{PHOTOGRAPH}_id", "pk")
        records = grades.values_list(
            *(column.value for column in GRADE_COLUMNS),
            PHOTOGRAPH,
            *label,
            *(patient if replaced else ()),
        )
        rows, row_of, end = defaultdict(list), queried_row(GRADE_COLUMNS), len(GRADE_COLUMNS)
        label_of = lru_cache(CHUNK)(self._grade_row)
        for record in records:
            pk, version, unit, answers, covers = record[end : end + 5]
            photograph = photographs[pk]
            own = label_of(photograph["resolution"], version, unit, answers, covers)
            row = {**photograph, **own, **row_of(record)}
            if replaced:
                pseudonymise(row, replaced, RowSubject(self.project, pk, record[-2] or record[-1]))
            rows[pk].append(row)
        return rows

    def _grade_row(self, resolution: str, version: int, unit: str, *texts: str) -> Row:
        protocol, (answers, covers) = self.protocols[version], map(json.loads, texts)
        covers = covers or protocol.question_names
        findings = protocol.findings(answers, covers)
        return self.label_row(ExportedLabel(resolution, answers, findings, covers, version, unit))


def _grades(photographs: QuerySet[Photograph] | RawSQL, as_of: datetime) -> QuerySet[Grade]:
    theirs = Grade.objects.filter(**{f"{PHOTOGRAPH}__in": photographs})
    return theirs.filter(created_at__lte=as_of).standing().live()
