"""Readings until the gate answers, and how good its answers are, on simulated patients."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import replace

import numpy as np
from scipy import special

from benchmarks.cameras import CAMERAS, enter, parser_for, prepare, starter_without
from benchmarks.model_quality import train
from methods.decisions.gate import Verdict
from methods.decisions.places import first_rows, highest_in
from methods.learners.examples import REFERABLE
from methods.selection.replay import folds
from methods.selection.study import Clinic, Part, Study, spread
from methods.stats.estimates import auroc, proportion

FOLD_SEED = 100
POOR_SENSITIVITY = 0.88
POOR_MODELS = 10
RETRAINING_NOISE = 0.5
"""In logits: how far one poor model's scores are from the next one's."""


def main():
    parser = parser_for(__doc__)
    parser.set_defaults(seeds=[1000])
    parser.add_argument("--studies", type=int, default=400, help="from the first seed on")
    parser.add_argument("--prevalence", type=float, nargs="+", default=[0.08, 0.2])
    parser.add_argument("--cameras", nargs="+", choices=CAMERAS, default=CAMERAS)
    parser.add_argument("--grader-error", type=float, default=0.02)
    parser.add_argument("--pool", type=int, default=10_000, help="patients")
    options = parser.parse_args()
    enter(options.home)
    from learning.simulation.study import default_design

    design = default_design(patients=options.pool, grader_error=options.grader_error)
    for name in options.cameras:
        for prevalence in options.prevalence:
            clinic = clinic_of(name, options.home).at_prevalence(prevalence)
            poor, runs = poor_models(clinic), defaultdict(list)
            areas = true_auroc(clinic, 0), true_auroc(clinic, design.grader_error**2)
            for seed in range(options.seeds[0], options.seeds[0] + options.studies):
                for figure, value in figures(clinic, design, seed, poor, areas):
                    runs[figure].append(value)
            sensitivities = [each.accuracy(threshold)[0] for each, threshold in poor]
            print(f"{name} at {prevalence:.0%}. Poor models have {np.mean(sensitivities):.1%}.")
            for (arm, figure), values in sorted(runs.items(), key=lambda item: item[0][0]):
                print(f"  {arm}: {figure}: {summary(values)}", flush=True)


def clinic_of(name, home):
    """The default model's out-of-fold scores, which take minutes and so are kept."""
    if not (file := home / f"scores-of-{name}.npz").exists():
        outputs, cameras = prepare(home, "lesions")
        labels, starter = cameras[name], starter_without(name, home)
        scores, turned_away = np.zeros(len(labels)), np.zeros(len(labels), bool)
        for fold in folds(labels, FOLD_SEED):
            rows = np.isin(labels.ids, fold.test.ids)
            opinions = train(outputs, labels.where(~rows), starter).look(labels.vectors[rows])
            scores[rows], turned_away[rows] = (
                opinions.probabilities[REFERABLE],
                opinions.lacks != "",
            )
        truth, sides = labels.truth[REFERABLE], labels.places[:, 2]
        np.savez(file, scores, truth, labels.groups, sides, turned_away)
    with np.load(file) as arrays:
        return Clinic.of(*arrays.values())


def figures(clinic, design, seed, poor, areas):
    """Every arm has the same pool, graders and order of test patients."""
    with_goal = answerable(clinic, replace(design, held_out_goal=100), seed)
    before = deepcopy(with_goal)
    before.random[:] = True  # Thresholds then take picked labels at face value.
    after = answerable(clinic, design, seed)
    for arm, study in ("Before", before), ("Now", after):
        yield from (((arm, figure), value) for figure, value in false_passes(study, poor))
    arms = {
        "Before": before,
        "Goal of 100": with_goal,
        "Now": after,
        "Second read on doubt": answerable(
            clinic, replace(design, second_read_on_doubt=True), seed
        ),
    }
    for arm, study in arms.items():
        yield from (((arm, figure), value) for figure, value in answer(study, areas))
    for arm in "Before", "Now":
        while arms[arm].run_round():
            pass
        yield (arm, "Held-out readings when draws stop"), held_out(arms[arm])


