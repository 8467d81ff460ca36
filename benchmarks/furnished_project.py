"""A large project with one of everything in it, for `benchmarks.routes`. Run inside a site.

The rows are copies and the vectors are made up. The rest goes through the product.
"""

import random
from dataclasses import asdict
from itertools import count, islice, product

import numpy as np
from django.db import connection, transaction
from django.db.models import F

from annotation.grading.assignment import next_assignment
from annotation.grading.managing import queue_photographs
from annotation.grading.policies import Stage
from annotation.grading.submission import submit_grade
from annotation.models import Role
from annotation.webhooks.managing import SUBSCRIBABLE, add_webhook, change_webhook
from benchmarks import large_project, probe
from inference.encoders.embedder import Embedder
from jobs.models import Job
from jobs.runner import Attempt
from learning.embeddings.store import Store
from learning.rounds.lifecycle import change_plan
from learning.screening import intake
from tests.support.cast import PROLIFERATIVE, ROLES, Study, run_jobs
from tests.support.feeds import arrival_in_tray
from tests.support.screening import OVERRIDE, TINY, retina, upload

SHARD_ROWS = 2000
CAMERAS = {"eidon": 6, "nidek": 2, "canon": 1, "topcon": 1}
"""With their shares of the varied project's visits."""
GRADERS = ["alice", "bob", "dave", *(f"grader{number}" for number in range(17))]


def plain(size):
    """One camera, a photograph for each patient, and two graders who have read half."""
    study = large_project.build(size)
    probe.add_rulings(size // 20)
    return study, PROLIFERATIVE


@transaction.atomic
def varied(size):
    """Four cameras, twelve diseases, patients who return, and twenty graders who have read 80%."""
    study = Study(protocol="fundus12", roles=ROLES | dict.fromkeys(GRADERS, (Role.GRADER,)))
    project, rng = study.project, random.Random(0)
    ids = [study.add(**details).pk for details in islice(_visits(rng), 100)]
    queue_photographs(actor=None, project=project, ids=ids[:90])
    members = {each.user.username: each for each in project.memberships.all()}
    diseases = project.protocol.questions[1].values

    def answers(rng):
        ill = {"overall": "abnormal", "diseases": rng.sample(diseases, rng.randint(1, 2))}
        return rng.choices([{"overall": "normal"}, ill, {"overall": "poor_quality"}], [14, 5, 1])[0]

    def read(name, stage):
        if assignment := next_assignment(members[name], stage=stage):
            truth = answers(random.Random(assignment.request.photograph_id))
            submit_grade(
                assignment=assignment,
                answers=truth if rng.random() < 0.85 else answers(rng),
                seconds=rng.uniform(5, 60),
            )

    for turn in range(160):
        read(GRADERS[turn % len(GRADERS)], Stage.GRADING)
        if turn < 140:  # The last disputes wait.
            read("carol", Stage.ADJUDICATION)
    large_project.multiply(size // len(ids), stride=300)
    study.join("maria", *Role)  # A manager who reads too has to be kept blind, which takes work.
    return study, {"overall": "abnormal", "diseases": ["detachment"]}


def _visits(rng):
    for patient in count():
        for year in range(2020, 2020 + rng.randint(1, 3)):
            [camera] = rng.choices(list(CAMERAS), list(CAMERAS.values()))
            for eye, field in product(["right", "left"], ["macula", "disc"][: rng.randint(1, 2)]):
                yield {
                    **{"camera": camera, "patient": f"P-{patient}", "visit": f"{year}-06-01"},
                    **{"eye": eye, "field_name": field, "attributes": {"age": str(40 + patient)}},
                }


SHAPES = {"plain": plain, "varied": varied}


def furnish(size, shape):
    study, urgent = SHAPES[shape](size)
    split_and_audit(study.project)
    embed(study.project)

    eidon = study.project.cameras.get(slug="eidon")

    def post(path, format="json", **fields):
        reply = study.maria.post(path, fields, format=format)
        assert reply.status_code < 300, reply.content
        run_jobs()

    post("rounds/", camera="eidon")
    post("versions/1/promote/", reason=OVERRIDE)
    post("reports/", camera="eidon")
    post("versions/1/heatmaps/", photograph=eidon.photographs.first().pk)
    post("studies/", name="Study", readers=["dave"], sample=200)
    post("snapshots/", name="Snapshot", split="validation")
    study.add(patient="gone"), study.add(cohort="later")
    post("erasures/", patient="gone", confirm=True)
    study.alice.grade(urgent)
    intake.WAIT_SECONDS = 0  # For a worker, and here there is none.
    for _ in range(1 + size // 5000):
        files = [upload(retina(), f"{number}.jpg") for number in range(20)]
        post("screenings/", camera="eidon", files=files, format="multipart")
    arrival_in_tray(eidon)
    webhook = add_webhook(actor=None, url="https://records.example.org/", events=SUBSCRIBABLE)
    change_webhook(actor=None, webhook=webhook, paused=True)  # Its events are stored, and not sent.


def split_and_audit(project):
    """Hold out a quarter, and give the copied rows the audit entries that real ones have."""
    lot = project.patients.annotate(lot=F("group") % 100)
    lot.filter(lot__lt=25).update(split="test")
    lot.filter(lot__lt=10).update(split="validation")
    project.photographs.labelled().update(drawn=True)
    with connection.cursor() as cursor:
        for action, table, photograph in [
            ("photograph.added", "annotation_photograph", "id"),
            ("grade.submitted", "annotation_grade", "id / 2"),
        ]:
            cursor.execute(
                "INSERT INTO annotation_auditentry "
                "(project_id, actor, action, photograph_id, details, created_at) "
                f"SELECT {project.pk}, 'alice', '{action}', {photograph}, '{{}}', created_at "
                f"FROM {table}"
            )


def embed(project):
    change_plan(actor=None, project=project, recipes=[asdict(TINY)])
    job, rng = Job.objects.create(status="running"), np.random.default_rng(0)
    width = Embedder(TINY).embed_rendered([np.zeros((TINY.size, TINY.size, 3), np.uint8)]).shape[1]
    for camera in project.cameras.all():
        rows = camera.photographs.order_by("pk").values_list("pk", "consensus__targets__referable")
        rows = list(rows)
        for start in range(0, len(rows), SHARD_ROWS):
            ids, findings = zip(*rows[start : start + SHARD_ROWS], strict=True)
            vectors = rng.standard_normal((len(ids), width), np.float32)
            vectors[:, 0] += [3 * (finding == "yes") for finding in findings]
            Store(camera, TINY).add(Attempt(job.pk, 0), ids, vectors)
    job.delete()
