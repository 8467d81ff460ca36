"""A round's second step: train the camera's model on the consensus, and evaluate it."""

import hashlib
import uuid
from importlib import metadata

import numpy as np
import safetensors.numpy
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from annotation.models import Split
from annotation.queue.requests import mark_drawn
from inference.recipe import Recipe
from jobs.runner import Attempt
from learning.evaluation import evaluate
from learning.labels import Labels, load_labels
from learning.models import ModelVersion, Round
from learning.store import Store
from methods.heads import Fit, Head, fit_head
from methods.thresholds import threshold_for_sensitivity

SENSITIVITY = 0.95
DOUBTS = 100


def train_for_round(attempt: Attempt, round: Round) -> None:
    if "train" in round.notes:
        return
    camera, recipe = round.camera, Recipe(**round.recipes[0])
    mark_drawn(camera)
    labels = load_labels(Store(camera, recipe))
    training = labels.of(Split.TRAIN)
    digest, latest = _digest(recipe, labels), camera.versions.first()

    if not len(training):
        note = "No model was trained: there are no training labels yet."
    elif len(set(training.referable)) == 1:
        which = "every" if training.referable.all() else "no"
        note = f"No model was trained: {which} training label is referable so far."
    elif latest and latest.digest == digest:
        round.version = latest
        note = f"The labels have not changed, so model {latest.number} stands."
    else:
        round.version = _new_version(round, labels, digest, latest.number + 1 if latest else 1)
        note = f"Trained model {round.version.number} on {len(training):,} photographs."
    with attempt.writing():
        if round.version and round.version.pk is None:
            round.version.save()
        round.save(update_fields=["version"])
        round.say("train", note)


def fit(labels: Labels) -> tuple[Fit, float]:
    """A head from the training rows, and its threshold. Test rows are not looked at."""
    training, validation = labels.of(Split.TRAIN), labels.of(Split.VALIDATION)
    fitted = fit_head(training.vectors, training.referable, training.groups)
    # Validation alone has too few positives to place a threshold, so out-of-fold scores join it.
    scores = np.concatenate([fitted.out_of_fold, fitted.head.probabilities(validation.vectors)])
    truth = np.concatenate([training.referable, validation.referable])
    return fitted, threshold_for_sensitivity(scores, truth, SENSITIVITY)


def load_head(version: ModelVersion) -> Head:
    with version.head.open("rb") as file:
        return Head.from_arrays(safetensors.numpy.load(file.read()))


def _new_version(round: Round, labels: Labels, digest: str, number: int) -> ModelVersion:
    fitted, threshold = fit(labels)
    head, training = fitted.head, labels.of(Split.TRAIN)
    belief = np.where(training.referable, fitted.out_of_fold, 1 - fitted.out_of_fold)
    return ModelVersion(
        camera=round.camera,
        number=number,
        recipes=round.recipes,
        head=default_storage.save(
            f"models/{round.camera_id}/{uuid.uuid4().hex}.safetensors",
            ContentFile(safetensors.numpy.save(head.to_arrays())),
        ),
        threshold=threshold,
        trained_on=labels.of(Split.TRAIN).consensus_ids.tolist(),
        digest=digest,
        evaluation=evaluate(round.camera, head, threshold, labels),
        doubts=[[int(training.ids[i]), float(belief[i])] for i in belief.argsort()[:DOUBTS]],
        code_version=metadata.version("retiloop"),
    )


def _digest(recipe: Recipe, labels: Labels) -> str:
    """A changed label is a new consensus row, so the ids stand for the answers."""
    columns = (labels.consensus_ids.tolist(), labels.groups.tolist(), labels.splits.tolist())
    rows = sorted(zip(*columns, strict=True))
    return hashlib.sha256(repr((recipe.key, rows)).encode()).hexdigest()