def answerable(clinic, design, seed):
    study = Study(clinic, design, seed)
    while not study.can_be_judged and study.run_round():
        pass
    return study


def held_out(study):
    readings = study.readings()
    return readings[Part.VALIDATION] + readings[Part.TEST]


def answer(study, areas):
    passed = study.run_until_answer() == Verdict.PASS
    yield "Readings in all", study.readings().total()
    yield "Held-out readings", held_out(study)
    yield "Passes", passed
    if not (judgement := study.judgement):
        return
    sensitivity, specificity = study.clinic.accuracy(study.threshold())
    yield "True sensitivity", sensitivity
    yield "True specificity", specificity
    good = sensitivity >= judgement.criteria.sensitivity
    yield "Good models", (good := good and specificity >= judgement.criteria.specificity)
    if good:
        yield "Good models that pass", passed
    eyes = study.test_eyes()
    area = auroc(eyes.reference, eyes.scores, eyes.patients)
    for name, interval, truth in (
        ("sensitivity", judgement.sensitivity, sensitivity),
        ("specificity", judgement.specificity, specificity),
        ("AUROC", area, areas[0]),
        ("AUROC against the consensus", area, areas[1]),
    ):
        yield f"Coverage of {name}", interval.low <= truth <= interval.high


def false_passes(study, poor):
    """A manager who does not take no for an answer asks again after every round."""
    once, again, others = (deepcopy(study) for _ in range(3))
    threshold = poor[0][1]
    yield "Poor model passes, asked once", once.run_until_answer(threshold) == Verdict.PASS
    if found := once.judgement and once.judgement.sensitivity:
        truth = study.clinic.accuracy(threshold)[0]
        yield "Coverage of a poor model's sensitivity", found.low <= truth <= found.high

    while not (passed := passes(again, threshold)) and again.run_round():
        pass
    yield "Poor model passes, asked until draws stop", passed

    for model, threshold in poor:
        others.scores = model.scores[others.originals]
        if passed := passes(others, threshold):
            break
        others.run_round()
    yield f"One of {POOR_MODELS} poor models passes", passed


def passes(study, threshold):
    """Most of these looks are sure to fail, and need not pay for the gate's intervals."""
    eyes, study.judgement = study.test_eyes(), None
    found = ((eyes.scores >= threshold) | eyes.turned_away)[eyes.reference == 1].mean()
    return found >= study.design.criteria.sensitivity and study.ask_gate(threshold) == Verdict.PASS


def poor_models(clinic):
    """The camera's model and some that are like it, each with a threshold that is too high."""
    noise = np.random.default_rng(0).normal(0, RETRAINING_NOISE, (POOR_MODELS, len(clinic.scores)))
    noise[0] = 0
    models = [
        replace(clinic, scores=special.expit(special.logit(clinic.scores) + n)) for n in noise
    ]
    return [(model, poor_threshold(model)) for model in models]


def poor_threshold(clinic):
    candidates = clinic.scores[clinic.truth == 1]
    return min(candidates, key=lambda each: abs(clinic.accuracy(each)[0] - POOR_SENSITIVITY))


def true_auroc(clinic, label_error):
    """Per eye, against labels that are each wrong with this chance."""
    scores, healthy = highest_in(clinic.eyes, clinic.scores), np.ones(clinic.eyes.max() + 1)
    np.multiply.at(healthy, clinic.eyes, np.where(clinic.truth, label_error, 1 - label_error))
    weights = clinic.chances[clinic.patients[first_rows(clinic.eyes)]]
    wins = (1 + np.sign(scores[:, None] - scores)) / 2
    return np.average(wins, weights=np.outer(weights * (1 - healthy), weights * healthy))


def summary(values):
    """A share with its 95% interval, or a mean with the range of 95% of the studies."""
    if isinstance(values[0], bool | np.bool_):
        share = proportion(sum(values), len(values))
        return f"{share.value:.1%} ({share.low:.1%}–{share.high:.1%}) of {share.n}"
    mean, spec = spread(values), ",.0f" if isinstance(values[0], int) else ".1%"
    return f"{mean.value:{spec}} ({mean.low:{spec}}–{mean.high:{spec}})"


if __name__ == "__main__":
    main()
