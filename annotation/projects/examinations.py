"""Importing clinical examinations. The whole sheet is checked first, then stored in short steps."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from annotation import audit
from annotation.blinding.disclosure import Disclosure
from annotation.errors import Refusal
from annotation.grading.consensus import locked
from annotation.importing.report import ImportReport, Outcome, Progress, counted
from annotation.importing.sheets.answers import AnswerReader
from annotation.importing.sheets.columns import Sheet
from annotation.importing.sheets.graded_rows import graded_rows
from annotation.models import Examination, Project, Split, User
from annotation.protocols.schema import Answers
from imaging.details.faults import Faults

CHUNK = 50


class ExaminedEye(NamedTuple):
    patient_id: int
    visit: str
    eye: str


@dataclass
class Findings:
    name: str
    place: str
    answers: Answers
    covers: list[str]
    photographs: set[int] = field(default_factory=set)


def import_examinations(
    *, actor: User | None, project: Project, sheet: Sheet, progress: Progress
) -> ImportReport:
    """A sheet is read as one of grades is, and each row is kept for the eye that it is about."""
    report = ImportReport()
    eyes = _read(project, sheet, report)
    unused, report.results = report.results, []
    listed = list(eyes.items())
    for start in range(0, len(listed), CHUNK):
        chunk = dict(listed[start : start + CHUNK])
        if sheet.options.dry_run:
            for findings in chunk.values():
                report.add(findings.name, Outcome.READY)
        else:
            progress(start, len(eyes))
            _store(actor, project, chunk, report, replace=sheet.options.replace)
    report.results += unused
    members = set(project.patients.filter(split=Split.COHORT).values_list("pk", flat=True))
    if outside := len({eye.patient_id for eye in eyes} - members):
        report.notes.append(
            f"Not in a cohort: {counted(outside, 'patient')}. No report uses their examinations."
        )
    return report


def _read(project: Project, sheet: Sheet, report: ImportReport) -> dict[ExaminedEye, Findings]:
    sheet.refuse_repeats()
    reader, faults = AnswerReader(sheet), Faults()
    if not reader.columns:
        raise sheet.lacks(f"answers to {', '.join(sheet.protocol.question_names)}", "QUESTION")
    rows = project.photographs.values_list("pk", "patient", "visit", "eye")
    eye_of = {pk: ExaminedEye(patient, visit, side) for pk, patient, visit, side in rows}
    pictures = Counter(eye_of.values())
    eyes: dict[ExaminedEye, Findings] = {}
    for graded in graded_rows(project, sheet, faults, report):
        row = graded.row
        with faults.at(row.place):
            columns = {e: [c for c in reader.columns if c.eye in ("", e)] for e in graded.eyes}
            said = {eye: reader.answers(row, theirs) for eye, theirs in columns.items()}
            answered = [each for each in graded.photographs if said[each.eye]]
            for pk, name, side in answered:
                eye, answers = eye_of[pk], said[side]
                if not eye.eye and pictures[eye] > 1:
                    raise Refusal(f"the eye of {name} is not known. Import its details first.")
                covers = reader.covered(row, columns[side], answers)
                first = eyes.setdefault(eye, Findings(name, row.place, answers, covers))
                if first.answers != answers:
                    raise Refusal(f"it differs from {first.place.lower()}, about the same eye.")
            if graded.photographs and not answered:
                report.add(f"{row.place}: {graded.photographs[0].name}", Outcome.NO_ANSWERS)
    faults.refuse_if_any()
    if not eyes:
        raise Refusal("No row of the sheet has both a photographed eye and an answer.")
    for pk, eye in eye_of.items():
        if eye in eyes:
            eyes[eye].photographs.add(pk)
    report.notes.append(
        f"Each result is one eye at one visit. The targets rest on {', '.join(reader.covers)}."
    )
    return eyes


def _store(
    actor: User | None,
    project: Project,
    eyes: dict[ExaminedEye, Findings],
    report: ImportReport,
    *,
    replace: bool,
) -> None:
    with locked(project.pk):
        if actor:
            # Whoever knows what the clinician found cannot grade that eye blind.
            seen = [pk for each in eyes.values() for pk in each.photographs]
            Disclosure.to(actor, project).reveal(seen)
        changed = 0
        for eye, each in eyes.items():
            stored = Examination.objects.filter(**eye._asdict()).first()
            if stored and (stored.answers, stored.covers) == (each.answers, each.covers):
                report.add(each.name, Outcome.UNCHANGED)
            elif stored and not replace:
                advice = "keeps its eye's stored examination. The sheet can replace it (--replace)"
                report.add(each.name, Outcome.KEPT, advice)
            else:
                examination = stored or Examination(**eye._asdict())
                examination.answers, examination.covers = each.answers, each.covers
                examination.targets = project.protocol.findings(each.answers, each.covers)
                examination.save()
                report.add(each.name, Outcome.UPDATED if stored else Outcome.ADDED)
                changed += 1
        if changed:
            audit.record(actor, "examinations.imported", project, count=changed)
