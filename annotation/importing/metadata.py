"""What a sheet, a pattern and DICOM tags say about each file, checked before it is stored."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from django.utils.text import slugify

from annotation.errors import Refusal
from annotation.importing.class_folders import FileGrade, as_sheet, grade_in
from annotation.importing.matching import File
from annotation.importing.options import Options
from annotation.importing.patterns import Pattern
from annotation.importing.report import ImportReport, ImportResult, Outcome, counted
from annotation.importing.sheets.answers import AnswerReader
from annotation.importing.sheets.attributes import read_attributes
from annotation.importing.sheets.cells import WORDS, DetailReader
from annotation.importing.sheets.columns import UNREAD_GRADE, Sheet
from annotation.importing.sheets.entries import DETAILS, list_entries
from annotation.importing.sheets.faults import Faults
from annotation.importing.sheets.legend import UnreadNames, legends
from annotation.models import Project, Split
from annotation.photographs.patient_ids import patient_key, same_id
from annotation.photographs.storing import Details
from annotation.projects.cohorts import unsaved_cohort
from annotation.protocols.schema import Protocol
from imaging.tags import NO_DEMOGRAPHICS, Demographics, Tags

LOOKUP = 500
_Texts = dict[File, dict[str, str]]
"""For each file that fits the pattern, the text of each part."""


@dataclass
class FileDescription:
    place: str
    """The first row or name that spoke of the file."""
    known: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    listed: bool = True
    """Whether the sheet or the pattern covers it."""
    demographics: Demographics = NO_DEMOGRAPHICS
    grade: FileGrade | None = None
    unread: str = ""
    """Why the code for an eye or a split in its name cannot be read."""

    @property
    def patient_key(self) -> str:
        return patient_key(self.known.get("patient", ""))

    def learn(self, details: Mapping[str, str], origin: str) -> None:
        for subject, text in details.items():
            earlier = self.known.setdefault(subject, text)
            if not _alike(subject, earlier, text):
                raise Refusal(f"the {subject} is “{earlier}”, but {origin} says “{text}”.")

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
    project: Project | None,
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
    faults = Faults()
    described = _from_sheet(sheet, files, faults, report) if sheet else {}
    if options.pattern:
        pattern = Pattern(options, project.protocol if project and with_grades else None)
        texts = _read_names(pattern, files, faults)
        _add_from_names(described, texts, options, faults)
        if project:
            _add_grades(described, texts, project.protocol, options, faults, report)
    described |= {
        file: FileDescription(file.name, listed=False) for file in tags if file not in described
    }
    for file, description in described.items():
        with faults.at(description.place):
            if options.camera:
                description.learn({"camera": options.camera}, "the import (--camera)")
            if file in tags:
                override = options.override_tags
                description.known = with_tags(description.known, tags[file], override=override)
                description.demographics = demographics_of(description.known, tags[file])
    if project:  # Screening with a bundle has none.
        _settle_cohorts(project, list(described.values()), options, faults)
        _settle_splits(project, list(described.values()), faults)
    try:
        faults.refuse_if_any()
    except Refusal as refusal:
        raise UnreadNames(str(refusal), report.legends) from None
    return described


def _alike(subject: str, first: str, second: str) -> bool:
    if subject in ("camera", "cohort"):
        return slugify(first, allow_unicode=True) == slugify(second, allow_unicode=True)
    return first == second or (subject == "patient" and same_id(first, second))


def _from_sheet(
    sheet: Sheet, files: Sequence[File], faults: Faults, report: ImportReport
) -> dict[File, FileDescription]:
    sheet.refuse_repeats()
    attributes = read_attributes(sheet, faults, report)
    described: dict[File, FileDescription] = {}
    for entry in list_entries(sheet, files, DETAILS, faults, report):
        row = entry.row
        for file in entry.files:
            description = described.setdefault(file, FileDescription(row.place))
            with faults.at(description.place):
                description.learn(entry.details, f"{row.place.lower()}, about the same file,")
            description.attributes = attributes[row] | description.attributes

    if grades := sheet.about(*sheet.protocol.question_names, UNREAD_GRADE):
        report.notes.append(
            f"The sheet also has grades ({', '.join(column.heading for column in grades)}). "
            "They are not stored here: import_grades, or “Grades” on the import page, takes them."
        )
    return described


def _read_names(pattern: Pattern, files: Sequence[File], faults: Faults) -> _Texts:
    texts = {}
    for file in files:
        with faults.at(file.name):
            if found := pattern.read(f"{file.folder}/{file.name}"):
                texts[file] = found
    faults.refuse_if_any()
    if not texts:
        raise Refusal(f"The pattern fits none of the names, which are like “{files[0].name}”.")
    return texts


def _add_from_names(
    described: dict[File, FileDescription], texts: _Texts, options: Options, faults: Faults
) -> None:
    reader = DetailReader(options, [found.get("visit", "") for found in texts.values()])
    for file, found in texts.items():
        description = described.setdefault(file, FileDescription(file.name))
        for subject in (each for each in found if each in DETAILS):
            try:
                text = reader.read(subject, found[subject])
            except Refusal as refusal:
                # One stray name, such as notes_final.jpg, must not stop the others.
                if subject not in WORDS:
                    faults.add(description.place, str(refusal))
                elif subject not in description.known:
                    description.unread = f"does not fit the pattern: {refusal}".removesuffix(".")
            else:
                with faults.at(description.place):
                    description.learn({subject: text} if text else {}, "the file's name")


def _add_grades(
    described: dict[File, FileDescription],
    texts: _Texts,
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


_READER = DetailReader(Options())


def with_tags(given: Mapping[str, str], tags: Tags, *, override: bool) -> dict[str, str]:
    """Tags fill in what is not given. Where the two contradict each other, neither is believed."""
    known = {subject: text for subject, text in given.items() if text}
    for subject, written in tags.details.items():
        if not (tagged := _READER.read(subject, written)):
            continue
        told = known.setdefault(subject, tagged)
        if subject == "patient" and same_id(told, tagged):
            known[subject] = tagged  # It has the zeros that a spreadsheet drops.
        elif told != tagged and not (override or _is_own_name(subject, told)):
            raise Refusal(
                f"the {subject} is “{told}”, but the file's DICOM tags say “{tagged}”. "
                "Put that right, or let what you give override the tags (--override-tags)."
            )
    return known


def demographics_of(known: Mapping[str, str], tags: Tags) -> Demographics:
    """The birth date and issuer in the tags, unless another id was given in their place."""
    is_tagged = same_id(known.get("patient", ""), tags.details.get("patient", ""))
    return tags.demographics if is_tagged else NO_DEMOGRAPHICS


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


def _is_own_name(subject: str, text: str) -> bool:
    """Whether a camera or visit is the user's own name for it, which no tag contradicts."""
    is_date = re.fullmatch(r"\d{4}-\d\d-\d\d", text)
    return subject == "camera" or (subject == "visit" and not is_date)
