"""Every figure of every target and grade, for images, eyes and patients."""

import numpy as np

from annotation.protocols.question_types.base import Question
from annotation.protocols.schema import Protocol
from learning.reports.samples import Sample, Trial
from learning.reports.schemas import (
    LEVELS,
    CalibrationBin,
    CallFigures,
    EvaluatedSet,
    GradeConfusion,
    GradeFigures,
    LevelFigures,
    MeanAveragePrecision,
    PointFigures,
    RankingCurves,
    TargetFigures,
)
from learning.training.outputs import grade_of
from methods.decisions.places import highest_in
from methods.decisions.recommendations import Point
from methods.learners.examples import URGENT
from methods.learners.interface import grades
from methods.stats.accuracy import Accuracy, accuracy, calibration, ppv_at
from methods.stats.agreement import by_patient, quadratic_kappa, tally
from methods.stats.calibration import calibration_line
from methods.stats.estimates import FEW_PATIENTS, plain_delong, proportion
from methods.stats.ranking import Ranking, curves, mean_average_precision, rankings


def add_figures(found: EvaluatedSet, sample: Sample, protocol: Protocol, prevalence: float) -> None:
    """Fill in the set's figures for every target and grade."""
    wanted = {target.name: target.label for target in protocol.targets}
    wanted |= {URGENT: "Urgent finding"} if protocol.urgent_if else {}
    multiple = {question.name for question in protocol.questions if question.independent_options}
    diseases = [target for target in protocol.targets if target.yes_if.keys() <= multiple]
    found.unlearned = [label for name, label in wanted.items() if not sample.knows(name)]
    found.targets = [
        TargetFigures(name=name, label=label, levels={})
        for name, label in wanted.items()
        if sample.knows(name)
    ]
    means = {}
    for level, key in LEVELS.items():
        trials = {each.name: sample.gradable(each.name, level).known() for each in found.targets}
        scored = [each.with_scores().scored for each in trials.values()]
        ranked = dict(zip(trials, rankings(scored), strict=True))
        units = len(sample.firsts[level])
        for each in found.targets:
            each.levels[key] = _figures(trials[each.name], ranked[each.name], units, prevalence)
        if rated := [ranking for disease in diseases if (ranking := ranked.get(disease.name))]:
            without = [disease.label for disease in diseases if not ranked.get(disease.name)]
            means[key] = MeanAveragePrecision(
                **vars(mean_average_precision(rated)), without=without
            )
    found.mean_average_precision = means or None
    found.ungradable_referred = {
        key: _calls(sample.ungradable_referred(level).known()) for level, key in LEVELS.items()
    }
    found.as_screened = {
        key: _calls(sample.as_screened(level).known()) for level, key in LEVELS.items()
    }
    found.grades = [
        _grade(sample, question)
        for question in protocol.scales
        if {*grade_of(question).steps} <= {*sample.probabilities}
    ]


def _figures(trial: Trial, ranking: Ranking | None, units: int, prevalence: float) -> LevelFigures:
    """`units` counts those that the trial leaves out too."""
    positive, negative = trial.scored.patients
    scored = trial.with_scores().scored
    bins = calibration(scored.labels, scored.scores, scored.groups)
    return LevelFigures(
        **trial.counts,
        left_out=units - len(trial.truth),
        more_positive_patients=max(FEW_PATIENTS - positive, 0),
        more_negative_patients=max(FEW_PATIENTS - negative, 0),
        points={point: _point(each, prevalence) for point, each in _calls(trial).points.items()},
        auroc=ranking.auroc if ranking else None,
        auprc=ranking.auprc if ranking else None,
        eer=ranking.eer if ranking else None,
        auroc_if_independent=plain_delong(scored.labels, scored.scores),
        curves=RankingCurves(**curves(scored)) if ranking else None,
        calibration=[CalibrationBin(probability=mean, positive=seen) for mean, seen in bins],
        calibration_line=calibration_line(trial.labels, trial.scores, trial.groups),
    )


def _calls(trial: Trial) -> CallFigures:
    points = {point: accuracy(trial.labels, trial.called[point], trial.groups) for point in Point}
    return CallFigures(**trial.counts, points=points)


def _point(found: Accuracy, prevalence: float) -> PointFigures:
    hit, spared = found.sensitivity, found.specificity
    return PointFigures(
        **vars(found),
        ppv_at_prevalence=ppv_at(prevalence, hit, spared) if hit and spared else None,
        sensitivity_if_independent=proportion(found.tp, hit.n) if hit else None,
        specificity_if_independent=proportion(found.tn, spared.n) if spared else None,
    )


def _grade(sample: Sample, question: Question) -> GradeFigures:
    """An eye's or a visit's grade is its worst, and is known only if all of its grades are."""
    output, levels = grade_of(question), {}
    given = grades(sample.probabilities, output.steps)
    truth = np.nan_to_num(sample.truth[output.name], nan=np.inf)
    for level, key in LEVELS.items():
        reference, model = (highest_in(sample.units[level], each) for each in (truth, given))
        known = np.isfinite(reference) & sample.finished(level)
        confusion = tally(reference[known], model[known], len(question.levels))
        kappa = by_patient(quadratic_kappa, confusion, sample.groups[sample.firsts[level]][known])
        levels[key] = GradeConfusion(confusion=confusion.tolist(), weighted_kappa=kappa)
    categories = [option.label for option in question.levels]
    return GradeFigures(
        name=question.name, label=question.text, categories=categories, levels=levels
    )
