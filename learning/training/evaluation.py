"""How a model does on held-out patients."""

from collections.abc import Iterator, Mapping

import numpy as np
from django.utils import timezone

from annotation.blinding.amending import AMENDABLE, count_by_state, undisclosed_to_a_manager
from annotation.models import Camera, Photograph, Split
from annotation.protocols.schema import REFERABLE
from learning.models import ModelVersion
from learning.rounds.lifecycle import plan_of
from learning.training.dataset import FINDING, Labels, disclosed_labels, usable
from learning.training.outputs import grade_of, outputs_of
from learning.training.provenance import without_patient_id
from learning.versions.schemas import (
    Evaluation,
    LabelSources,
    OutputFigures,
    SplitFigures,
    TrainingCounts,
)
from methods.learners.borrowing import LabelSource
from methods.learners.examples import Output, count_positives
from methods.learners.interface import Fit, Model, grades
from methods.stats.agreement import by_patient, quadratic_kappa, tally
from methods.stats.estimates import FEW_PATIENTS, Estimate, auroc, rate

OWN_LABELS = LabelSources(used=LabelSource.OWN, lenders={}, validation_auroc={})


def evaluate(
    camera: Camera,
    model: Model,
    thresholds: Mapping[str, float],
    labels: Labels,
    sources: LabelSources = OWN_LABELS,
    out_of_fold: Estimate | None = None,
) -> Evaluation:
    """Evaluate a model that takes the labels' scaled vectors."""
    training = labels.of(Split.TRAIN)
    referable = training.knowing(REFERABLE).truth[REFERABLE]
    return Evaluation(
        train=TrainingCounts(photographs=len(referable), referable=int(referable.sum())),
        definitions=_definitions(camera),
        without_patient_id=without_patient_id(camera.project, imported_by=timezone.now()).count(),
        validation=_split_figures(camera, Split.VALIDATION, model, thresholds, labels),
        test=_split_figures(camera, Split.TEST, model, thresholds, labels),
        positives=count_positives(outputs_of(camera.project.protocol), training.truth),
        sources=sources,
        out_of_fold_auroc=out_of_fold,
    )


def out_of_fold_auroc(fit: Fit, training: Labels) -> Estimate | None:
    """For `referable`, on the training labels that were drawn at random. Picked ones are harder."""
    truth, scores = training.truth[REFERABLE], fit.out_of_fold[REFERABLE]
    rows = training.representative & ~np.isnan(truth + scores)
    return auroc(truth[rows], scores[rows], training.groups[rows])


def _split_figures(
    camera: Camera, split: Split, model: Model, thresholds: Mapping[str, float], labels: Labels
) -> SplitFigures:
    protocol, rows = camera.project.protocol, labels.of(split)
    scores = model.probabilities(rows.vectors)
    # Thresholds were set on validation, so only test can say how well they do.
    measured = thresholds if split == Split.TEST else {}
    outputs = {
        output.name: _figures(rows, output.name, scores[output.name], measured.get(output.name))
        for output in outputs_of(protocol)
        if output.name in scores
    }
    referable = outputs.pop(REFERABLE)
    positive, negative = rows.patients(REFERABLE)
    photographs = camera.photographs.filter(patient__split=split)
    states = count_by_state(photographs, undisclosed_to_a_manager(camera.project))
    labelled = disclosed_labels(camera).filter(patient__split=split)
    return SplitFigures(
        photographs=referable.photographs,
        patients=referable.patients,
        auroc=referable.auroc,
        sensitivity=referable.sensitivity,
        specificity=referable.specificity,
        referable_patients=positive,
        referable_patients_short=max(0, FEW_PATIENTS - positive),
        other_patients_short=max(0, FEW_PATIENTS - negative),
        being_read=states[Photograph.State.QUEUED] + states[AMENDABLE],
        out_of_turn=labelled.filter(drawn=False).count(),
        unknown=labelled.filter(drawn=True, **{FINDING: "unknown"}).count(),
        targets={name: outputs[name] for name in thresholds if name != REFERABLE},
        answers={name: each for name, each in outputs.items() if name not in thresholds},
        grades={
            question.name: _kappa(rows, grade_of(question), scores) for question in protocol.scales
        },
    )


