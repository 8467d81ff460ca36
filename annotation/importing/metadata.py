"""What a sheet, a pattern and DICOM tags say about each file, checked before it is stored."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from annotation.errors import Refusal
from annotation.importing.class_folders import FileGrade, as_sheet, grade_in, graded_pattern
from annotation.importing.report import ImportReport, ImportResult, Outcome, counted
from annotation.importing.sheets.answers import AnswerReader
from annotation.importing.sheets.attributes import read_attributes
from annotation.importing.sheets.columns import UNREAD_GRADE, Sheet
from annotation.importing.sheets.entries import list_entries
from annotation.importing.sheets.legend import UnreadNames, legends
from annotation.models import Project, Split
from annotation.photographs.storing import Details
from annotation.projects.cohorts import unsaved_cohort
from annotation.protocols.schema import Protocol
from imaging.details.descriptions import Describer, Description, PartTexts
from imaging.details.entries import DETAILS
from imaging.details.faults import Faults
from imaging.details.matching import File
from imaging.details.options import Options
from imaging.details.patterns import Pattern
from imaging.tags import Demographics, Tags

LOOKUP = 500


@dataclass
class FileDescription(Description):
    attributes: dict[str, str] = field(default_factory=dict)
    grade: FileGrade | None = None

    def preview(self, file: File) -> ImportResult:
        answers = self.grade.texts if self.grade else {}
        return ImportResult(file.name, Outcome.READY, "", self.known, self.attributes, answers)

    def details(self, file: File) -> Details:
        return as_details(file, self.known, self.attributes, self.demographics)


def as_details(
    file: File, known: Mapping[str, str], attributes: dict[str, str], demographics: Demographics
) -> Details:
    split = known.get("split") or (Split.COHORT if known.get("cohort") else "")
    if (split == Split.COHORT) != bool(known.get("cohort")):
        raise Refusal(f"is listed under {split}, and needs either a split or a cohort's name")
    return Details(
        name=file.name,
        folder=file.folder,
        patient=known.get("patient", ""),
        visit=known.get("visit", ""),
        eye=known.get("eye", ""),
        field_name=known.get("field", ""),
        split=Split(split) if split else None,
        cohort=known.get("cohort", ""),
        attributes=attributes,
        demographics=demographics,
    )


def describe(
    project: Project,
    files: Sequence[File],
    sheet: Sheet | None,
    options: Options,
    report: ImportReport,
    tags: Mapping[File, Tags],
    *,
    with_grades: bool = False,
) -> dict[File, FileDescription]:
    """The details of each file that the sheet, the pattern or `tags` describe.

    `with_grades`, the pattern may name the project's questions too.
    """
    describer = Describer(options, FileDescription)
    described, faults = describer.described, describer.faults
    if sheet:
        _read_sheet(describer, sheet, files, report)
    if options.pattern:
        pattern = graded_pattern(options, project.protocol) if with_grades else Pattern(options)
        texts = describer.read_names(pattern, files)
        _add_grades(described, texts, project.protocol, options, faults, report)
    describer.read_tags(tags)
    _settle_cohorts(project, list(described.values()), options, faults)
    _settle_splits(project, list(described.values()), faults)
    try:
        faults.refuse_if_any()
    except Refusal as refusal:
        raise UnreadNames(str(refusal), report.legends) from None
    return described


def _read_sheet(
    describer: Describer[FileDescription], sheet: Sheet, files: Sequence[File], report: ImportReport
) -> None:
    sheet.refuse_repeats()
    attributes = read_attributes(sheet, describer.faults, report)
    entries = list_entries(sheet, files, DETAILS, describer.faults, report)
    describer.read_entries(entries)
    for entry in entries:
        for description in map(describer.described.__getitem__, entry.files):
            description.attributes = attributes[entry.row] | description.attributes

    if grades := sheet.about(*sheet.protocol.question_names, UNREAD_GRADE):
        report.notes.append(
            f"The sheet also has grades ({', '.join(column.heading for column in grades)}). "
            "They are not stored here: import_grades, or “Grades” on the import page, takes them."
        )


def _add_grades(
    described: dict[File, FileDescription],
    texts: PartTexts,
    protocol: Protocol,
    options: Options,
    faults: Faults,
    report: ImportReport,
) -> None:
    """Read the names as a sheet, for their grades and for the legend of every part."""
    sheet = as_sheet(list(texts.values()), protocol, options)
    report.legends = [replace(legend, in_names=True) for legend in legends(sheet)]
    reader = AnswerReader(sheet)
    for file, row in zip(texts, sheet.rows, strict=True) if reader.columns else ():
        with faults.at(file.name):
            described[file].grade = grade_in(row, reader)


def _settle_cohorts(
    project: Project, descriptions: list[FileDescription], options: Options, faults: Faults
) -> None:
    """A patient's cohort holds for all their files, also where only one row states it."""
    listed = [each for each in reversed(descriptions) if "cohort" in each.known]
    for name in {options.cohort, *(each.known["cohort"] for each in listed)} - {""}:
        unsaved_cohort(project, name)
    first = {each.patient_key: each for each in listed if each.patient_key}
    for each in descriptions:
        with faults.at(each.place):
            if options.cohort:
                each.learn({"cohort": options.cohort}, "the import (--cohort)")
            elif told := first.get(each.patient_key):
                each.learn({"cohort": told.known["cohort"]}, told.place.lower())
            if "cohort" in each.known and each.known.pop("split", Split.COHORT) != Split.COHORT:
                raise Refusal("it has both a split and a cohort. Ignore one (--column).")


def _settle_splits(project: Project, descriptions: list[FileDescription], faults: Faults) -> None:
    """A patient's split holds for all their files, also where only one row states it."""
    by_patient: dict[str, list[FileDescription]] = defaultdict(list)
    listed: dict[str, FileDescription] = {}
    for description in descriptions:
        if patient := description.patient_key:
            by_patient[patient].append(description)
            if "split" in description.known:
                listed.setdefault(patient, description)
    stored = _stored_splits(project, list(listed))
    for patient, first in listed.items():
        split = stored.get(patient, first.known["split"])
        origin = "the project" if patient in stored else first.place.lower()
        for description in by_patient[patient]:
            if description.known.setdefault("split", split) != split:
                faults.add(
                    description.place,
                    f"patient {description.known['patient']} is under "
                    f"{description.known['split']}, but {origin} has them under {split}. "
                    "A patient is on one side of the split.",
                )


def _stored_splits(project: Project, keys: list[str]) -> dict[str, str]:
    """A patient who was moved because of a shared picture no longer follows any sheet."""
    placed = project.patients.filter(photographs__isnull=False)
    return {
        patient.key: patient.split
        for start in range(0, len(keys), LOOKUP)
        for patient in placed.filter(key__in=keys[start : start + LOOKUP])
        if patient.moved_at is None
    }


def note_tags(report: ImportReport, tags: Mapping[File, Tags], options: Options) -> None:
    if marked := [file.name for file, each in tags.items() if each.burned_in]:
        report.notes.append(
            f"Text is burned into {counted(len(marked), 'photograph')}, such as {marked[0]}. "
            "All outside the retinal field is blanked, but text over the retina would show. "
            "Look at the masks on the Cameras page before grading begins."
        )
    cameras = sorted({each.details.get("camera", "") for each in tags.values()} - {""})
    if options.camera and len(cameras) > 1:
        report.notes.append(
            f"The tags name {len(cameras)} cameras ({', '.join(cameras)}), and all are taken as "
            f"{options.camera}. Name no camera to give each its own models."
        )
