"""A model version without a round, for tests that only need one to be there."""

import numpy as np
import safetensors.numpy
from django.core.files.base import ContentFile

from inference.encoders.recipe import Recipe
from learning.embeddings.store import Ensemble
from learning.models import ModelVersion
from learning.training.dataset import load_labels
from learning.training.evaluation import evaluate
from learning.versions.schemas import GateJudgement
from methods.decisions.gate import Criteria, Verdict
from methods.decisions.out_of_distribution import fit_out_of_distribution_check
from methods.decisions.recommendations import Point, Rules
from methods.decisions.thresholds import OperatingPoint
from methods.learners.linear import LinearHead, RidgeModel

NO_EYES_JUDGED = GateJudgement(
    Verdict.MORE, Criteria(0.95, 0.8, 0.85, 50), None, None, 0, 0, 50, None, [], {}, 0
)


def outside_model(photograph):
    model = photograph.project.outside_models.create(
        slug="acme",
        name="Acme",
        revision=1,
        targets=["referable"],
        calls_only=["referable"],
        thresholds={},
    )
    model.answers.create(photograph=photograph, scores={"referable": 1.0})
    return model


def untrained_version(camera):
    def file(part):
        return ContentFile(safetensors.numpy.save(part.to_arrays()), "untrained.safetensors")

    model = RidgeModel({"referable": LinearHead(np.zeros(4), 0.0)})
    no_labels = load_labels(Ensemble(camera, [Recipe()]), camera.photographs.none())
    point = OperatingPoint(0.0, 0.95, 0, 0, provisional=True)
    aims = {"aimed_sensitivity": 0.95, "aimed_specificity": 0.95}
    made_by = {"protocol": "icdr", "protocol_version": 1, "round": 1, "strategy": "omedal"}
    return ModelVersion.objects.create(
        camera=camera,
        number=camera.versions.count() + 1,
        recipes=[Recipe()],
        heads=file(model),
        guard=file(fit_out_of_distribution_check(np.zeros((0, 4)), np.zeros(0), np.zeros(0, bool))),
        rules=Rules(),
        operating_points={each.value: {"referable": point} for each in Point},
        settings={**made_by, "fine_tune": {}, **aims},
        trained_on=[],
        evaluation=evaluate(camera, model, {"referable": 0.0}, no_labels),
    )
