"""An outside model's stored answers, as arrays."""

import numpy as np
from django.db.models import QuerySet

from annotation.models import Photograph
from learning.models import OutsideModel
from methods.decisions.screener import Opinions
from methods.learners.examples import UNGRADABLE


def opinions_of(
    model: OutsideModel, photographs: QuerySet[Photograph]
) -> tuple[np.ndarray, Opinions]:
    """The ids of all these photographs in order, and their scores: -inf where there is none."""
    ids = sorted(photographs.values_list("pk", flat=True))
    answers = model.answers.filter(photograph__in=photographs)
    stored = dict(answers.values_list("photograph", "scores").iterator())
    rows = [stored.get(pk, {}) for pk in ids]
    otherwise = dict.fromkeys(model.targets, -np.inf) | {UNGRADABLE: 0.0}
    probabilities = {
        name: np.array([row.get(name, absent) for row in rows], float)
        for name, absent in otherwise.items()
    }
    return np.array(ids, np.int64), Opinions(probabilities, np.zeros(len(ids)))
