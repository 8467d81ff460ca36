from dataclasses import asdict

import numpy as np
import pytest

from inference.encoders.recipe import Recipe
from jobs.models import Job
from jobs.runner import Attempt
from learning.embeddings.store import Store
from learning.models import Round
from learning.rounds.lifecycle import change_plan
from tests.support.cast import MODERATE, NORMAL, Study, run_jobs

SMALL = Recipe("resnet18.a1_in1k", size=128)


class Clinic:
    """A study whose photographs already have vectors, chosen by the test."""

    def __init__(self, study):
        self.study, self.vectors, self.rng = study, {}, np.random.default_rng(0)
        self.plan(recipes=[asdict(SMALL)])

    def plan(self, **settings):
        change_plan(actor=None, project=self.study.project, **settings)

    def add(self, count, *, graded=False, referable=None, gap=1.5, vectors=None, **details):
        """Unless given, a vector's first number goes with disease, and fifteen more are noise."""
        photographs = self.study.add_many(count, **details)
        sick = [index % 2 == 0 if referable is None else referable for index in range(count)]
        if vectors is None:
            vectors = self.rng.normal(size=(count, 16)).astype(np.float16)
            vectors[:, 0] += np.where(sick, gap, -gap)
        ids = self.embed(photographs, vectors)
        for pk, is_sick in zip(ids, sick, strict=True) if graded else ():
            self.grade(pk, MODERATE if is_sick else NORMAL)
        return ids

    def embed(self, photographs, vectors):
        vectors = np.asarray(vectors, np.float16)
        job = Job.objects.create(status="running")
        ids = [photograph.pk for photograph in photographs]
        Store(photographs[0].camera, SMALL).add(Attempt(job.pk, 0), ids, vectors)
        job.delete()
        self.vectors |= dict(zip(ids, vectors.astype(np.float64), strict=True))
        return ids

    def grade(self, pk, answers):
        self.study.import_grades(pk, answers)

    def run_round(self, camera="eidon", **options):
        reply = self.study.maria.post("rounds/", {"camera": camera, **options})
        assert (reply.status_code, reply.json()["status"]) == (202, "queued")
        run_jobs()
        reply = self.study.maria.get(f"rounds/{reply.json()['id']}/").json()
        assert reply["status"] == "done", reply["error"]
        return Round.objects.get(pk=reply["id"])


@pytest.fixture
def clinic(study):
    return Clinic(study)


@pytest.fixture(scope="module")
def module_clinic(module_db):
    """For a module whose tests all start from the same model, and leave its files as they are."""
    return Clinic(Study())
