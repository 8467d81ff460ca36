"""Importing picture files. Each is stored on its own, so an import can stop and start again."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from django.utils import timezone

from annotation.errors import Refusal
from annotation.importing.columns import Sheet
from annotation.importing.details import Description, describe
from annotation.importing.options import Options
from annotation.importing.report import Outcome, Progress, Report, Result, counted
from annotation.importing.sources import Selection, Source
from annotation.importing.split_notes import note_cohorts, note_missing_ids, note_moves
from annotation.importing.storing import Examined, examine_bytes, store, with_same_bytes
from annotation.models import Project, User
from annotation.photographs import unsaved_camera

DECODERS = min(4, os.cpu_count() or 1)


@dataclass(frozen=True)
class Planned:
    source: Source
    description: Description
    held_back: str = ""
    """Why it must not become a new photograph."""


def import_photographs(
    *,
    actor: User | None,
    project: Project,
    selection: Selection,
    sheet: Sheet | None,
    options: Options,
    progress: Progress,
) -> Report:
    report, began = Report(), timezone.now()
    plan = _plan(project, selection.sources, sheet, options, report)
    if options.dry_run:
        results = list(map(_preview, plan))
    else:
        results = []
        for planned, examined in _examine_ahead(project, plan):
            progress(len(results), len(plan))
            results.append(_store(actor, project, planned, examined))
        note_moves(report, project, since=began)
    report.results[:0] = results

    nameless = [
        result.name
        for planned, result in zip(plan, results, strict=True)
        if result.outcome in (Outcome.READY, Outcome.ADDED)
        and not {"patient", "cohort"} & planned.description.known.keys()
    ]
    note_missing_ids(report, nameless)
    note_cohorts(report, [planned.description.known.get("cohort", "") for planned in plan])
    if others := selection.passed_over:
        report.notes.append(
            f"Passed over {counted(len(others), 'file')} of other kinds, such as {others[0]}."
        )
    return report


def _plan(
    project: Project,
    sources: Sequence[Source],
    sheet: Sheet | None,
    options: Options,
    report: Report,
) -> list[Planned]:
    described = describe(project, [source.file for source in sources], sheet, options, report)
    placed = any({"patient", "split", "cohort"} & each.known.keys() for each in described.values())
    cause = "has no row in the sheet" if sheet else "does not fit the pattern"
    unlisted = f"{cause}, so its patient is not known. Add it, or take it as it is (--unlisted)"
    plan = []
    for source in sources:
        description = described.get(source.file)
        held_back = unlisted if placed and not (description or options.unlisted) else ""
        description = description or Description(source.file.name)
        description.known.setdefault("camera", options.camera)
        if options.cohort:
            description.known.setdefault("cohort", options.cohort)
        plan.append(Planned(source, description, held_back))
    for name, planned in {p.description.known["camera"]: p for p in plan}.items():
        if not name:
            raise Refusal(f"Say which camera took {planned.source.file.name} (--camera).")
        unsaved_camera(project, name)
    # One that is held back may yet prove to be a copy of one that is listed.
    return sorted(plan, key=lambda planned: bool(planned.held_back))


def _preview(planned: Planned) -> Result:
    if planned.held_back:
        return Result(planned.source.file.name, Outcome.FAILED, planned.held_back)
    return planned.description.preview(planned.source.file)


def _store(
    actor: User | None, project: Project, planned: Planned, examined: Future[Examined]
) -> Result:
    file, description = planned.source.file, planned.description
    try:
        _, result = store(
            actor=actor,
            project=project,
            camera_name=description.known["camera"],
            examined=examined.result(),
            details=description.details(file),
            held_back=planned.held_back,
        )
    except Refusal as refusal:
        return Result(file.name, Outcome.FAILED, str(refusal))
    return result


def _examine_ahead(
    project: Project, plan: Iterable[Planned]
) -> Iterator[tuple[Planned, Future[Examined]]]:
    """Decode on every core, in order, and only a few files ahead of the one being stored."""
    ahead: deque[tuple[Planned, Future[Examined]]] = deque()
    with ThreadPoolExecutor(DECODERS) as decoders:
        for planned in plan:
            try:
                data = planned.source.read()
                future = decoders.submit(examine_bytes, data, with_same_bytes(project, data))
            except Refusal as refusal:
                future = Future()
                future.set_exception(refusal)
            ahead.append((planned, future))
            if len(ahead) > 2 * DECODERS:
                yield ahead.popleft()
        yield from ahead
