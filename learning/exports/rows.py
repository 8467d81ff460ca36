"""What exports of predictions and of embeddings share: a row for every photograph of a camera.

A row that has no values stays, and says why.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum, auto
from typing import Any, NamedTuple

from django.db.models import QuerySet, Value
from django.template.defaultfilters import pluralize

from annotation import audit
from annotation.blinding.disclosure import CHUNK, Disclosure
from annotation.errors import Refusal
from annotation.export.columns import PHOTOGRAPH_COLUMNS, Row, pseudonymise, queried_row
from annotation.export.pseudonyms import RowSubject
from annotation.export.selection import Selection
from annotation.grading.consensus import locked
from annotation.models import User
from learning.exports.computing import Wanted


class Missing(StrEnum):
    """Why a row has no values."""

    SET_ASIDE = auto()
    UNREADABLE = auto()
    BLINDED = auto()
    NOT_COMPUTED = auto()


WORDING = {
    Missing.SET_ASIDE: "set aside",
    Missing.UNREADABLE: "whose stored file cannot be read",
    Missing.BLINDED: "that you may still be asked to read",
    Missing.NOT_COMPUTED: "added or changed during the export",
}


class Entry(NamedTuple):
    row: Row
    """It has the photograph's own columns, as the viewer may see them."""
    record: Any
    """What was queried, by name. Nothing is hidden here."""
    missing: str


class CameraRows:
    """The photographs in order of id. Each that has values is recorded as shown to the actor."""

    def __init__(self, wanted: Wanted, selection: Selection, actor: User | None) -> None:
        self.wanted, self.selection, self.actor = wanted, selection, actor
        self.project = wanted.camera.project
        self.disclosure = Disclosure.to(actor, self.project) if actor else None
        self.tally = Counter[str]()
        """The rows so far, by why they have no values. Those that have some are under ""."""
        if selection.split and self.disclosure:
            closed = wanted.camera.photographs.filter(~self.disclosure.open_split())
            if closed.exists():
                raise Refusal(
                    "You may be asked to read some of these photographs, so their split is hidden. "
                    "Export all splits."
                )

    def chunks(self, photographs: QuerySet[Any], more: Sequence[str] = ()) -> Iterator[list[Entry]]:
        """`photographs` is annotated with `computed`. A record has the fields in `more` too.

        Each chunk is a query of its own, since exposures are written in between.
        """
        disclosure, unreadable, last = self.disclosure, self.wanted.unreadable(), 0
        records = photographs.annotate(
            unread=disclosure.unread() if disclosure else Value(False),
            open_split=disclosure.open_split() if disclosure else Value(True),
        ).values_list(
            *(column.value for column in PHOTOGRAPH_COLUMNS),
            *("patient", "set_aside_reason", "computed", "unread", "open_split", *more),
            named=True,
        )
        while chunk := list(records.filter(pk__gt=last).order_by("pk")[:CHUNK]):
            ids = [each.pk for each in chunk if each.computed and not each.set_aside_reason]
            shown = set(disclosure.show_opinions(ids, int) if disclosure else ids)
            missing = [_why_missing(each, shown, unreadable) for each in chunk]
            self.tally.update(missing)
            yield list(map(Entry, self._rows(chunk), chunk, missing))
            last = chunk[-1].pk

    def record_download(self, action: str, **details: Any) -> None:
        chosen = {key: value for key, value in self.selection.settings.items() if key != "level"}
        chosen["camera"] = self.wanted.camera.slug
        with locked(self.project.pk):
            audit.record(self.actor, action, self.project, **chosen, **details)

    def forecast(self) -> Counter[str]:
        """The `tally` that a download would end with, without showing anything."""
        photographs = self.wanted.photographs
        admitted = photographs.admitted()
        tally = Counter[str]({Missing.SET_ASIDE: photographs.count() - admitted.count()})
        tally[Missing.UNREADABLE] = len(unreadable := self.wanted.unreadable())
        if self.disclosure:
            unread = admitted.filter(self.disclosure.unread()).exclude(pk__in=unreadable)
            tally[Missing.BLINDED] = unread.count()
        tally[""] = photographs.count() - tally.total()
        return tally

    def _rows(self, chunk: list[Any]) -> Iterator[Row]:
        row_of = queried_row(PHOTOGRAPH_COLUMNS)
        identifying = [column for column in PHOTOGRAPH_COLUMNS if column.identifying]
        for record in chunk:
            row = row_of(record)
            if not record.open_split:
                row["split"] = row["cohort"] = None
            if self.selection.pseudonyms:
                subject = RowSubject(self.project, record.pk, row["patient"] or record.patient)
                pseudonymise(row, identifying, subject)
            yield row


def in_words(tally: Counter[str]) -> str:
    total = tally.total()
    rows = f"{total:,} photograph{pluralize(total)}."
    gaps = [f"{tally[why]:,} {wording}" for why, wording in WORDING.items() if tally[why]]
    return f"{rows} Without values: {', '.join(gaps)}." if gaps else rows


def _why_missing(record: Any, shown: set[int], unreadable: set[int]) -> str:
    if record.set_aside_reason:
        return Missing.SET_ASIDE.value
    if not record.computed:
        return (Missing.UNREADABLE if record.pk in unreadable else Missing.NOT_COMPUTED).value
    return "" if record.pk in shown else Missing.BLINDED.value
