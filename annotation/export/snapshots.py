"""Making, opening and deleting named snapshots."""

import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet

from annotation import audit
from annotation.blinding.amending import end_managers_amending
from annotation.blinding.disclosure import Disclosure
from annotation.errors import Conflict, Refusal
from annotation.export.columns import Row
from annotation.export.dataset import ARCHIVE, Layout, classes_of, write_archive
from annotation.export.formats import FORMATS, check_fits
from annotation.export.photograph_rows import Table
from annotation.export.selection import PENDING, RowLevel, Selection
from annotation.export.tables import table_now
from annotation.files import FROM_BACKUP, deleted_if_superseded, open_hashed, sha256_of
from annotation.grading.consensus import locked
from annotation.models import Project, Snapshot, User
from jobs.dispatch import enqueue, stop
from jobs.models import Job, Status
from jobs.runner import Attempt

SNAPSHOT_FORMATS = [*FORMATS, ARCHIVE]
LONGEST_NAME = 100

UNAVAILABLE = {
    Snapshot.Status.MAKING: "This snapshot is still being made.",
    Snapshot.Status.FAILED: "This snapshot could not be made. Delete it, and make it again.",
    Snapshot.Status.WITHDRAWN: "This snapshot is withdrawn: it held a patient who was erased.",
}


def start_snapshot(
    *,
    actor: User | None,
    project: Project,
    name: str,
    format: str,
    selection: Selection,
    layout: Layout,
) -> Snapshot:
    name = " ".join(name.split())
    if not (name.isprintable() and 0 < len(name) <= LONGEST_NAME):
        raise Refusal(f"A snapshot needs a name, of at most {LONGEST_NAME} characters.")
    if selection.changed_since or PENDING in selection.resolutions:
        raise Refusal("A snapshot holds finished labels: not changes, and no pending photographs.")
    if format == ARCHIVE:
        if selection.level != RowLevel.IMAGE:
            raise Refusal("A data set has one row for each photograph, and no other level.")
        classes_of(project.protocol, layout.classes)
        selection = replace(selection, pseudonyms=True)
    end_managers_amending(project)
    table = table_now(project, selection)
    check_fits(table.most_rows, format)
    if not table.photographs.exclude(consensus=None).exists():
        raise Refusal("No label matches, so the snapshot would be empty.")
    with locked(project.pk):
        if project.snapshots.filter(name=name).exists():
            raise Conflict(f"There is a snapshot “{name}” already. Choose another name.")
        snapshot = project.snapshots.create(
            name=name,
            format=format,
            selection=selection.settings,
            layout=asdict(layout) if format == ARCHIVE else {},
        )
        task = "annotation.archive" if format == ARCHIVE else "annotation.snapshot"
        snapshot.job = enqueue(task, snapshot_id=snapshot.pk)
        snapshot.save()
        details = {"snapshot": snapshot.pk, "format": format, **selection.settings}
        audit.record(actor, "snapshot.made", project, **details)
    return snapshot


def make_snapshot(attempt: Attempt, *, snapshot_id: int) -> None:
    snapshot = Snapshot.objects.select_related("project").get(pk=snapshot_id)
    if snapshot.as_of:
        return
    table = table_now(snapshot.project, Selection.among(snapshot.selection))
    end_managers_amending(snapshot.project)
    rows = _tallied(table, snapshot)
    with tempfile.TemporaryFile() as file:
        if snapshot.format == ARCHIVE:
            write_archive(file, snapshot, table, list(rows), attempt.progress)
        else:
            file.writelines(FORMATS[snapshot.format].write(table.columns, rows))
        snapshot.bytes, snapshot.as_of = file.tell(), table.as_of
        snapshot.sha256 = sha256_of(file)
        name = f"{folder_of(snapshot.project)}/{snapshot.sha256}.{snapshot.format}"
        snapshot.file.save(name, File(file), save=False)
    with deleted_if_superseded(str(snapshot.file)), attempt.writing():
        snapshot.save()


def open_snapshot(*, actor: User | None, snapshot: Snapshot) -> IO[bytes]:
    if problem := UNAVAILABLE.get(snapshot.status):
        raise Conflict(problem)
    file = open_hashed(
        str(snapshot.file),
        sha256=snapshot.sha256,
        what=f"the snapshot “{snapshot}”",
        remedy=f"{FROM_BACKUP} A new snapshot would hold today's labels.",
    )
    project = snapshot.project
    if actor:
        of_grades = Selection.among(snapshot.selection).level == RowLevel.GRADE
        as_of = snapshot.as_of if of_grades else None
        Disclosure.to(actor, project).reveal_labels(with_grades_as_of=as_of)
    with locked(project.pk):
        audit.record(actor, "snapshot.downloaded", project, snapshot=snapshot.pk)
    return file


def delete_snapshot(*, actor: User | None, snapshot: Snapshot) -> None:
    with transaction.atomic():
        stop(Job.objects.filter(pk=snapshot.job_id or 0), Status.CANCELLED)
        # The job may have finished since the snapshot was read.
        row = Snapshot.objects.filter(pk=snapshot.pk)
        name = row.values_list("file", flat=True).first()
        row.delete()
        audit.record(actor, "snapshot.deleted", snapshot.project, snapshot=snapshot.pk)
    if name:
        default_storage.delete(name)


def snapshots_of(project: Project) -> QuerySet[Snapshot]:
    return project.snapshots.defer("photographs").select_related("job")


def folder_of(project: Project) -> str:
    return f"snapshots/{project.pk}"


def _tallied(table: Table, snapshot: Snapshot) -> Iterator[Row]:
    """Yield the table's rows, and record in the snapshot their count and their photographs."""
    held: set[int] = set()
    for row in table:
        ids = row["photograph"]
        held.update(ids if isinstance(ids, list) else [ids])
        snapshot.rows += 1
        yield row
    snapshot.photographs = sorted(held)
