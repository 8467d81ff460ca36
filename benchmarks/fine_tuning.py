"""The `paper` preset against the frozen network: AUROC for `referable` over several rounds.

Half of a camera's patients are for testing. Each round labels more of the others, at random, and
fine-tunes the weights that the last round left. Both arms then fit ridge to the same labels.
With the preset's 50 epochs, this takes hours without a GPU.
"""

import argparse
import tempfile
import time
from functools import partial

import numpy as np

from benchmarks.cameras import CAMERAS
from benchmarks.sheets import folds, read_sheet
from inference.encoders.devices import CPU
from inference.encoders.embedder import Embedder
from inference.encoders.network import Network
from inference.encoders.recipe import Recipe
from inference.finetuning.classifier import network_weights
from inference.finetuning.pictures import Pictures
from inference.finetuning.sampling import online_sample, stopping_patients
from inference.finetuning.settings import PAPER, Settings
from inference.finetuning.tuner import Tuner
from methods.learners.ridge import FINE_TUNED_PENALTIES, PENALTIES, fit_ridge
from methods.learners.scale import Scale
from methods.stats.estimates import auroc, auroc_gain


def fine_tune_rounds(recipe, settings, pictures, rounds, rng):
    """Yield the network's weights after each round, or None while the pretrained ones stand."""
    patients = rng.permutation(np.unique(rounds[-1].groups))
    carried, known = None, rounds[0].where(slice(0))
    for labelled in rounds:
        shuffled = patients[np.isin(patients, labelled.groups)]
        held_back = stopping_patients(shuffled, labelled.groups[labelled.labels], known.groups)
        stops = np.isin(labelled.groups, list(held_back))
        sample = online_sample(labelled.numbers[~stops], known.numbers, settings.old_share, rng)
        training, stopping = map(labelled.where, (np.isin(labelled.numbers, sample), stops))
        seed = rng.integers(2**32)
        tuner = Tuner(Network(recipe), settings, pictures.show, training, stopping, seed=seed)
        tuner.start(carried)
        began = time.process_time()
        while not tuner.finished:
            tuner.run_epoch()
        seconds = (time.process_time() - began) / (len(tuner.history) - 1)
        losses = ", ".join(f"{epoch['validation']:.3f}" for epoch in tuner.history)
        print(
            f"{len(labelled)} labels: trained on {len(training)}, at {seconds:.0f} s of CPU an "
            f"epoch. The loss on {len(stopping)} held back was {losses}, "
            f"so epoch {tuner.best_epoch} is kept."
        )
        if tuner.best_epoch:
            carried, known = tuner.best(), labelled.where(~stops)
        yield network_weights(carried) if carried else None


def embed(embedder, pictures, *example_sets):
    """Return the vectors of these examples, by their numbers."""
    return {
        number: embedder.embed_rendered([pictures.show(number, False, CPU).numpy()])[0]
        for examples in example_sets
        for number in examples.numbers
    }


def ridge_scores(vectors, labelled, test, penalties):
    training, held_out = (np.stack([vectors[n] for n in each.numbers]) for each in (labelled, test))
    scale, targets = Scale.of(training), labelled.labels[:, None].astype(float)
    ridge = fit_ridge(scale(training), targets, labelled.groups, np.ones(len(labelled)), penalties)
    return scale(held_out) @ ridge.weights[:, 0]


def report(frozen_vectors, tuned_vectors, labelled, test):
    """Print each arm's AUROC, and what fine-tuning gains over it on the same patients."""
    frozen = partial(ridge_scores, frozen_vectors, labelled, test)
    tuned = partial(ridge_scores, tuned_vectors, labelled, test)
    ours = tuned(FINE_TUNED_PENALTIES)
    print(f"  Fine-tuned: {interval(auroc(test.labels, ours, test.groups))}")
    for name, scores in {
        "Frozen": frozen(PENALTIES),
        "Frozen, with the penalties for a fine-tuned network": frozen(FINE_TUNED_PENALTIES),
        "Fine-tuned, with the penalties for a frozen network": tuned(PENALTIES),
    }.items():
        area = auroc(test.labels, scores, test.groups)
        gain = auroc_gain(test.labels, scores, ours, test.groups)
        print(f"  {name}: {interval(area)}; gain over it {interval(gain, '+')}", flush=True)


def interval(estimate, sign=""):
    return f"{estimate.value:{sign}.3f} ({estimate.low:{sign}.3f} to {estimate.high:{sign}.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--camera", choices=CAMERAS, default="deepdrid")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument(
        "--patients", type=int, nargs="+", default=[40, 60, 80], help="labelled by each round"
    )
    parser.add_argument("--epochs", type=int, default=PAPER.epochs, help="the most in a round")
    parser.add_argument("--frozen", type=float, default=PAPER.frozen, help="share of the layers")
    options = parser.parse_args()
    recipe, settings = Recipe(), Settings(frozen=options.frozen, epochs=options.epochs)

    paths, examples = read_sheet(options.camera)
    pool, test = next(folds(examples, options.seed, 2))
    rng = np.random.default_rng(options.seed)
    patients = rng.permutation(np.unique(pool.groups))
    rounds = [pool.where(np.isin(pool.groups, patients[:n])) for n in sorted(options.patients)]
    print(
        f"Test has {len(test)} photographs of {len(set(test.groups))} patients, "
        f"and {test.labels.sum()} photographs are referable."
    )
    with tempfile.TemporaryFile() as scratch:
        pictures = Pictures(scratch, recipe.size)
        for number in (*rounds[-1].numbers, *test.numbers):
            pictures.add(number, partial(paths[number].open, "rb"))
        frozen = embed(Embedder(recipe), pictures, rounds[-1], test)
        networks = fine_tune_rounds(recipe, settings, pictures, rounds, rng)
        for labelled, weights in zip(rounds, networks, strict=True):
            if weights:
                tuned = embed(Embedder(recipe, weights), pictures, labelled, test)
                report(frozen, tuned, labelled, test)
            else:
                print("  The pretrained weights stand, so the two arms are the same.")


if __name__ == "__main__":
    main()
