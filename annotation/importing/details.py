"""A sheet alone, for photographs that are already stored: patient ids that arrive later."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from uuid import UUID

from annotation.chunks import in_chunks
from annotation.errors import Refusal
from annotation.grading.consensus import locked
from annotation.importing.history import record_of, recording_details
from annotation.importing.metadata import LOOKUP, FileDescription, describe
from annotation.importing.notes import note_moves
from annotation.importing.report import ImportReport, ImportResult, Outcome, Progress
from annotation.importing.runs import Run, begin
from annotation.importing.sheets.columns import Sheet
from annotation.importing.sheets.entries import stored_files
from annotation.importing.storing import result_of_learning
from annotation.models import FileName, Import, ImportRecord, Photograph, Project, User
from annotation.photographs.blocklist import Blocklist
from annotation.photographs.details_batch import DetailsBatch, Entangled
from annotation.photographs.patients import could_be
from annotation.photographs.storing import Details, refuse_contradiction, update_details
from imaging.details.matching import File
from imaging.details.options import Options

CHUNK = 500
"""How many rows one transaction stores. A grader's submit waits for one at most."""


def import_details(
    *,
    actor: User | None,
    project: Project,
    sheet: Sheet | None,
    options: Options,
    progress: Progress,
    resumed_from: datetime | None = None,
    key: UUID | None = None,
) -> ImportReport:
    report, run = ImportReport(), begin(project, "photograph.described", resumed_from)
    if not (sheet or options.pattern):
        raise Refusal("Give a sheet or a pattern to take the details from.")
    if not (files := stored_files(project, options.camera)):
        raise Refusal("Import the photographs first.")
    described = describe(project, files, sheet, options, report, tags={})
    for file in [file for file, each in described.items() if each.unread]:
        report.add(file.name, Outcome.FAILED, described.pop(file).unread)
    if options.dry_run:
        results = list(_preview(project, described, options))
    else:
        results, record = [], record_of(project, actor, Import.Kind.DETAILS, key)
        for chunk in in_chunks(described.items(), CHUNK):
            progress(len(results), len(described))
            rows = [(_photograph_id(file), each.details(file)) for file, each in chunk]
            results += _store(actor, project, rows, options, run, record)
    report.results[:0] = results
    if any("patient" in description.known for description in described.values()):
        report.notes.append(
            "A photograph that was never queued or graded takes its patient's side of the split. "
            "Any other may have taught a model, so where a patient's pictures are on both sides, "
            "training wins."
        )
    note_moves(report, project, since=run.began)
    return report


def _preview(
    project: Project, described: Mapping[File, FileDescription], options: Options
) -> Iterator[ImportResult]:
    files, blocklist = list(described), Blocklist(project)
    names = FileName.objects.select_related("patient", "photograph__patient")
    for start in range(0, len(files), LOOKUP):
        chunk = files[start : start + LOOKUP]
        stored = names.filter(photograph__in=[file.photograph for file in chunk])
        copies = {(copy.photograph_id, copy.name, copy.folder): copy for copy in stored}
        for file in chunk:
            assert file.photograph
            copy = copies[file.photograph, file.name, file.folder]
            details = described[file].details(file)
            try:
                if not options.replace:
                    refuse_contradiction(copy.photograph, copy, details)
                if not could_be(copy.patient or copy.photograph.patient, details.patient):
                    blocklist.refuse(identifier=details.patient, fingerprint="")
            except Refusal as refusal:
                yield ImportResult(file.name, Outcome.FAILED, str(refusal))
            else:
                yield described[file].preview(file)


def _store(
    actor: User | None,
    project: Project,
    rows: list[tuple[int, Details]],
    options: Options,
    run: Run,
    record: ImportRecord,
) -> list[ImportResult]:
    """Store most rows together, and then each entangled one in a transaction of its own."""

    def one_by_one(pk: int, details: Details) -> tuple[Photograph, bool]:
        with locked(project.pk), recording_details(record, [pk]):
            return update_details(
                actor=actor,
                project=project,
                photograph_id=pk,
                details=details,
                replace=options.replace,
            )

    results = {}
    with locked(project.pk) as project, recording_details(record, [pk for pk, _ in rows]):
        batch = DetailsBatch(project, rows, replace=options.replace)
        for place, row in enumerate(rows):
            with suppress(Entangled):
                results[place] = _result(batch.take, *row, run)
        batch.save(actor)
    return [results.get(place) or _result(one_by_one, *row, run) for place, row in enumerate(rows)]


def _result(
    update: Callable[[int, Details], tuple[Photograph, bool]], pk: int, details: Details, run: Run
) -> ImportResult:
    try:
        photograph, changed = update(pk, details)
    except Refusal as refusal:
        return ImportResult(details.name, Outcome.FAILED, str(refusal))
    return result_of_learning(photograph, details, changed=changed or pk in run.done)


def _photograph_id(file: File) -> int:
    assert file.photograph
    return file.photograph
