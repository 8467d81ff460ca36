"""For a small study, every patient is a test patient once.

This judges the way that the version was made, and not the version: each fold trains a model of its
own, which is then thrown away. That model is of the version's kind, and builds on the same starter.
Its calibration, thresholds and guard come from inner loops that leave out patients of its
training part.
"""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from annotation.grading.policies import Resolution
from annotation.models import Photograph, Split
from learning.embeddings.store import Ensemble
from learning.models import Gate, ModelVersion
from learning.reports.samples import Sample
from learning.reports.sets import JudgedSet
from learning.starters.serving import starter_of
from learning.training.dataset import Labels, load_labels
from learning.training.outputs import outputs_of
from learning.training.thresholds import operating_points, out_of_distribution_check
from learning.versions.predictions import Predictions
from methods.decisions.places import Places
from methods.decisions.screener import Opinions, Screener
from methods.learners.borrowing import fit_best
from methods.learners.examples import REFERABLE
from methods.learners.interface import Model
from methods.learners.registry import learner_named
from methods.selection.replay import Fold, folds
from methods.stats.estimates import FEW_PATIENTS

MOST_PHOTOGRAPHS = 3000
MOST_BEING_READ = 0.01
"""A share. A few disputed copies, too few to move a figure, should not cost a study its report."""

State = Photograph.State


class Unsuited(Exception):
    """The message says why the study is not cross-validated."""


def whole_study(version: ModelVersion) -> JudgedSet:
    if version.outside:
        raise Unsuited("an outside model cannot be trained here")
    photographs = version.camera.photographs.in_study()
    unqueued, being_read = (photographs.filter(state=s).count() for s in (State.POOL, State.QUEUED))
    if unqueued or being_read > MOST_BEING_READ * photographs.count():
        raise Unsuited(
            f"the camera's photographs are not all graded ({unqueued + being_read:,} to go)"
        )
    if photographs.labelled().count() > MOST_PHOTOGRAPHS:
        raise Unsuited(f"the camera has over {MOST_PHOTOGRAPHS:,} graded photographs")
    if version.fine_tuned:
        raise Unsuited("a fine-tuned network has already seen the training labels")
    graded = photographs.labelled()
    # Judging on these would flatter a like model, and leaving them out would keep the hard cases.
    if count := graded.filter(consensus__resolution=Resolution.MODEL_AGREED).count():
        raise Unsuited(
            f"some labels ({count:,}) stand only because a model agreed with their one grader. "
            "Change the policy to two graders to have them read again"
        )
    return JudgedSet("cross-validation", "Cross-validation", version.camera, graded, photographs)


def cross_validate(version: ModelVersion, study: JudgedSet) -> Sample:
    labels = load_labels(Ensemble(version.camera, version.recipes), study.photographs)
    if min(labels.patients(REFERABLE)) < FEW_PATIENTS:
        referable = version.camera.project.protocol.reword("referable")
        raise Unsuited(f"it needs {FEW_PATIENTS} {referable} patients and as many others")
    labels = labels.where(labels.ids.argsort())
    labels = replace(labels, splits=np.full(len(labels), Split.TRAIN.value))
    starter = starter_of(version)
    parts = (_predict(version, starter, labels, fold) for fold in folds(labels, version.seed))
    return study.sample(*parts)


def _predict(
    version: ModelVersion, starter: Model[Any] | None, stored: Labels, fold: Fold
) -> Predictions:
    """A fold's vectors are scaled for the heads. The guard, as in a round, takes them as stored."""
    training, test = cast(Labels, fold.pool), cast(Labels, fold.test)
    held_out = np.isin(stored.ids, test.ids)
    protocol, nothing = version.camera.project.protocol, training.where(slice(0))
    aims = Gate(
        aimed_sensitivity=version.settings.aimed_sensitivity,
        aimed_specificity=version.settings.aimed_specificity,
    )
    learner = learner_named(version.kind)
    fit = fit_best(learner, outputs_of(protocol), training, nothing, starter=starter).fit
    points = operating_points(protocol, aims, fit, training, nothing)
    screener = Screener(
        fit.model,
        out_of_distribution_check(stored.where(~held_out), tuned=False),
        version.rules,
        {point: {t: each.threshold for t, each in of.items()} for point, of in points.items()},
    )
    opinions = Opinions(
        fit.model.probabilities(test.vectors),
        screener.guard.unfamiliarity(stored.vectors[held_out]),
    )
    return Predictions(
        screener, test.ids, test.groups, Places(*test.places.T), test.truth, opinions
    )
