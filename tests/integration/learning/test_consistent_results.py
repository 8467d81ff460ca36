"""A round's model never contradicts the protocol or its own recommendations."""

import numpy as np

from annotation.models import Photograph
from learning.training import train
from learning.versions.predictions import predict
from methods.decisions.places import Level
from methods.decisions.recommendations import Point
from tests.support.cast import MODERATE, NORMAL, PROLIFERATIVE


def test_a_photograph_that_looks_healthy_is_not_given_a_high_chance_of_a_worse_disease(clinic):
    for answers, centre in (NORMAL, -3), (MODERATE, 3), (PROLIFERATIVE, 3):
        vectors = clinic.rng.normal(size=(12, 4)) / 2
        vectors[:, :2] += centre, 3 * (answers == PROLIFERATIVE)
        for pk in clinic.add(12, vectors=vectors):
            clinic.grade(pk, answers)
    # Some lie where no labelled photograph does: healthy by one feature, and urgent by the other.
    grid = [[first, second, 0, 0] for first in range(-6, 7, 2) for second in range(0, 16, 3)]
    pool = clinic.add(len(grid), vectors=grid)
    version = clinic.run_round().version

    predictions = predict(version, Photograph.objects.filter(pk__in=pool))
    said = predictions.probabilities
    chain = ["dr>=4", "urgent finding", "vision_threatening", "referable_dr", "referable"]
    assert (np.diff([said[name] for name in chain], axis=0) >= 0).all()
    for point in Point:
        kept = ~predictions.at(Level.IMAGE, point).referred
        limit = min(0.5, version.thresholds_at(point)["vision_threatening"])
        assert kept.any()
        assert (said["vision_threatening"][kept] < limit).all()


def test_a_round_trains_again_on_the_same_labels_once_training_itself_has_changed(
    clinic, monkeypatch
):
    clinic.add(8, graded=True)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(train, "TRAINING_REVISION", 1)
        first = clinic.run_round().version
    assert (first.number, clinic.run_round().version.number) == (1, 2)
