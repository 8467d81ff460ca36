"""Imports that come over HTTP. The upload is kept for a job, to be previewed and then run."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import IO, Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.fields.files import FieldFile
from django.utils import timezone

from annotation.errors import Conflict, Refusal
from annotation.importing import sources
from annotation.importing.details import import_details
from annotation.importing.grades import import_grades
from annotation.importing.photographs import import_photographs
from annotation.importing.report import ImportReport, Progress
from annotation.importing.sheets.columns import Sheet
from annotation.importing.sheets.legend import Legend, UnreadNames
from annotation.lesions.coco_import import CocoSheet, explain_grades, read_grades
from annotation.models import Import, Project, User
from annotation.projects.examinations import import_examinations
from annotation.protocols.schema import Protocol
from imaging.details import tables
from imaging.details.options import Options
from jobs.dispatch import enqueue, stop
from jobs.models import UNFINISHED, Job, Status
from jobs.runner import Attempt

KEPT_FOR = timedelta(days=1)
PROGRESS_SECONDS = 0.5
PREDICTIONS = "predictions"
"""The kind of import that `learning` carries out, since only it knows of models."""
KINDS = dict([*Import.Kind.choices, (PREDICTIONS, "Predictions")])

_BUSY = "This import is under way. Wait for it to finish."


def start_import(
    *,
    actor: User,
    project: Project,
    kind: str,
    options: Options,
    sheet: UploadedFile | None,
    archive: UploadedFile | None,
    names: UploadedFile | None,
    within: str,
) -> Import:
    if kind == Import.Kind.PHOTOGRAPHS and bool(archive) == bool(names):
        raise Refusal("Send either a ZIP of photographs, or their names for a preview.")
    if kind != Import.Kind.PHOTOGRAPHS and (archive or names):
        raise Refusal(f"An import of {kind} takes no photographs.")
    if kind in (Import.Kind.GRADES, Import.Kind.EXAMINATIONS, PREDICTIONS) and not sheet:
        raise Refusal(f"Send the sheet of {kind}.")
    if archive:
        sources.check_zip_size(str(archive.name), archive.size or 0)
    if names:
        sources.check_list_size(names.size or 0)
        _check_only_previewed(options)
    title = str(archive.name) if archive else within
    upload = Import(user=actor, project=project, kind=kind, title=title)
    _check(upload, options, sheet)
    if archive:
        _keep(upload, upload.archive, archive)
    if names:
        _keep(upload, upload.names, names)
    return run_import(upload=upload, options=options, sheet=sheet)


def run_import(*, upload: Import, options: Options, sheet: UploadedFile | None) -> Import:
    """Preview or import what was uploaded, with these options and perhaps a corrected sheet."""
    _check(upload, options, sheet)
    if sheet:
        _keep(upload, upload.sheet, sheet)
    upload.options, upload.report, upload.results = options, {}, []
    lock = f"import {upload.pk}"
    # Decoding a ZIP can take an hour, and nobody's preview should wait for that.
    long = upload.archive and not options.dry_run
    with transaction.atomic():
        if Job.objects.filter(lock=lock, status__in=UNFINISHED).exists():
            raise Conflict(_BUSY)
        task = "annotation.import_zip" if long else "annotation.import"
        task = "learning.import_predictions" if upload.kind == PREDICTIONS else task
        upload.job = enqueue(task, lock=lock, import_id=str(upload.pk))
        upload.save()
    return upload


def discard(uploads: QuerySet[Import]) -> None:
    """Stop these imports, and delete their files and reports. What they stored stays."""
    for upload in uploads.defer("results"):
        stop(Job.objects.filter(pk=upload.job_id or 0), Status.CANCELLED)
        _delete_files(upload)
        upload.delete()


def discard_expired() -> None:
    old = Import.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)
    discard(old.exclude(job__status__in=UNFINISHED))


def work(attempt: Attempt, *, import_id: str) -> None:
    carry_out(attempt, import_id, read=read_grades, explain=explain_grades, store=_import)


def carry_out(
    attempt: Attempt,
    import_id: str,
    *,
    read: Callable[[IO[bytes], Protocol, Options], Sheet],
    explain: Callable[[Sheet], list[Legend]],
    store: Callable[[Import, Sheet | None, Options, Progress, datetime | None], ImportReport],
) -> None:
    upload = Import.objects.select_related("project", "user").get(pk=import_id)
    if upload.report:
        return
    options = upload.options
    outcome: dict[str, Any] = {"columns": []}
    try:
        with ExitStack() as files:
            sheet = None
            if upload.sheet:
                file = files.enter_context(upload.sheet.open())
                sheet = read(file.file, upload.project.protocol, options)
                outcome["columns"] = list(map(asdict, explain(sheet)))
            if upload.archive:
                files.enter_context(upload.archive.open())
            job = attempt.row.get()
            resumed_from = job.created_at if job.attempt > 1 else None
            report = store(upload, sheet, options, _now_and_then(attempt), resumed_from)
    except Refusal as refusal:
        # Not the job's own error, which is logged and kept: this one may name a patient.
        outcome["refusal"] = str(refusal)
        if isinstance(refusal, UnreadNames):
            outcome["columns"] += map(asdict, refusal.legends)
    else:
        outcome["columns"] += map(asdict, report.legends)
        notes = [*(sheet.notes if sheet else ()), *report.notes]
        outcome |= {"summary": report.summary, "notes": notes, "counts": report.counts}
        upload.results = [vars(result) for result in report.results]
    upload.report = outcome
    with attempt.writing():
        upload.save(update_fields=["report", "results"])
    if _is_spent(upload):
        _delete_files(upload)
        with attempt.writing():  # A backup takes a file that is named but gone for a lost one.
            upload.save(update_fields=["sheet", "archive", "names"])


def _import(
    upload: Import,
    sheet: Sheet | None,
    options: Options,
    progress: Progress,
    resumed_from: datetime | None,
) -> ImportReport:
    common: dict[str, Any] = {"actor": upload.user, "project": upload.project, "progress": progress}
    if upload.kind == Import.Kind.GRADES:
        assert sheet is not None
        return import_grades(sheet=sheet, resumed_from=resumed_from, key=upload.pk, **common)
    if isinstance(sheet, CocoSheet):
        raise Refusal("A COCO file holds grades. Import it as those, after the photographs.")
    if upload.kind == Import.Kind.EXAMINATIONS:
        assert sheet is not None
        return import_examinations(sheet=sheet, **common)
    common |= {"resumed_from": resumed_from, "key": upload.pk}
    if upload.kind == Import.Kind.DETAILS:
        return import_details(sheet=sheet, options=options, **common)
    if upload.archive:
        selection = sources.from_zip(upload.archive.file, upload.title, upload.archive.size)
    else:
        with upload.names.open() as lines:
            selection = sources.from_list(lines, upload.title)
    return import_photographs(selection=selection, sheet=sheet, options=options, **common)


def _now_and_then(attempt: Attempt) -> Progress:
    told_at = 0.0

    def progress(done: int, total: int) -> None:
        nonlocal told_at
        if time.monotonic() - told_at > PROGRESS_SECONDS:
            attempt.progress(done, total)
            told_at = time.monotonic()

    return progress


def _check(upload: Import, options: Options, sheet: UploadedFile | None) -> None:
    if upload.job and upload.job.status in UNFINISHED:
        raise Conflict(_BUSY)
    if _is_spent(upload):
        raise Conflict("This import is finished, and its files are deleted. Start another.")
    if upload.names:
        _check_only_previewed(options)
    if sheet:
        tables.check_size(sheet.size or 0)


def _check_only_previewed(options: Options) -> None:
    if not options.dry_run:
        raise Refusal("Names can only be previewed. Send each file to photographs/.")


def _is_spent(upload: Import) -> bool:
    return "summary" in upload.report and not upload.options.dry_run


def _keep(upload: Import, field: FieldFile, file: UploadedFile) -> None:
    field.delete(save=False)
    field.save(f"imports/{upload.pk}.{field.field.name}", file, save=False)


def _delete_files(upload: Import) -> None:
    for file in (upload.sheet, upload.archive, upload.names):
        file.delete(save=False)
