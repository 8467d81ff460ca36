"""Importing picture files. Each is stored on its own, so an import can stop and start again."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from annotation.importing.grades import import_grade_of
from annotation.importing.history import record_of
from annotation.importing.notes import (
    note_cohorts,
    note_grades,
    note_missing_ids,
    note_moves,
    note_namesakes,
    note_set_aside,
)
from annotation.importing.plans import Planned, plan_import, preview
from annotation.importing.report import NEW, ImportReport, ImportResult, Outcome, Progress
from annotation.importing.runs import Run, begin
from annotation.importing.sheets.columns import Sheet
from annotation.importing.sources import FoundFiles
from annotation.importing.storing import (
    FILE_FAULTS,
    ExaminedFile,
    examine_bytes,
    result_of_adding,
    store,
    with_same_bytes,
)
from annotation.models import Import, ImportRecord, Project, User
from imaging.details.options import Options

DECODERS = min(4, os.cpu_count() or 1)
MOST_BYTES_AHEAD = 200_000_000


def import_photographs(
    *,
    actor: User | None,
    project: Project,
    selection: FoundFiles,
    sheet: Sheet | None,
    options: Options,
    progress: Progress,
    resumed_from: datetime | None = None,
    key: UUID | None = None,
) -> ImportReport:
    report, run = ImportReport(), begin(project, "photograph.added", resumed_from)
    plan = plan_import(project, selection.sources, sheet, options, report)
    if options.dry_run:
        results = preview(project, plan)
    else:
        results, record = [], record_of(project, actor, Import.Kind.PHOTOGRAPHS, key)
        for planned, examined in _examine_ahead(project, plan):
            progress(len(results), len(plan))
            results.append(_store(actor, project, planned, examined, run, record))
        note_moves(report, project, since=run.began)
        note_namesakes(report, project, {planned.description.patient_key for planned in plan})
    report.results[:0] = results

    nameless = [
        result.name
        for planned, result in zip(plan, results, strict=True)
        if result.outcome in (Outcome.READY, *NEW)
        and not {"patient", "cohort"} & planned.description.known.keys()
    ]
    note_missing_ids(report, nameless)
    if not options.dry_run:
        note_set_aside(report, project, since=run.began)
    note_cohorts(report, [planned.description.known.get("cohort", "") for planned in plan])
    note_grades(report, [bool(each.description.grade) for each in plan if not each.held_back])
    report.notes += selection.notes(sheet)
    return report


def _store(
    actor: User | None,
    project: Project,
    planned: Planned,
    examined: Future[ExaminedFile],
    run: Run,
    record: ImportRecord,
) -> ImportResult:
    file, description = planned.source.file, planned.description
    try:
        found = examined.result()
        photograph, result = store(
            actor=actor,
            project=project,
            camera_name=description.known["camera"],
            examined=found,
            details=replace(description.details(file), import_record=record),
            held_back=planned.held_back,
        )
    except FILE_FAULTS as refusal:
        return ImportResult(file.name, Outcome.FAILED, str(refusal))
    if result.outcome == Outcome.UNCHANGED and photograph.pk in run.done:
        result = result_of_adding(photograph)
    if grade := description.grade:
        return import_grade_of(
            file,
            actor=actor,
            project=project,
            photograph=photograph,
            label=grade.label,
            stored=result,
            record=record,
        )
    return result


def _examine_ahead(
    project: Project, plan: Iterable[Planned]
) -> Iterator[tuple[Planned, Future[ExaminedFile]]]:
    """Decode on every core, in order, and only a few files ahead of the one being stored."""
    ahead: deque[tuple[Planned, Future[ExaminedFile]]] = deque()
    with ThreadPoolExecutor(DECODERS) as decoders:
        for planned in plan:
            try:
                data = planned.read()
                future = decoders.submit(examine_bytes, data, with_same_bytes(project, data))
            except FILE_FAULTS as refusal:
                future = Future()
                future.set_exception(refusal)
            ahead.append((planned, future))
            while len(ahead) > 2 * DECODERS or _bytes(ahead) > MOST_BYTES_AHEAD:
                yield ahead.popleft()
        yield from ahead


def _bytes(ahead: Iterable[tuple[Planned, object]]) -> int:
    return sum(planned.source.size for planned, _ in ahead)
