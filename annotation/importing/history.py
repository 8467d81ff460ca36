"""Recording what each import stores, so that it can be undone."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID, uuid4, uuid5

from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation import bulk
from annotation.bulk import among, as_text
from annotation.importing.report import counted
from annotation.models import (
    FileName,
    Import,
    ImportedDetails,
    ImportedPass,
    ImportRecord,
    Project,
    ReadingRequest,
    Removal,
    User,
)
from annotation.photographs.copies import DESCRIBING

OF_PHOTOGRAPH = "photograph__"
_TEXTS = [*DESCRIBING, *(OF_PHOTOGRAPH + name for name in DESCRIBING)]
_ATTRIBUTES = ["attributes", f"{OF_PHOTOGRAPH}attributes"]
_SINGLE_UPLOADS = UUID("5f0c1c0e-6c57-4d0b-9a53-0f4f3c8a7d21")


def record_of(
    project: Project, actor: User | None, kind: str, key: UUID | None = None
) -> ImportRecord:
    """The record with this key, made on first use. Without a key it is a new one."""
    facts = {"kind": kind, "actor": actor.username if actor else ""}
    return project.import_records.get_or_create(key=key or uuid4(), defaults=facts)[0]


def record_of_upload(project: Project, actor: User, key: UUID | None) -> ImportRecord:
    """Files that are sent one by one without a key make one import for each person and day."""
    key = key or uuid5(_SINGLE_UPLOADS, f"{actor.pk} {timezone.localdate()}")
    return record_of(project, actor, Import.Kind.PHOTOGRAPHS, key)


def import_history(project: Project) -> QuerySet[ImportRecord]:
    """The imports that stored anything, newest first. `undoable` says if any of it is left."""
    left = Q(
        Exists(FileName.objects.filter(import_record=OuterRef("pk")))
        | Exists(ImportedPass.objects.filter(record=OuterRef("pk")))
        | Exists(ImportedDetails.objects.filter(record=OuterRef("pk")))
    )
    undone = Removal.objects.filter(record=OuterRef("pk"))
    records = project.import_records.annotate(undoable=left)
    return records.filter(left | Exists(undone))


def with_summaries(records: Iterable[ImportRecord]) -> list[tuple[ImportRecord, str]]:
    """Each with what is left of it, by which a manager can tell it from the others."""
    records = list(records)
    said = defaultdict(list)
    names = FileName.objects.filter(import_record__in=records)
    for pk, camera, count, first in names.values_list("import_record", "camera__name").annotate(
        Count("pk"), Min("name")
    ):
        said[pk].append(f"{counted(count, 'file')} of {camera}, such as {first}.")
    for rows, photograph, what in [
        (ImportedPass.objects, "request__photograph", "Grades"),
        (ImportedDetails.objects, "file_name__photograph", "Details"),
    ]:
        theirs = rows.filter(record__in=records).values_list("record")
        for pk, count in theirs.annotate(Count(photograph, distinct=True)):
            said[pk].append(f"{what} of {counted(count, 'photograph')}.")
    return [(record, " ".join(said[record.pk])) for record in records]


@contextmanager
def recording_passes(record: ImportRecord, photograph_ids: Collection[int]) -> Iterator[None]:
    """The block's new passes over these photographs are the import's. It runs under the lock."""
    passes = ReadingRequest.objects.filter(photograph__in=among(photograph_ids))
    current = dict(passes.current().values_list("photograph", "pk"))
    last = passes.aggregate(pk=Max("pk", default=0))["pk"]
    yield
    added = passes.filter(pk__gt=last).values_list("pk", "photograph", "superseded")
    rows = [
        {"request_id": pk, "replaced_id": None if superseded else current.get(photograph)}
        for pk, photograph, superseded in added
    ]
    bulk.insert(ImportedPass(record=record), rows)


@contextmanager
def recording_details(record: ImportRecord, photograph_ids: Collection[int]) -> Iterator[None]:
    """The block's changes to their details are the import's. It runs under the lock."""
    before = _details(photograph_ids)
    yield
    rows = [
        {"file_name_id": pk, "changes": _changes(before[pk], after)}
        for pk, after in _details(photograph_ids).items()
        if before[pk] != after
    ]
    bulk.insert(ImportedDetails(record=record), rows)


def _details(photograph_ids: Collection[int]) -> dict[int, list[str]]:
    names = FileName.objects.filter(photograph__in=among(photograph_ids))
    return {pk: rest for pk, *rest in names.values_list("pk", *_TEXTS, *map(as_text, _ATTRIBUTES))}


def _changes(before: list[str], after: list[str]) -> dict[str, list[Any]]:
    return {
        column: [json.loads(old), json.loads(new)] if column in _ATTRIBUTES else [old, new]
        for column, old, new in zip([*_TEXTS, *_ATTRIBUTES], before, after, strict=True)
        if old != new
    }
