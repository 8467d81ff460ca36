"""How a preset's model ranks, grades and recommends, and how steadily, in folds of patients."""

import time
from collections import defaultdict

import numpy as np
from sklearn.metrics import cohen_kappa_score

from benchmarks.cameras import CAMERAS, other_than, parser_for, prepare, starter_without
from benchmarks.changed_pictures import changed_embeddings, unfit_embeddings
from learning.simulation.results import with_interval
from methods.decisions.places import Level, Places, first_rows, highest_in, truth_in
from methods.decisions.recommendations import Point
from methods.decisions.screener import Screener
from methods.learners.borrowing import fit_best
from methods.learners.examples import REFERABLE, URGENT
from methods.learners.interface import grades
from methods.learners.scale import Scale
from methods.selection.learning_curves import mean_of_runs
from methods.selection.replay import folds
from methods.stats.estimates import auroc, rate


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="lesions", choices=["lesions", "quick", "accurate"])
    parser.add_argument("--cameras", nargs="+", choices=CAMERAS, default=CAMERAS)
    parser.add_argument("--no-starter", action="store_true", help="not even the other camera's")
    parser.add_argument("--changed", type=int, default=240, help="photographs to save again, etc.")
    options = parser.parse_args()
    outputs, cameras = prepare(options.home, options.preset)
    for name in options.cameras:
        labels = cameras[name]
        starts = options.preset == "lesions" and not options.no_starter
        starter = starter_without(name, options.home) if starts else None
        changed = changed_embeddings(labels, options.changed, options.home)
        unfit = unfit_embeddings(labels) if options.changed else {}
        unfit["the other camera's"] = cameras[other_than(name)].vectors[::10]
        runs, hits = defaultdict(list), defaultdict(list)
        for fold in (fold for seed in options.seeds for fold in folds(labels, seed)):
            held_out = np.isin(labels.ids, fold.test.ids)
            began = time.process_time()
            screener = train(outputs, labels.where(~held_out), starter)
            runs["Processor seconds to train"].append(time.process_time() - began)
            test = labels.where(held_out)
            opinions = screener.look(test.vectors)
            for figure, value in rankings(outputs, test, opinions.probabilities):
                runs[figure].append(value)
            for figure, *outcomes in (
                *decisions(screener, test, opinions),
                *steadiness(screener, test, opinions, changed),
                *turned_away(screener, unfit),
            ):
                hits[figure].append(outcomes)
        print(f"{name}: {len(labels):,} photographs")
        for figure, values in runs.items():
            print(f"  {figure}: {with_interval(mean_of_runs(values), 4)}")
        for figure, parts in hits.items():
            found, groups = map(np.concatenate, zip(*parts, strict=True))
            share = rate(found, groups)
            print(f"  {figure}: {share.value:.1%} ({share.low:.1%}–{share.high:.1%})", flush=True)


def train(outputs, stored, starter):
    """As a round does for a camera with no validation patients."""
    from annotation.models import Project
    from learning.models import Gate
    from learning.training.thresholds import operating_points, out_of_distribution_check, rules_of
    from methods.learners.registry import learner_named

    project, scale = Project.objects.get(), Scale.of(stored.vectors)
    training, nothing = stored.on(scale), stored.where(slice(0)).on(scale)
    learner = learner_named(project.plan.learner)
    fit = fit_best(learner, outputs, training, nothing, starter=starter).fit
    points = operating_points(project.protocol, Gate(), fit, training, nothing)
    thresholds = {
        point: {name: each.threshold for name, each in targets.items()}
        for point, targets in points.items()
    }
    guard = out_of_distribution_check(stored, tuned=False)
    return Screener(fit.model.unscaled(scale), guard, rules_of(project.protocol), thresholds)


def rankings(outputs, test, probabilities):
    scores, truth = probabilities[REFERABLE], test.truth[REFERABLE]
    yield "AUROC for referable", auroc(truth, scores, test.groups).value
    grade = next(output for output in outputs if output.steps)
    pair = (test.truth[grade.name], grades(probabilities, grade.steps))
    yield "Quadratic κ", cohen_kappa_score(*pair, labels=range(5), weights="quadratic")
    eyes = Places(*test.places.T).units(Level.EYE)
    mean = np.bincount(eyes, scores) / np.bincount(eyes)
    for rule, each in ("highest", highest_in(eyes, scores)), ("mean", mean):
        area = auroc(truth_in(eyes, truth), each, test.groups[first_rows(eyes)])
        yield f"AUROC per eye, by its {rule} photograph", area.value


def decisions(screener, test, opinions):
    """Each figure, whether each of its cases counts towards it, and their patients."""
    yield "Own photographs turned away", opinions.lacks != "", test.groups
    for point in Point:
        eyes = screener.decide(opinions, Places(*test.places.T), point)[Level.EYE]
        said = {f"{point.capitalize()} point": (REFERABLE, ~eyes.cleared)}
        if point == Point.SENSITIVE:
            said |= {
                "Urgent flag": (URGENT, eyes.urgent),
                "Urgent, by referral": (URGENT, eyes.referred),
            }
        for name, (target, positive) in said.items():
            truth, groups = truth_in(eyes.units, test.truth[target]), test.groups[eyes.rows]
            yield f"{name}, sensitivity per eye", positive[truth == 1], groups[truth == 1]
            yield f"{name}, specificity per eye", ~positive[truth == 0], groups[truth == 0]


def steadiness(screener, test, opinions, changed):
    before = recommendations(screener, opinions)
    for change, embeddings in changed.items():
        if (rows := np.isin(test.ids, list(embeddings))).any():
            vectors = np.stack([embeddings[pk] for pk in test.ids[rows]])
            after = recommendations(screener, screener.look(vectors))
            yield f"{change}, recommendations changed", after != before[rows], test.groups[rows]
            cleared = (after == "routine") & (before[rows] != "routine")
            yield f"{change}, newly cleared", cleared, test.groups[rows]


def turned_away(screener, unfit):
    for kind, vectors in unfit.items():
        away = screener.guard.unfamiliarity(vectors) > 1
        yield f"Turned away of {len(vectors)}, {kind}", away, np.arange(len(vectors))


def recommendations(screener, opinions):
    places = Places.of([("",) * 4] * len(opinions.unfamiliarity))
    return screener.decide(opinions, places)[Level.IMAGE].recommendations


if __name__ == "__main__":
    main()
