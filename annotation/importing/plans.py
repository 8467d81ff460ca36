"""What is to become of each picture file, settled before any is stored."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from annotation.errors import Refusal
from annotation.importing.metadata import FileDescription, describe, note_tags
from annotation.importing.report import ImportReport, ImportResult, Outcome
from annotation.importing.sheets.columns import Sheet
from annotation.importing.sources import Source
from annotation.importing.storing import FILE_FAULTS, NO_CAMERA
from annotation.models import Project
from annotation.photographs.blocklist import Blocklist
from annotation.photographs.patients import find_patient, shared_keys
from annotation.photographs.storing import unsaved_camera
from imaging.details.options import Options
from imaging.errors import UnreadablePicture
from imaging.render import examine

PLACING = {"patient", "split", "cohort"}


@dataclass(frozen=True)
class Planned:
    source: Source
    description: FileDescription
    fault: str
    """Why it cannot be imported at all."""
    held_back: str
    """Why it may be another's copy, but must not become a new photograph."""

    def read(self) -> bytes:
        if self.fault:
            raise Refusal(self.fault)
        return self.source.read()


def plan_import(
    project: Project,
    sources: Sequence[Source],
    sheet: Sheet | None,
    options: Options,
    report: ImportReport,
) -> list[Planned]:
    tags, faults = {}, {}
    for source in sources:
        try:
            tags[source.file] = source.tags()
        except FILE_FAULTS as refusal:
            faults[source.file] = str(refusal)
    files = [source.file for source in sources]
    described = describe(project, files, sheet, options, report, tags, with_grades=True)
    note_tags(report, tags, options)
    cameras = {each.known.get("camera", "") for each in described.values()} - {""}
    if tags and not cameras:
        raise Refusal(f"Say which camera took {next(iter(tags)).name} (--camera).")
    for name in cameras:
        unsaved_camera(project, name)

    placing = PLACING & {key for each in described.values() if each.listed for key in each.known}
    if options.cohort:
        placing.discard("cohort")
    cause = "has no row in the sheet" if sheet else "does not fit the pattern"
    plan = []
    for source in sources:
        description = described.get(source.file) or FileDescription(source.file.name)
        held_back = _unlisted(description, placing, options, cause)
        fault = faults.get(source.file, "")
        if not fault and "camera" not in description.known:
            fault = NO_CAMERA
        plan.append(Planned(source, description, fault, held_back))
    # One that is held back may yet prove to be a copy of one that is listed.
    return sorted(plan, key=lambda planned: bool(planned.held_back))


def _unlisted(description: FileDescription, placing: set[str], options: Options, cause: str) -> str:
    """Why a file that the sheet or pattern leaves out could land on the wrong side of the split."""
    # Tags that are being overridden may number their patients in another way.
    missing = placing if options.override_tags else placing - description.known.keys()
    if options.unlisted or description.listed or not missing:
        return "" if options.unlisted else description.unread
    what = "patient" if "patient" in missing else min(missing)
    return (
        f"{cause}, so its {what} is not known, and it could land on the wrong side of the split. "
        "Give it a row in a sheet, or a name that fits the pattern"
    )


NAMED_AS_ERASED = (
    "has the name of an erased patient's file. It will be refused if it is the same picture"
)


def preview(project: Project, plan: Sequence[Planned]) -> list[ImportResult]:
    blocklist, ambiguous = Blocklist(project), shared_keys(project)
    results = []
    for planned in plan:
        try:
            results.append(_preview(project, planned, blocklist, ambiguous))
        except Refusal as refusal:
            results.append(ImportResult(planned.source.file.name, Outcome.FAILED, str(refusal)))
    return results


def _preview(
    project: Project, planned: Planned, blocklist: Blocklist, ambiguous: set[str]
) -> ImportResult:
    file, description = planned.source.file, planned.description
    if cause := planned.fault or planned.held_back:
        raise Refusal(cause)
    identifier, demographics = description.known.get("patient", ""), description.demographics
    # Decoding every file would make a preview as slow as the import.
    suspect, fingerprint = blocklist.knows_name(file.name), ""
    if suspect:
        with suppress(UnreadablePicture):  # The import page sends names, and not the pictures.
            fingerprint = examine(io.BytesIO(planned.read())).fingerprint
    blocklist.refuse(identifier=identifier, fingerprint=fingerprint, demographics=demographics)
    if description.patient_key in ambiguous:
        find_patient(project, identifier, demographics)
    result = description.preview(file)
    unsure = suspect and not fingerprint and not identifier
    return replace(result, message=NAMED_AS_ERASED) if unsure else result
