"""Rows for individual grades: each person's latest answers, in every pass over a photograph."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from annotation.blinding.disclosure import Disclosure
from annotation.chunks import in_chunks
from annotation.export import changes
from annotation.export.columns import GRADE_COLUMNS, ExportedLabel, Row, pseudonymise, queried_row
from annotation.export.photograph_rows import Table
from annotation.export.pseudonyms import RowSubject
from annotation.export.selection import WITHDRAWN
from annotation.models import Grade, Membership, Photograph

PHOTOGRAPH = "reading__request__photograph"
CHUNK = 500


class GradeTable(Table):
    more_columns = GRADE_COLUMNS
    shown = Q()
    """A filter for the grades that the table's reader may see."""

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
        labels = super().rows(photographs)
        for chunk in in_chunks(labels, CHUNK):
            grades = self._by_photograph({row["photograph"]: row["resolution"] for row in chunk})
            for row in chunk:
                theirs = [] if row["resolution"] == WITHDRAWN else grades[row["photograph"]]
                yield from (row | grade for grade in theirs)
                if self.selection.changed_since and not theirs:
                    yield self.withdrawn(row["photograph"])

    def _by_photograph(self, resolutions: dict[int, str]) -> dict[int, list[Row]]:
        """What each grade adds to the row of its photograph, whose resolution it keeps."""
        grades = _grades(list(resolutions), self.as_of).filter(self.shown).order_by("pk")
        records = grades.values_list(
            *(column.value for column in GRADE_COLUMNS),
            *(PHOTOGRAPH, f"{PHOTOGRAPH}__patient", f"{PHOTOGRAPH}__patient__identifier"),
            "reading__request__protocol_version__number",
            *(Cast(name, TextField()) for name in ("answers", "covers")),
        )
        rows, row_of = defaultdict(list), queried_row(GRADE_COLUMNS)
        replaced = self.to_pseudonymise([*self.label_columns, *GRADE_COLUMNS])
        label_of = lru_cache(CHUNK)(self._grade_row)
        for *values, photograph, patient, identifier, version, answers, covers in records:
            row = label_of(resolutions[photograph], version, answers, covers) | row_of(values)
            pseudonymise(row, replaced, RowSubject(self.project, photograph, identifier or patient))
            rows[photograph].append(row)
        return rows

    def _grade_row(self, resolution: str, version: int, *texts: str) -> Row:
        protocol, (answers, covers) = self.protocols[version], map(json.loads, texts)
        covers = covers or protocol.question_names
        findings = protocol.findings(answers, covers)
        return self.label_row(ExportedLabel(resolution, answers, findings, covers, version))


def _grades(photographs: QuerySet[Photograph] | list[int], as_of: datetime) -> QuerySet[Grade]:
    theirs = Grade.objects.filter(**{f"{PHOTOGRAPH}__in": photographs})
    return theirs.filter(created_at__lte=as_of).standing()
