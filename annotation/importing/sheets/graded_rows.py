"""Which photographs a row of grades is about: one file's, or all those of an eye."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.text import slugify

from annotation.errors import Refusal
from annotation.importing.report import ImportReport, Outcome
from annotation.importing.sheets.columns import Sheet
from annotation.importing.sheets.entries import list_entries, stored_files
from annotation.models import Eye, FileName, Patient, Project
from annotation.photographs.blocklist import Blocklist
from annotation.photographs.patient_ids import patient_key
from annotation.photographs.patients import contradiction, namesakes_described
from imaging.details.entries import read_details
from imaging.details.faults import Faults
from imaging.details.matching import File
from imaging.details.tables import Row


class RowPhotograph(NamedTuple):
    pk: int
    name: str
    eye: str
    """Whose columns apply, in a sheet that has a column for each eye."""


class Stored(NamedTuple):
    """What is known of a picture under one of its names."""

    copy: int
    patient: Patient
    visit: str
    eye: str


_Stored = dict[tuple[int | None, str, str], Stored]
"""By photograph, name and folder."""


@dataclass(frozen=True)
class GradedRow:
    row: Row
    grader: str
    photographs: list[RowPhotograph]
    eyes: list[str]
    copies: dict[int, int]
    """For each photograph, the `FileName` by which the row found it."""


def graded_rows(
    project: Project, sheet: Sheet, faults: Faults, report: ImportReport
) -> Iterator[GradedRow]:
    """Every row, also those with no photograph: their answers must be sound too."""
    eyes = Eye.values if any(column.eye for column in sheet.columns) else [""]
    stored = _stored(project)
    by_eye = "patient" in sheet.single and ("eye" in sheet.single or eyes != [""])
    find = _by_eye if by_eye and "file" not in sheet.single else _by_file
    blocklist = Blocklist(project)
    for row, details, photographs, copies in find(project, sheet, stored, faults, report):
        if photographs and find is _by_eye:
            # The id alone found them, and it may have been meant for an erased namesake.
            with faults.at(row.place):
                blocklist.refuse(identifier=details["patient"], fingerprint="")
        if eyes == [""]:
            photographs = [each._replace(eye="") for each in photographs]
        elif unknown := [each.name for each in photographs if not each.eye]:
            faults.add(row.place, f"the eye of {unknown[0]} is not known. {_ADD_EYES}")
            photographs = []
        yield GradedRow(row, details.get("grader", ""), photographs, eyes, copies)


_ADD_EYES = "Import the photographs' details first."
_Found = Iterator[tuple[Row, dict[str, str], list[RowPhotograph], dict[int, int]]]


def _stored(project: Project) -> _Stored:
    patients = project.patients.in_bulk()
    rows = FileName.objects.filter(camera__project=project).values_list(
        *("pk", "photograph", "name", "folder", "patient", "visit", "eye"),
        *("photograph__patient", "photograph__visit", "photograph__eye"),
    )
    stored: _Stored = {}
    for pk, photograph, name, folder, patient, visit, eye, owner, *described in rows.iterator():
        if patient and patients[patient].person != patients[owner].person:
            found = Stored(pk, patients[patient], visit, eye)
        else:
            found = Stored(pk, patients[owner], *described)
        stored[photograph, name, folder] = found
    return stored


def _by_file(
    project: Project, sheet: Sheet, stored: _Stored, faults: Faults, report: ImportReport
) -> _Found:
    files = stored_files(project, sheet.options.camera)
    filled = {row: _eyes_filled(sheet, row) for row in sheet.rows}
    # Where no row grades both eyes, the column that a row fills in shows which its file is of.
    telling = all(len(eyes) <= 1 for eyes in filled.values())
    subjects = ["patient", "camera", "grader"]
    # A column that nothing can be compared with need not be understood.
    if any(filled.values()) or any(each.eye for each in stored.values()):
        subjects.append("eye")
    if any(each.visit for each in stored.values()):
        subjects.append("visit")
    for entry in list_entries(sheet, files, subjects, faults, report):
        photographs, copies = [], {}
        if entry.files:
            with faults.at(entry.row.place):
                file, known = _agreeing(entry.files, entry.details, stored)
                assert file.photograph
                eye = entry.details.get("eye") or known.eye
                if telling:
                    eye = eye or next(iter(filled[entry.row]), Eye.RIGHT.value)
                photographs.append(RowPhotograph(file.photograph, file.name, eye))
                copies[file.photograph] = known.copy
        yield entry.row, entry.details, photographs, copies


def _agreeing(files: list[File], details: dict[str, str], stored: _Stored) -> tuple[File, Stored]:
    """The first of a picture's names whose patient, visit and eye the row does not contradict."""
    given = details.get("patient", ""), details.get("visit", ""), details.get("eye", "")
    causes = []
    for file in files:
        known = stored[file.photograph, file.name, file.folder]
        cause = contradiction(stored=(known.patient, known.visit, known.eye), given=given)
        if not cause:
            return file, known
        causes.append(cause)
    raise Refusal(
        f"{causes[0]} (“{files[0].name}”). Correct the row, or what is stored (import_details "
        "--replace). If the column means something else, ignore it (--column)."
    )


def _by_eye(
    project: Project, sheet: Sheet, stored: _Stored, faults: Faults, report: ImportReport
) -> _Found:
    by_key: dict[str, list[tuple[File, Stored]]] = defaultdict(list)
    for file in stored_files(project, sheet.options.camera):
        known = stored[file.photograph, file.name, file.folder]
        if known.patient.key and file.within(sheet.options.folder):
            patient = known.patient
            for key in {patient.key, patient_key(patient.numbered_id)}:
                by_key[key].append((file, known))
    subjects = ["patient", "visit", "eye", "camera", "grader"]
    for row, details in read_details(sheet, subjects, faults):
        identifier, camera = details.get("patient", ""), details.get("camera", "")
        found: dict[int, tuple[RowPhotograph, Stored]] = {}
        theirs = by_key.get(patient_key(identifier), [])
        for file, known in theirs:
            assert file.photograph
            wanted = {"eye": known.eye, "visit": known.visit}
            fits = all(details.get(subject, text) == text for subject, text in wanted.items())
            if fits and slugify(camera, allow_unicode=True) in ("", file.camera):
                subject = RowPhotograph(file.photograph, file.name, known.eye)
                found.setdefault(file.photograph, (subject, known))
        with faults.at(row.place):
            _check_one_person(identifier, [known.patient for _, known in theirs])
            _check_one_visit(sheet, details, {known.visit for _, known in found.values()})
        if not found:
            report.add(f"{row.place}: patient {identifier}", Outcome.NO_PHOTOGRAPH)
        copies = {pk: known.copy for pk, (_, known) in found.items()}
        yield row, details, [subject for subject, _ in found.values()], copies


def _check_one_person(identifier: str, patients: list[Patient]) -> None:
    if len({patient.person for patient in patients}) > 1:
        raise Refusal(f"the patient id {identifier} {namesakes_described(patients)}.")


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
