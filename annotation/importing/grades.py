"""Importing existing grades. The whole sheet is checked first, then stored in short steps."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from uuid import UUID

from annotation import audit
from annotation.blinding.disclosure import Disclosure
from annotation.errors import Refusal
from annotation.grading.consensus import locked
from annotation.grading.imported import (
    ImportedLabel,
    LabelOutcome,
    deciding,
    in_conflict,
    record_all_labels,
)
from annotation.importing.history import record_of, recording_passes
from annotation.importing.report import NEW, ImportReport, ImportResult, Outcome, Progress
from annotation.importing.runs import Run, begin
from annotation.importing.sheets.answers import AnswerReader
from annotation.importing.sheets.columns import UNREAD_GRADE, Sheet
from annotation.importing.sheets.graded_rows import GradedRow, graded_rows
from annotation.lesions.coco_import import CocoSheet
from annotation.lesions.placing import frames_for, placed
from annotation.models import Import, ImportRecord, Photograph, Project, User
from annotation.photographs.copies import remember_labels
from annotation.photographs.storing import LONGEST_FOLDER
from imaging.details.columns import ATTRIBUTE
from imaging.details.faults import Faults
from imaging.details.matching import File

ACTION = "grades.imported"
CHUNK = 500
"""How many photographs one transaction stores. A grader's submit waits for one at most."""

_RESULTS = {
    LabelOutcome.STORED: (Outcome.ADDED, ""),
    LabelOutcome.UNCHANGED: (Outcome.UNCHANGED, ""),
    LabelOutcome.CONFLICT: (Outcome.CONFLICT, "has conflicting grades, for adjudication"),
    LabelOutcome.SHAPES_IN_HISTORY: (
        Outcome.KEPT,
        "keeps the label that it was given here, so these shapes are only among its grades",
    ),
    LabelOutcome.GRADED_AS_EYE: (
        Outcome.KEPT,
        "keeps the label that its eye was given here, so this row is only among its grades",
    ),
    LabelOutcome.BEING_READ: (
        Outcome.KEPT,
        "is being graded here, so its row is not stored",
    ),
}


@dataclass
class SheetGrades:
    """What the sheet says of one photograph, under all the names that it gives it."""

    names: dict[str, None] = field(default_factory=dict)
    labels: list[ImportedLabel] = field(default_factory=list)
    by_copy: dict[int, list[ImportedLabel]] = field(default_factory=dict)
    """The same labels, by the `FileName` that their row meant."""

    @property
    def name(self) -> str:
        return " = ".join(self.names)

    def add(self, name: str, copy: int, labels: list[ImportedLabel]) -> None:
        self.names[name] = None
        self.labels += labels
        self.by_copy.setdefault(copy, []).extend(labels)


def import_grades(
    *,
    actor: User | None,
    project: Project,
    sheet: Sheet,
    progress: Progress,
    resumed_from: datetime | None = None,
    key: UUID | None = None,
) -> ImportReport:
    report, run = ImportReport(), begin(project, ACTION, resumed_from)
    graded = _read(project, sheet, report)
    unused, report.results = report.results, []
    ids, record = list(graded), None
    for start in range(0, len(ids), CHUNK):
        chunk = {pk: graded[pk] for pk in ids[start : start + CHUNK]}
        if sheet.options.dry_run:
            _preview(project, chunk, report)
        else:
            progress(start, len(ids))
            record = record or record_of(project, actor, Import.Kind.GRADES, key)
            _store(actor, project, chunk, report, run, record)
    report.results += unused
    return report


def import_grade_of(
    file: File,
    *,
    actor: User | None,
    project: Project,
    photograph: Photograph,
    label: ImportedLabel,
    stored: ImportResult,
    record: ImportRecord,
) -> ImportResult:
    """Add the grade that came with a file, and say what became of the two together."""
    names = photograph.file_names.filter(name=file.name, folder=file.folder[-LONGEST_FOLDER:])
    by_copy = {pk: [label] for pk in names.values_list("pk", flat=True)}
    report, grades = ImportReport(), SheetGrades({file.name: None}, [label], by_copy)
    _store(actor, project, {photograph.pk: grades}, report, begin(project, ACTION, None), record)
    [graded] = report.results
    if graded.message:
        message = ". It ".join(filter(None, [stored.message, graded.message]))
        outcome = stored.outcome if stored.outcome in NEW else graded.outcome
        return replace(stored, outcome=outcome, message=message)
    is_news = (stored.outcome, graded.outcome) == (Outcome.UNCHANGED, Outcome.ADDED)
    return replace(stored, outcome=Outcome.UPDATED) if is_news else stored


def _preview(project: Project, chunk: dict[int, SheetGrades], report: ImportReport) -> None:
    """Report what the import would add.

    The stored grades play no part, or a dry run could be used to find out what they are.
    """
    for each in chunk.values():
        if project.protocol.differences([label.answers for label in deciding(each.labels)]):
            report.add(each.name, *_RESULTS[LabelOutcome.CONFLICT])
        else:
            report.add(each.name, Outcome.READY)


