"""A folder and its sheet as examples, read as an import would read them, and never stored."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from annotation.errors import Refusal
from annotation.importing.report import ImportReport, Outcome, counted
from annotation.importing.sheets.answers import AnswerReader
from annotation.importing.sheets.columns import Sheet
from annotation.importing.sheets.entries import list_entries
from annotation.importing.sources import Source, from_path
from annotation.photographs.patient_ids import patient_key
from annotation.protocols.schema import REFERABLE, Answers
from imaging.details.faults import Faults
from inference.encoders.recipe import Recipe
from learning.simulation.vectors import cached_vectors
from learning.training.outputs import truth_of
from methods.learners.examples import Examples
from methods.learners.patch_features import by_reference
from methods.selection.replay import FOLDS


@dataclass(frozen=True)
class FolderLabel:
    source: Source
    patient: str
    eye: str
    answers: Answers
    covers: list[str]


@dataclass(frozen=True, eq=False)
class FolderExamples(Examples):
    sources: np.ndarray
    """(n,) Each one's `Source`."""
    eyes: np.ndarray
    """(n,) As text, which is empty if the sheet does not say."""


def read_folder(
    path: Path, sheet: Sheet, recipes: Sequence[Recipe], cache: Path
) -> tuple[FolderExamples, list[str]]:
    """One unscaled example for each distinct picture, and notes on what was left out."""
    protocol, report = sheet.protocol, ImportReport()
    labels = list(_labels(from_path(path).sources, sheet, report))
    if not labels:
        raise Refusal("No row of the sheet has both a photograph and an answer.")
    # Checked before the embedding, which can take an hour, and again for what it leaves.
    _require_both_classes(sheet, labels, _groups(labels, []))
    vectors = cached_vectors(path, [label.source for label in labels], recipes, cache)

    # Copies of a picture have the same vector.
    copies = defaultdict(list)
    for row, vector in vectors.items():
        copies[hashlib.sha256(vector.data).digest()].append(row)
    agreeing = [
        rows
        for rows in copies.values()
        if not protocol.differences([labels[row].answers for row in rows])
    ]
    agreed = [rows[0] for rows in agreeing]
    kept = [labels[row] for row in agreed]
    groups = _groups(labels, list(copies.values()))[agreed]
    _require_both_classes(sheet, kept, groups)
    truth = truth_of(protocol, ((x.answers, protocol.findings(x.answers, x.covers)) for x in kept))
    embeddings = [vectors[row] for row in agreed]
    joined = by_reference(embeddings) if recipes[0].keeps_patches else np.stack(embeddings)
    sources = np.array([label.source for label in kept], object)
    eyes = np.array([label.eye for label in kept], str)
    examples = FolderExamples(joined, truth, groups, np.ones(len(kept), bool), sources, eyes)

    left_out = {
        "with no photograph": report.counts[Outcome.NO_PHOTOGRAPH],
        "with no answers": report.counts[Outcome.NO_ANSWERS],
        "whose file cannot be read": len(labels) - len(vectors),
        "for copies of a picture": sum(len(rows) - 1 for rows in agreeing),
        "for copies whose grades differ": len(vectors) - sum(map(len, agreeing)),
    }
    notes = [f"Left out {counted(n, 'row')} {why}." for why, n in left_out.items() if n]
    if nameless := sum(not label.patient for label in kept):
        notes.append(
            f"With no patient id, each of {counted(nameless, 'photograph')} counts as a patient. "
            "If some share a patient, the figures are too high."
        )
    return examples, notes


def _labels(sources: Sequence[Source], sheet: Sheet, report: ImportReport) -> Iterator[FolderLabel]:
    sheet.refuse_repeats()
    reader, faults = AnswerReader(sheet), Faults()
    if not reader.columns:
        raise sheet.lacks(f"answers to {', '.join(sheet.protocol.question_names)}", "QUESTION")
    if len({column.grader for column in reader.columns}) > 1:
        raise Refusal("The sheet has several graders' columns. Ignore all but the final grade's.")
    by_file = {source.file: source for source in sources}
    for entry in list_entries(sheet, list(by_file), ["patient", "eye"], faults, report):
        with faults.at(entry.row.place):
            # A sheet with a column for each eye fills in only that of the row's photograph.
            eyes = ("", entry.details["eye"]) if "eye" in entry.details else ("", "left", "right")
            columns = [column for column in reader.columns if column.eye in eyes]
            if not (answers := reader.answers(entry.row, columns)):
                report.add(entry.row.place, Outcome.NO_ANSWERS)
            elif entry.files:
                covers = reader.covered(entry.row, columns, answers)
                patient = patient_key(entry.details.get("patient", ""))
                eye = entry.details.get("eye", "")
                yield FolderLabel(by_file[entry.files[0]], patient, eye, answers, covers)
    faults.refuse_if_any()


def _groups(labels: Sequence[FolderLabel], copies: list[list[int]]) -> np.ndarray:
    """A number for each label, shared by a patient's, and by patients who share a picture."""
    first: dict[str | int, int] = {}
    links = [(row, first.setdefault(x.patient or row, row)) for row, x in enumerate(labels)]
    links += [(row, rows[0]) for rows in copies for row in rows]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(labels),) * 2)
    return connected_components(graph, directed=False)[1]


def _require_both_classes(sheet: Sheet, labels: Sequence[FolderLabel], groups: np.ndarray) -> None:
    patients = defaultdict(set)
    for label, group in zip(labels, groups, strict=True):
        patients[sheet.protocol.findings(label.answers, label.covers)[REFERABLE]].add(group)
    positive, negative = len(patients["yes"]), len(patients["no"] - patients["yes"])
    if min(positive, negative) < FOLDS:
        referable = sheet.protocol.reword("referable")
        raise Refusal(
            f"Each of the {FOLDS} folds needs a patient who is {referable} and one who is not. "
            f"There are {positive} and {negative}."
        )
