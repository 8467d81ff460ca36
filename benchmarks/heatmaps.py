"""Whether blanking a heatmap's hottest tenth lowers the score more than blanking a random tenth.

The photographs are referable, and new to the model. The random tenth is that of the same heatmap
turned about the centre, so it has the same area and a like shape. Blanks are filled in from their
surroundings or with the field's mean colour: a black patch would look like a haemorrhage.
"""

import io
import time
from collections import defaultdict

import numpy as np
import torch
from scipy import ndimage

from benchmarks.cameras import parser_for, prepare
from imaging.render import render
from inference.encoders.recipe import Recipe
from inference.explain.heatmaps import Explainer, explain, smoothed
from inference.explain.methods import ATTRIBUTIONS, LABELS, SIZE
from learning.simulation.results import with_interval
from methods.learners.borrowing import fit_best
from methods.learners.examples import REFERABLE
from methods.learners.linear import RidgeModel
from methods.learners.scale import Scale
from methods.selection.learning_curves import mean_of_runs
from methods.selection.replay import folds

FEATHER = 2
FILLS = {
    "surroundings": lambda pixels, keep: smoothed(pixels, keep, 1 / 32),
    "mean colour": lambda pixels, keep: pixels[keep].mean(axis=0),
}


def hottest_tenth(heat, field, rng):
    # Where less than a tenth is warm at all, the rest is made up by chance, in blobs.
    chance = ndimage.gaussian_filter(rng.normal(size=heat.shape), SIZE / 40)
    ranked = heat + 1e-4 * chance
    return field & (ranked >= np.quantile(ranked[field], 0.9))


def falls(explainer, head, file, heat, rng):
    """By fill, how far the logit falls without the hottest tenth, and without a random one."""
    pixels = np.asarray(render(io.BytesIO(file), SIZE, square=True))
    field = pixels.any(axis=2)
    heat = np.pad(heat, [((SIZE - side) // 2, (SIZE - side + 1) // 2) for side in heat.shape])
    turned = ndimage.rotate(heat, rng.uniform(45, 315), reshape=False, order=1)
    blanks = [hottest_tenth(each, field, rng) for each in (heat, turned)]

    def logit(picture):
        batch = torch.tensor(picture[None]).to(explainer.network.mean)
        return float(explainer.network(batch)[0].cpu().numpy() @ head.weights)

    def blanked(blank, fill):
        cover = (ndimage.gaussian_filter(blank.astype(float), FEATHER) * field)[..., None]
        return cover * fill(pixels, field & ~blank) + (1 - cover) * pixels

    whole = logit(pixels)
    return {
        name: [whole - logit(blanked(blank, fill)) for blank in blanks]
        for name, fill in FILLS.items()
    }


def cases(home, seed, fold, count):
    """From each camera, the model of one fold and the files of its first referable patients."""
    outputs, cameras = prepare(home, "quick")

    from annotation.models import Photograph

    for labels in cameras.values():
        held = list(folds(labels, seed))[fold].test
        training = labels.where(~np.isin(labels.groups, held.groups))
        scale = Scale.of(training.vectors)
        training = training.on(scale)
        model = fit_best(
            RidgeModel, outputs, training, training.where(slice(0))
        ).fit.model.unscaled(scale)
        sick = held.where(held.truth[REFERABLE] == 1)
        for pk in sick.ids[np.unique(sick.groups, return_index=True)[1]][:count]:
            with Photograph.objects.get(pk=pk).original.open() as file:
                yield model, file.read()


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--photographs", type=int, default=7, help="from each camera")
    options = parser.parse_args()
    explainer, rng = Explainer.of(Recipe(), None), np.random.default_rng(options.seeds[0])
    results, seconds = defaultdict(list), defaultdict(list)
    for model, file in cases(options.home, options.seeds[0], 0, options.photographs):
        for method in ATTRIBUTIONS:
            began = time.perf_counter()
            heat = explain([explainer], model, REFERABLE, file, method)
            seconds[method].append(time.perf_counter() - began)
            for fill, pair in falls(explainer, model.heads[REFERABLE], file, heat, rng).items():
                results[method, fill].append(pair)
    for (method, fill), pairs in results.items():
        hot, random = np.transpose(pairs)
        print(
            f"{LABELS[method]}, filled with the {fill}: the logit falls by {hot.mean():.2f} "
            f"against {random.mean():.2f}, a difference of "
            f"{with_interval(mean_of_runs(list(hot - random)), 2)}; more in {(hot > random).sum()} "
            f"of {len(pairs)} photographs; {np.median(seconds[method]):.1f} s a heatmap"
        )


if __name__ == "__main__":
    main()