def _store(
    actor: User | None,
    project: Project,
    chunk: dict[int, SheetGrades],
    report: ImportReport,
    run: Run,
    record: ImportRecord,
) -> None:
    with locked(project.pk), recording_passes(record, chunk):
        if actor:
            # They have the sheet, and the report says whether what is stored agrees with it.
            Disclosure.to(actor, project).reveal(chunk)
        outcomes = record_all_labels(project, {pk: each.labels for pk, each in chunk.items()})
        unwritten = (LabelOutcome.UNCHANGED, LabelOutcome.BEING_READ)
        stored = [pk for pk in chunk if outcomes[pk] not in unwritten]
        audit.record_each(actor, ACTION, project, stored)
        remember_labels(
            {
                copy: [(label.answers, label.grader) for label in labels]
                for pk, each in chunk.items()
                if outcomes[pk] != LabelOutcome.BEING_READ
                for copy, labels in each.by_copy.items()
            }
        )
        earlier = [pk for pk in chunk if pk in run.done and outcomes[pk] == LabelOutcome.UNCHANGED]
        outcomes |= dict.fromkeys(earlier, LabelOutcome.STORED)
        outcomes |= dict.fromkeys(in_conflict(earlier), LabelOutcome.CONFLICT)
    for pk, each in chunk.items():
        report.add(each.name, *_RESULTS[outcomes[pk]])


def _read(project: Project, sheet: Sheet, report: ImportReport) -> dict[int, SheetGrades]:
    if isinstance(sheet, CocoSheet):
        return _read_coco(project, sheet, report)
    sheet.refuse_repeats()
    frames = frames_for(project, [column.subject for column in sheet.columns])
    reader, faults = AnswerReader(sheet), Faults()
    if not reader.columns:
        questions = sheet.protocol.question_names
        raise sheet.lacks(f"answers to {', '.join(questions)}", "QUESTION")
    graded: dict[int, SheetGrades] = defaultdict(SheetGrades)
    # Most rows give the same answers as an earlier one, and need not be understood again.
    telling = [*reader.columns, *sheet.about("covers")]
    understood: dict[tuple[str, ...], dict[str, list[ImportedLabel]]] = {}
    for row in graded_rows(project, sheet, faults, report):
        with faults.at(row.row.place):
            cells = (row.grader, *[row.row.cells[column.index] for column in telling])
            if cells not in understood:
                understood[cells] = {eye: list(_labels(reader, row, eye)) for eye in row.eyes}
            labels = understood[cells]
            for photograph in row.photographs:
                if theirs := labels[photograph.eye]:
                    if frame := frames.get(photograph.pk):
                        theirs = [
                            each._replace(answers=placed(sheet.protocol, each.answers, frame))
                            for each in theirs
                        ]
                    graded[photograph.pk].add(photograph.name, row.copies[photograph.pk], theirs)
            if row.photographs and not any(labels[each.eye] for each in row.photographs):
                report.add(f"{row.row.place}: {row.photographs[0].name}", Outcome.NO_ANSWERS)
    faults.refuse_if_any()
    if not graded:
        raise Refusal("No row of the sheet has both a photograph and an answer.")
    report.notes += _notes(sheet, reader)
    return graded


def _read_coco(project: Project, sheet: CocoSheet, report: ImportReport) -> dict[int, SheetGrades]:
    graded: dict[int, SheetGrades] = defaultdict(SheetGrades)
    for row, label in sheet.labels(project, report):
        [(pk, name, _)] = row.photographs
        graded[pk].add(name, row.copies[pk], [label])
    return graded


def _labels(reader: AnswerReader, row: GradedRow, eye: str) -> Iterator[ImportedLabel]:
    columns = [column for column in reader.columns if column.eye in ("", eye)]
    for grader in dict.fromkeys(column.grader for column in columns):
        theirs = [column for column in columns if column.grader == grader]
        if answers := reader.answers(row.row, theirs):
            yield ImportedLabel(
                answers, reader.covered(row.row, theirs, answers), grader or row.grader
            )


def _notes(sheet: Sheet, reader: AnswerReader) -> Iterator[str]:
    protocol = sheet.protocol
    if absent := [name for name in protocol.question_names if name not in reader.covers]:
        yield (
            f"The sheet leaves out these questions: {', '.join(absent)}. "
            f"The targets of its labels rest on {', '.join(reader.covers)} alone."
        )
    for question in protocol.questions:
        ticks = {column.tick for column in sheet.about(question.name) if column.tick}
        if ticks and (unticked := [value for value in question.values if value not in ticks]):
            yield f"No column stands for these {question.name}, so they count as absent: " + (
                f"{', '.join(unticked)}."
            )
    if unread := sheet.about(ATTRIBUTE, UNREAD_GRADE):
        yield f"Columns not read: {', '.join(column.heading for column in unread)}."
