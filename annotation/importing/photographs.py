"""Importing picture files. Each is stored on its own, so an import can stop and start again."""

import hashlib
import io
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
from annotation.importing.report import Outcome, Progress, Report, Result
from annotation.importing.sources import Source
from annotation.importing.split_notes import note_missing_ids, note_moves
from annotation.models import Photograph, Project, User
from annotation.photographs import Details, add_copy, add_photograph, camera_named, unsaved_camera
from imaging.decode import UnreadablePicture
from imaging.render import Facts, examine

DECODERS = min(4, os.cpu_count() or 1)
LONGEST_NAME = 500


@dataclass(frozen=True)
class Planned:
    source: Source
    description: Description
    held_back: str = ""
    """Why it must not become a new photograph."""


@dataclass(frozen=True)
class Examined:
    """A file that decodes, or whose very bytes the project already has."""

    data: bytes
    found: Facts | Photograph


def import_photographs(
    *,
    actor: User | None,
    project: Project,
    sources: Sequence[Source],
    sheet: Sheet | None,
    options: Options,
    progress: Progress,
) -> Report:
    report, began = Report(), timezone.now()
    plan = _plan(project, sources, sheet, options, report)
    if options.dry_run:
        report.results[:0] = map(_preview, plan)
    else:
        results = []
        for done, (planned, examined) in enumerate(_examine_ahead(project, plan)):
            progress(done, len(plan))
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
            except (Refusal, UnreadablePicture) as problem:
                result = Result(file.name, Outcome.FAILED, str(problem))
            results.append(result)
        report.results[:0] = results
        note_moves(report, project, since=began)
    taken = (Outcome.READY, Outcome.ADDED)
    fresh = [p for p, result in zip(plan, report.results, strict=False) if result.outcome in taken]
    note_missing_ids(report, [p.source.file for p in fresh if "patient" not in p.description.known])
    return report


def store(
    *,
    actor: User | None,
    project: Project,
    camera_name: str,
    examined: Examined,
    details: Details,
    held_back: str = "",
) -> tuple[Photograph, Result]:
    found, camera = examined.found, camera_named(project, camera_name)
    if len(details.name) > LONGEST_NAME:
        raise Refusal(f"has a name of over {LONGEST_NAME} characters")
    if isinstance(found, Photograph):
        photograph = add_copy(actor=actor, camera=camera, photograph=found, details=details)
    elif held_back and not project.photographs.filter(fingerprint=found.fingerprint).exists():
        raise Refusal(held_back)
    else:
        file = io.BytesIO(examined.data)
        photograph, created = add_photograph(
            actor=actor, camera=camera, file=file, facts=found, details=details
        )
        if created:
            return photograph, Result(details.name, Outcome.ADDED)
    if (photograph.name, photograph.camera_id) == (details.name, camera.pk):
        return photograph, Result(details.name, Outcome.UNCHANGED)
    where = "" if photograph.camera_id == camera.pk else f" of the camera {photograph.camera}"
    message = f"is the same picture as {photograph.name}{where}, and is stored once"
    return photograph, Result(details.name, Outcome.COPY, message)


def with_same_bytes(project: Project, data: bytes) -> Photograph | None:
    """This spares decoding, so an interrupted import soon gets back to where it stopped."""
    return project.photographs.filter(sha256=hashlib.sha256(data).hexdigest()).first()


def examine_bytes(data: bytes, stored: Photograph | None) -> Examined:
    return Examined(data, stored or examine(io.BytesIO(data)))


def _plan(
    project: Project,
    sources: Sequence[Source],
    sheet: Sheet | None,
    options: Options,
    report: Report,
) -> list[Planned]:
    described = describe(project, [source.file for source in sources], sheet, options, report)
    placed = any({"patient", "split"} & each.known.keys() for each in described.values())
    cause = "has no row in the sheet" if sheet else "does not fit the pattern"
    unlisted = f"{cause}, so its patient is not known. Add it, or take it as it is (--unlisted)"
    plan = []
    for source in sources:
        description = described.get(source.file)
        held_back = unlisted if placed and not (description or options.unlisted) else ""
        description = description or Description(source.file.name)
        description.known.setdefault("camera", options.camera)
        plan.append(Planned(source, description, held_back))
    for name, planned in {p.description.known["camera"]: p for p in plan}.items():
        if not name:
            raise Refusal(f"Say which camera took {planned.source.file.name} (--camera).")
        unsaved_camera(project, name)
    # One that is held back may yet prove to be a copy of one that is listed.
    return sorted(plan, key=lambda planned: bool(planned.held_back))


def _preview(planned: Planned) -> Result:
    name, description = planned.source.file.name, planned.description
    if planned.held_back:
        return Result(name, Outcome.FAILED, planned.held_back)
    return Result(name, Outcome.READY, "", description.known, description.attributes)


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
