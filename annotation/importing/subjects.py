"""Which photographs a row of grades is about: one file's, or all those of an eye."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.text import slugify

from annotation.errors import Refusal
from annotation.importing.cells import whole
from annotation.importing.columns import Sheet
from annotation.importing.faults import Faults
from annotation.importing.listing import list_entries, read_details, stored_files
from annotation.importing.names import File
from annotation.importing.report import Outcome, Report
from annotation.importing.tables import Row
from annotation.models import Eye, Project
from annotation.splits import loosely


class Subject(NamedTuple):
    pk: int
    name: str
    eye: str
    """Whose columns apply, in a sheet that has a column for each eye."""


class Stored(NamedTuple):
    eye: str
    visit: str


@dataclass(frozen=True)
class GradedRow:
    row: Row
    grader: str
    photographs: list[Subject]
    eyes: list[str]


def graded_rows(
    project: Project, sheet: Sheet, faults: Faults, report: Report
) -> Iterator[GradedRow]:
    """Every row, also those with no photograph: their answers must be sound too."""
    eyes = Eye.values if any(column.eye for column in sheet.columns) else [""]
    stored = {
        pk: Stored(*rest) for pk, *rest in project.photographs.values_list("pk", "eye", "visit")
    }
    by_eye = "patient" in sheet.single and ("eye" in sheet.single or eyes != [""])
    find = _by_eye if by_eye and "file" not in sheet.single else _by_file
    for row, details, photographs in find(project, sheet, stored, faults, report):
        if eyes == [""]:
            photographs = [each._replace(eye="") for each in photographs]
        elif unknown := [each.name for each in photographs if not each.eye]:
            faults.add(row.place, f"the eye of {unknown[0]} is not known. {_ADD_EYES}")
            photographs = []
        yield GradedRow(row, details.get("grader", ""), photographs, eyes)


_ADD_EYES = "Import the photographs' details first."
_Found = Iterator[tuple[Row, dict[str, str], list[Subject]]]


def _by_file(
    project: Project, sheet: Sheet, stored: dict[int, Stored], faults: Faults, report: Report
) -> _Found:
    files = stored_files(project, sheet.options.camera)
    filled = {row: _eyes_filled(sheet, row) for row in sheet.rows}
    # Where no row grades both eyes, the column that a row fills in shows which its file is of.
    telling = all(len(eyes) <= 1 for eyes in filled.values())
    subjects = ["patient", "camera", "grader", *(["eye"] if any(filled.values()) else [])]
    for entry in list_entries(sheet, files, subjects, faults, report):
        photographs = []
        for file in entry.files[:1]:
            assert file.photograph
            eye = entry.details.get("eye") or stored[file.photograph].eye
            if telling:
                eye = eye or next(iter(filled[entry.row]), Eye.RIGHT.value)
            photographs.append(Subject(file.photograph, file.name, eye))
        yield entry.row, entry.details, photographs


def _by_eye(
    project: Project, sheet: Sheet, stored: dict[int, Stored], faults: Faults, report: Report
) -> _Found:
    files = defaultdict(list)
    for file in stored_files(project, sheet.options.camera):
        if file.patient and file.within(sheet.options.folder):
            files[loosely(file.patient)].append(file)
    written = set(map(whole, sheet.texts("patient")))
    subjects = ["patient", "visit", "eye", "camera", "grader"]
    for row, details in read_details(sheet, subjects, faults):
        patient, camera = details.get("patient", ""), details.get("camera", "")
        found: dict[int, Subject] = {}
        alike = files[loosely(patient)] if patient else []
        for file in _of_patient(patient, alike, written):
            assert file.photograph
            eye, visit = stored[file.photograph]
            wanted = {"eye": eye, "visit": visit}
            fits = all(details.get(subject, text) == text for subject, text in wanted.items())
            if fits and slugify(camera, allow_unicode=True) in ("", file.camera):
                found.setdefault(file.photograph, Subject(file.photograph, file.name, eye))
        with faults.at(row.place):
            _check_one_visit(sheet, details, {stored[pk].visit for pk in found})
        if not found:
            report.add(f"{row.place}: patient {patient}", Outcome.NO_PHOTOGRAPH)
        yield row, details, list(found.values())


def _of_patient(patient: str, alike: list[File], written: set[str]) -> list[File]:
    """7 is the stored 007, unless it could be another patient or the sheet also has an 007."""
    spellings = {file.patient for file in alike}
    if len(spellings) == 1 and not spellings & written and not patient.startswith("0"):
        return alike
    return [file for file in alike if file.patient == patient]


def _check_one_visit(sheet: Sheet, details: dict[str, str], visits: set[str]) -> None:
    if visits and "eye" not in details and not any(column.eye for column in sheet.columns):
        raise Refusal("it does not say which eye was graded.")
    if len(visits) > 1:
        raise Refusal(
            f"patient {details['patient']} was photographed at {len(visits)} visits. "
            "Say which was graded, in a column “visit”."
        )


def _eyes_filled(sheet: Sheet, row: Row) -> set[str]:
    return {column.eye for column in sheet.columns if column.eye and row.cells[column.index]}
