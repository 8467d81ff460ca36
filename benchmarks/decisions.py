"""What the operating points and the guard achieve on test patients, over many 75/10/15 splits."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from benchmarks.cameras import CAMERAS, DATA, parser_for, prepare
from methods.decisions.places import Level, Places, truth_in
from methods.decisions.recommendations import Point
from methods.decisions.screener import Screener
from methods.learners.borrowing import fit_best
from methods.learners.examples import REFERABLE, URGENT
from methods.learners.linear import RidgeModel
from methods.learners.scale import Scale

BLURRED = 20


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="quick", choices=["quick", "accurate"])
    parser.add_argument("--splits", type=int, default=10, help="for each seed")
    parser.add_argument("--labels", type=int, help="about how many to train on; by default, all")
    parser.add_argument("--cameras", nargs="+", choices=CAMERAS, default=CAMERAS)
    parser.add_argument("--no-unfit", action="store_true", help="embed no blurred or odd pictures")
    options = parser.parse_args()
    outputs, cameras = prepare(options.home, options.preset)
    for name in options.cameras:
        labels = cameras[name]
        unfit = {} if options.no_unfit else unfit_vectors(name, options.preset)
        others = np.concatenate([each.vectors for each in cameras.values() if each is not labels])
        figures = defaultdict(list)
        for seed in options.seeds:
            for number in range(options.splits):
                rows = split(labels, np.random.default_rng([seed, number]), options.labels)
                screener = train(outputs, rows)
                found = dict(on_test(screener, rows.where(rows.splits == "test")))
                found |= on_unfit(screener, unfit | {"the other camera": others})
                for figure, value in found.items():
                    figures[figure].append(value)
        print(f"{name}: {len(labels):,} photographs, {len(figures['turned away'])} splits")
        print("  unfit pictures:", ", ".join(f"{len(v)} {kind}" for kind, v in unfit.items()))
        for figure, values in figures.items():
            low, high = np.nanpercentile(values, [5, 95])
            print(f"  {figure}: {np.nanmean(values):.1%} (9 splits in 10: {low:.1%}–{high:.1%})")


def split(labels, rng, most):
    patients = np.unique(labels.groups, return_inverse=True)[1]
    lots = rng.random(patients.max() + 1)[patients]
    rows = replace(
        labels, splits=np.select([lots < 0.15, lots < 0.25], ["test", "validation"], "train")
    )
    share = min(1, most / (0.75 * len(labels))) if most else 1
    return rows.where((lots < 0.15) | (rng.random(patients.max() + 1)[patients] < share))


def train(outputs, rows):
    """As a round does."""
    from annotation.models import Project, Split
    from learning.models import Gate
    from learning.training.thresholds import operating_points, out_of_distribution_check, rules_of

    protocol, scale = Project.objects.get().protocol, Scale.of(rows.of(Split.TRAIN).vectors)
    training, validation = (rows.of(each).on(scale) for each in (Split.TRAIN, Split.VALIDATION))
    fit = fit_best(RidgeModel, outputs, training, validation).fit
    thresholds = {
        point: {name: each.threshold for name, each in targets.items()}
        for point, targets in operating_points(protocol, Gate(), fit, training, validation).items()
    }
    guard = out_of_distribution_check(rows, tuned=False)
    return Screener(fit.model.unscaled(scale), guard, rules_of(protocol), thresholds)


def on_test(screener, test):
    opinions = screener.look(test.vectors)
    yield "turned away", np.mean(opinions.lacks != "")
    for point in Point:
        eyes = screener.decide(opinions, Places(*test.places.T), point)[Level.EYE]
        said = {"final recommendation": (REFERABLE, ~eyes.cleared)} | {
            target: (target, eyes.scores[target] >= threshold)
            for target, threshold in screener.thresholds[point].items()
        }
        if URGENT in said:
            urgent = truth_in(eyes.units, test.truth[URGENT]) == 1
            referred = eyes.referred[urgent].mean() if urgent.any() else np.nan
            yield f"{point} point, urgent eyes referred", referred
        for name, (target, positive) in said.items():
            truth = truth_in(eyes.units, test.truth[target])
            for rate, hits in (
                ("sensitivity", positive[truth == 1]),
                ("specificity", ~positive[truth == 0]),
            ):
                yield f"{point} point, {name}, {rate} per eye", hits.mean() if len(hits) else np.nan


def on_unfit(screener, unfit):
    """Turned away is the stricter: a picture may also escape clearing by being referred."""
    for kind, vectors in unfit.items():
        opinions = screener.look(vectors)
        images = screener.decide(opinions, Places.of([("",) * 4] * len(vectors)))[Level.IMAGE]
        yield f"{kind}, cleared", images.cleared.mean()
        yield f"{kind}, turned away", np.mean(opinions.lacks != "")


def unfit_vectors(camera, preset):
    from inference.encoders.embedder import Embedder, embed_jointly
    from learning.rounds.presets import PRESETS
    from tests.support.cast import as_file
    from tests.support.unfit import blurred, strangers

    files = sorted((DATA / camera).rglob("*.jpg"))
    sharp = [Image.open(file) for file in files[:: len(files) // BLURRED][:BLURRED]]
    pictures = strangers() | {
        f"blurred by {share:.0%}": [blurred(each, share) for each in sharp]
        for share in (0.01, 0.02)
    }
    embedders = list(map(Embedder, PRESETS[preset].recipes))
    return {
        kind: np.stack(list(embed_jointly(embedders, (partial(as_file, i, "PNG") for i in images))))
        for kind, images in pictures.items()
    }


if __name__ == "__main__":
    main()
