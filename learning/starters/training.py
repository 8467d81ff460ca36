"""Training a starter on several cameras' labelled photographs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from annotation.protocols.schema import Protocol
from inference.encoders.recipe import Recipe
from learning.starters.meanings import meanings_of
from learning.starters.starter import Starter, StarterCard
from learning.training.outputs import outputs_of
from learning.versions.schemas import StarterSource
from methods.learners.borrowing import fit_best
from methods.learners.examples import Examples
from methods.learners.patch_model import PatchModel
from methods.learners.training_set import join_examples


def train_starter(
    cameras: Sequence[Examples], protocol: Protocol, recipe: Recipe, source: StarterSource
) -> Starter:
    """Every photograph has the same weight, whichever camera took it."""
    examples = _joined(cameras)
    no_validation = examples.where(slice(0))
    model = fit_best(PatchModel, outputs_of(protocol), examples, no_validation).fit.model
    meanings = {head: each for head, each in meanings_of(protocol).items() if head in model.heads}
    return Starter(model, StarterCard(recipe=recipe, meanings=meanings, source=source))


def _joined(cameras: Sequence[Examples]) -> Examples:
    """Each folder numbers its patients from 0, so later cameras' numbers are shifted."""
    shifts = np.cumsum([0, *(camera.groups.max() + 1 for camera in cameras[:-1])])
    return join_examples(
        [
            replace(camera, groups=camera.groups + shift)
            for camera, shift in zip(cameras, shifts, strict=True)
        ]
    )
