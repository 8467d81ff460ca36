"""The table with one row for each selected photograph. The other tables are made from its rows."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db.models import FilteredRelation, Q, QuerySet

from annotation.blinding.amending import undisclosed_since, undisclosed_to
from annotation.bulk import as_text
from annotation.export import changes
from annotation.export.attributes import ExportedAttributes
from annotation.export.columns import (
    GRADED_AS,
    PHOTOGRAPH_COLUMNS,
    ExportColumn,
    ExportedLabel,
    Row,
    graded_as,
    label_columns,
    pseudonymise,
    queried_row,
)
from annotation.export.pseudonyms import RowSubject
from annotation.export.selection import PENDING, WITHDRAWN, Selection
from annotation.models import Membership, Photograph, Project
from annotation.photographs.storing import find_camera
from annotation.protocols.schema import Protocol

CHUNK = 2000
LABEL_PARTS = ("answers", "targets", "covers")


class Page(NamedTuple):
    rows: list[Row]
    last: int | None
    """The key after which the next page begins, if there is another."""


class Table:
    """The rows of an export, with columns that span every version of the protocol.

    A label counts as pending if it was reached after `as_of`, because the reader is not on record
    as having seen it, or if it may not be disclosed to the `viewer` yet. A `blind` table hides the
    split of pending photographs, which would tell a reader why they were picked, and those of
    their attributes that graders are not shown.
    """

    unit = "pk"
    """The photographs' field that rows are ordered and paged by."""
    more_columns: Sequence[ExportColumn] = ()

    def __init__(
        self,
        project: Project,
        selection: Selection,
        *,
        as_of: datetime,
        blind: bool = False,
        viewer: Membership | None = None,
    ) -> None:
        self.project, self.selection, self.as_of, self.viewer = project, selection, as_of, viewer
        self.blind = blind
        versions = project.labelling_versions()
        self.protocols: dict[int, Protocol] = {each.number: each.protocol for each in versions}
        self.label_columns = label_columns(list(self.protocols.values()))
        if project.grades_eyes:
            self.label_columns.append(GRADED_AS)
        columns = [*PHOTOGRAPH_COLUMNS, *self.label_columns, *self.more_columns]
        self.attributes = ExportedAttributes(project, selection, taken=[c.header for c in columns])
        self.columns = [*columns, *self.attributes.columns]
        self.resolutions = selection.resolutions
        self.photographs = self._candidates()

    def __iter__(self) -> Iterator[Row]:
        yield from self._erased()
        yield from self.rows(self.photographs)

    def page(self, after: int, size: int) -> Page:
        rest = self.photographs.filter(**{f"{self.unit}__gt": after})
        units = rest.order_by(self.unit).values_list(self.unit, flat=True).distinct()
        last, *more = list(units[size - 1 : size + 1]) or [None]
        rows = self.rows(rest.filter(**{f"{self.unit}__lte": last}) if more else rest)
        return Page([*([] if after else self._erased()), *rows], last if more else None)

    def most_rows(self) -> int:
        return self.photographs.count()

    def rows(self, photographs: QuerySet[Photograph]) -> Iterator[Row]:
        for _, row in self.records(photographs.order_by("pk")):
            if self.selects(row["split"], row["resolution"]):
                yield row
            elif self.selection.changed_since:
                yield self.withdrawn(row["photograph"])

    def records(self, photographs: QuerySet[Photograph]) -> Iterator[tuple[int, Row]]:
        """Each photograph's patient's primary key and its row, whether it is selected or not."""
        # A study has few distinct labels, so each is parsed once, from its JSON as text.
        texts = (as_text(f"label__{name}") for name in LABEL_PARTS)
        label_of = lru_cache(CHUNK)(self._consensus_row)
        records = photographs.values_list(
            *(column.value for column in PHOTOGRAPH_COLUMNS),
            *("patient", "label__resolution", "label__request__protocol_version__number"),
            graded_as("label__request"),
            *texts,
            *(["attributes"] if self.attributes.columns else []),
        )
        end, row_of = len(PHOTOGRAPH_COLUMNS), queried_row(PHOTOGRAPH_COLUMNS)
        replaced = self.to_pseudonymise([*PHOTOGRAPH_COLUMNS, *self.label_columns])
        for record in records.iterator(CHUNK):
            row, patient = row_of(record), record[end]
            row |= label_of(*record[end + 1 : end + 4 + len(LABEL_PARTS)])
            if blind := self.blind and row["resolution"] == PENDING:
                row["split"] = row["cohort"] = None
            if self.attributes.columns:
                row |= self.attributes.row(record[-1], blind=blind)
            if replaced:
                subject = RowSubject(self.project, row["photograph"], row["patient"] or patient)
                pseudonymise(row, replaced, subject)
            yield patient, row

    def label_row(self, label: ExportedLabel) -> Row:
        return {column.header: column.value(label) for column in self.label_columns}

    def to_pseudonymise(self, columns: Iterable[ExportColumn]) -> list[ExportColumn]:
        return [column for column in columns if column.identifying and self.selection.pseudonyms]

    def selects(self, split: str | None, *resolutions: str) -> bool:
        return self.selection.split in ("", split) and self.resolutions.issuperset(resolutions)

    def changed(self, since: datetime) -> Q:
        return changes.since(self.project, since, self.unit) | self._held_back(since)

    def withdrawn(self, photograph: int) -> Row:
        empty = dict.fromkeys(column.header for column in self.columns)
        return empty | {"photograph": photograph, "resolution": WITHDRAWN}

    def _candidates(self) -> QuerySet[Photograph]:
        selection = self.selection
        disclosed = Q(consensus__created_at__lte=self.as_of)
        if self.viewer:
            undisclosed = self.project.photographs.filter(undisclosed_to(self.viewer))
            disclosed &= ~Q(pk__in=list(undisclosed.values_list("pk", flat=True)))
        known = FilteredRelation("consensus", condition=disclosed)
        photographs = self.project.photographs.exclude(state=Photograph.State.SET_ASIDE)
        photographs = photographs.alias(label=known)
        if selection.camera:
            photographs = photographs.filter(camera=find_camera(self.project, selection.camera))
        if since := selection.changed_since:
            # The other filters apply later, since a row that has left them is sent as withdrawn.
            if PENDING not in self.resolutions:
                may_be_held = changes.ever_labelled(self.unit) | self._held_back(since)
                photographs = photographs.filter(may_be_held)
            return photographs.filter(self.changed(since))
        if selection.split:
            photographs = photographs.filter(patient__split=selection.split)
        if self.unit != "pk":
            return photographs
        waiting = Q(label__isnull=True) if PENDING in self.resolutions else Q()
        return photographs.filter(Q(label__resolution__in=self.resolutions) | waiting)

    def _held_back(self, since: datetime) -> Q:
        """A filter for the rows that an export at that time may have kept from the viewer."""
        if self.viewer is None:
            return Q(pk__in=[])
        held_back = self.project.photographs.filter(undisclosed_since(self.viewer, since))
        return Q(**{f"{self.unit}__in": held_back.values(self.unit)})

    def _erased(self) -> Iterator[Row]:
        if since := self.selection.changed_since:
            yield from map(self.withdrawn, changes.erased_since(self.project, since))
            yield from map(self.withdrawn, changes.removed_since(self.project, since))
            yield from map(self.withdrawn, changes.set_aside_since(self.project, since))

    def _consensus_row(
        self, resolution: str | None, version: int | None, unit: str, *texts: str
    ) -> Row:
        if resolution is None:
            return self.label_row(ExportedLabel())
        answers, findings, covers = map(json.loads, texts)
        return self.label_row(ExportedLabel(resolution, answers, findings, covers, version, unit))