def _figures(rows: Labels, name: str, scores: np.ndarray, threshold: float | None) -> OutputFigures:
    known = ~np.isnan(rows.truth[name])
    truth, groups, scores = rows.truth[name][known] == 1, rows.groups[known], scores[known]
    sensitivity = specificity = None
    if threshold is not None:
        sensitivity = rate(scores[truth] >= threshold, groups[truth])
        specificity = rate(scores[~truth] < threshold, groups[~truth])
    positive, negative = rows.patients(name)
    return OutputFigures(
        photographs=len(truth),
        patients=positive + negative,
        positive_patients=positive,
        auroc=auroc(truth, scores, groups),
        sensitivity=sensitivity,
        specificity=specificity,
    )


def _kappa(rows: Labels, grade: Output, scores: Mapping[str, np.ndarray]) -> Estimate | None:
    """Quadratic κ between the model's grade and the consensus."""
    known = ~np.isnan(rows.truth[grade.name])
    if grade.steps[0] not in scores or not known.any():
        return None
    given = grades(scores, grade.steps)[known]
    confusion = tally(rows.truth[grade.name][known], given, len(grade.steps) + 1)
    return by_patient(quadratic_kappa, confusion, rows.groups[known])


def _definitions(camera: Camera) -> list[list[str]]:
    """Each set of questions that `referable` rests on among the labels. Sheets leave some out."""
    target = next(each for each in camera.project.protocol.targets if each.name == REFERABLE)
    coverings = usable(camera).values_list("consensus__covers", flat=True).distinct()
    distinct = {tuple(name for name in target.yes_if if name in covers) for covers in coverings}
    return sorted(map(list, distinct))


def caveats(version: ModelVersion, split: Split) -> Iterator[str]:
    """What a reader must know of one split's figures."""
    figures = version.evaluation.held_out[split]
    # The round's own draw moves the random order on, past labels that were graded ahead of it.
    later = usable(version.camera).filter(patient__split=split).count() - figures.photographs
    referable = version.camera.project.protocol.reword("referable")
    short = {referable: figures.referable_patients_short, "other": figures.other_patients_short}
    wanted = [f"{count} more {kind}" for kind, count in short.items() if count]
    if wanted and later > 0:
        yield f"Too few to rely on. A new model would count {later:,} more that are now graded."
    elif split == Split.VALIDATION and wanted and _follows_gate(version.camera):
        if figures.photographs:
            yield "Too few to rely on."
        yield "Rounds draw none, since the thresholds come from the training patients."
    elif wanted:
        yield f"Too few to rely on: it needs at least {' and '.join(wanted)} patients."
    reasons = {
        "still being read": figures.being_read,
        "ungradable or incompletely answered": figures.unknown,
        "graded ahead of the random order": figures.out_of_turn,
    }
    if left_out := [f"{count:,} {why}" for why, count in reasons.items() if count]:
        yield f"Photographs not counted: {', '.join(left_out)}."


def _follows_gate(camera: Camera) -> bool:
    return plan_of(camera.project).fixed_goal is None


def mixed_definitions(evaluation: Evaluation) -> str:
    if len(evaluation.definitions) < 2:
        return ""
    each = "; ".join(", ".join(names) for names in evaluation.definitions)
    return f"The labels mix definitions of referable, which rest on different questions: {each}."


def summary(version: ModelVersion) -> Iterator[str]:
    """The version's evaluation as lines of text."""
    protocol = version.camera.project.protocol
    unidentified = version.evaluation.without_patient_id
    patients = "presumed patients" if unidentified else "patients"
    for split, figures in version.evaluation.held_out.items():
        yield (
            f"{split.label}: {figures.photographs:,} photographs of {figures.patients:,} "
            f"{patients}, {figures.referable_patients:,} of them {protocol.reword('referable')}."
        )
        estimates = {
            "AUROC": figures.auroc,
            "Sensitivity": figures.sensitivity,
            "Specificity": figures.specificity,
            **{f"AUROC for {name}": each.auroc for name, each in figures.targets.items()},
            **{f"Quadratic κ for {name}": kappa for name, kappa in figures.grades.items()},
        }
        for name, each in estimates.items():
            if each:
                interval = f"95% interval {each.low:.3f}–{each.high:.3f}, n = {each.n}"
                yield f"  {name} {each.value:.3f} ({interval})"
        yield from (f"  {caveat}" for caveat in caveats(version, split))
    if unidentified:
        yield (
            f"{unidentified:,} of the project's photographs have no patient id. Each is presumed "
            "to be a patient of its own, so one person may be in training and in test at once."
        )
    if mixed := mixed_definitions(version.evaluation):
        yield protocol.reword(mixed)
