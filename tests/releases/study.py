"""A small study of drawn pictures that has been through most things. It runs inside a site."""

import csv
import io
import json
import tempfile
from pathlib import Path
from unittest.mock import patch

from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.test import Client
from django_otp.plugins.otp_totp.models import TOTPDevice

from annotation.accounts.members import add_token, set_roles
from annotation.accounts.oidc import connect_identity
from annotation.grading.managing import queue_photographs, set_gold
from annotation.models import Photograph, Role, Split, User
from annotation.webhooks.managing import add_webhook, change_webhook, send_test
from imaging.synthetic import draw_fundus
from jobs.models import Job
from learning.arrivals.receiving import receive
from learning.models import Feed, ModelVersion, Tuning
from learning.reports.requests import start_report
from learning.rounds.lifecycle import change_plan
from learning.versions.promotion import promote
from tests.support.cast import (
    MILD,
    NORMAL,
    PROLIFERATIVE,
    SEVERE,
    UNGRADABLE,
    Study,
    as_file,
    run_jobs,
)
from tests.support.contents import contents
from tests.support.eyes import add_eye, publish
from tests.support.feeds import SENDER
from tests.support.lesions import ask_for_lesions, box, dot, showing

BACKBONE = {"backbone": "resnet18.a1_in1k", "size": 64}
SPLITS = [Split.TRAIN] * 20 + [Split.VALIDATION] * 10 + [Split.TEST] * 4
PATCHES = {"backbone": "test_vit", "size": 96, "stage": 1, "poolings": []}
SCREENED = 4
KEPT = {
    "annotation.grade": "id answers comment marks seconds created_at",
    "annotation.webhook": "id url events secret",
    "learning.arrival": "id name file state",
    "learning.signoff": "id recommendation urgent comment created_at",
}


def build(bundle):
    """Its networks start from random weights, so that nobody else's are kept here."""
    import timm
    import torch

    def untrained(*names, create=timm.create_model, **options):
        torch.manual_seed(0)
        return create(*names, **options | {"pretrained": False})

    with patch.object(timm, "create_model", untrained):
        _build(bundle)


def _build(bundle):
    settings.ALLOWED_HOSTS.append("testserver")
    study = Study()
    for seed, split in enumerate(SPLITS):
        picture = draw_fundus(seed=seed, dr=seed % 2 * 3, size=96)
        photograph = study.add(picture, split=split, eye="left", attributes={"age": "61"})
        study.import_grades(photograph.pk, SEVERE if seed % 2 else NORMAL)
    _grade_through_the_queue(
        study, [study.add(draw_fundus(seed=seed, size=96)).pk for seed in range(50, 56)]
    )

    _run_round(study, recipes=[BACKBONE | {"stage": 1}], batch_size=1)
    call_command("export_model", "study", bundle, camera="eidon")
    _put_to_use(study, ModelVersion.objects.get())
    _train_on_patches(study, Path(bundle).with_name("patches"))
    _fine_tune(study)
    _run_a_clinic(study)
    _draw_and_grade_eyes()

    add_token(actor=None, user=study.maria.user)
    TOTPDevice.objects.create(user=study.bob.user, key="00" * 20)
    connect_identity(user=study.dave.user, issuer="https://id.example.org", subject="17")
    Job.objects.update(worker="")
    Session.objects.all().delete()


def _grade_through_the_queue(study, ids):
    """An agreement, an urgent dispute that is ruled on, an amendment, and a half-read picture."""
    queue_photographs(actor=None, project=study.project, ids=ids[:4])
    study.alice.grade(UNGRADABLE)
    study.alice.grade(PROLIFERATIVE, comment="Néovaisseaux ↑", marks=[{"x": 0.1, "y": 1 / 3}])
    study.alice.act(study.alice.grade(NORMAL, seconds=4.2), "amend", answers=MILD)
    study.alice.grade(NORMAL)
    for answers in (UNGRADABLE, NORMAL, MILD):
        study.bob.grade(answers)
    study.carol.grade(PROLIFERATIVE)


def _run_round(study, **plan):
    change_plan(actor=None, project=study.project, **plan)
    started = study.maria.post("rounds/", {"camera": "eidon"}).json()
    run_jobs()
    ended = study.maria.get(f"rounds/{started['id']}/").json()
    assert ended["status"] == "done", ended


def _put_to_use(study, model):
    """A snapshot, a report, and a screening."""
    assert study.maria.post("snapshots/", {"name": "First", "format": "csv"}).status_code < 300
    start_report(actor=study.maria.user, version=model)
    promote(actor=study.maria.user, version=model, reason="It is only an example.")
    upload = {"camera": "eidon", "files": [as_file(draw_fundus(seed=99, size=96))]}
    upload["files"][0].name = "new.jpg"
    assert study.maria.post("screenings/", upload, format="multipart").status_code < 300
    run_jobs()
    assert not Job.objects.exclude(status="done")


def _train_on_patches(study, stem):
    """The default kind of model, as a bundle in each format."""
    _run_round(study, recipes=[BACKBONE | {"stage": 1}, PATCHES])
    for suffix in ("safetensors", "onnx"):
        call_command("export_model", "study", f"{stem}.{suffix}", camera="eidon", format=suffix)


def _run_a_clinic(study):
    """A sign-off, a file in a feed's tray, a webhook with an event, and a trainee's practice."""
    clinician, address = study.join("clara", Role.CLINICIAN), "screenings/1/visits/1/"
    decision = {"recommendation": "refer", "urgent": True, "comment": "Néovaisseaux ↑"}
    decision["revision"] = clinician.get(address).json()["revision"]
    assert clinician.post(f"{address}sign-off/", decision).status_code == 201

    feed = {"name": "Room 2", "camera": "eidon", "destination": "study"} | SENDER
    assert study.maria.post("feeds/", feed).status_code == 201
    receive(Feed.objects.get(), "nameless.jpg", as_file(draw_fundus(seed=98, size=96)).read())
    run_jobs()

    webhook = add_webhook(actor=None, url="https://records.example.org/", events=["round.finished"])
    send_test(actor=None, webhook=webhook)
    change_webhook(actor=None, webhook=webhook, paused=True)

    for photograph in study.project.photographs.labelled():
        set_gold(actor=None, photograph=photograph, gold=True)
    trainee = study.join("tina", Role.GRADER)
    set_roles(
        actor=None, project=study.project, user=trainee.user, roles=[Role.GRADER], trainee=True
    )
    assert trainee.post("certification/practice/").status_code == 200
    trainee.grade(SEVERE)


def _draw_and_grade_eyes():
    lesions = ask_for_lesions(Study("lesions", roles={"lena": ["grader"]}, policy="single"))
    lesions.add(draw_fundus(seed=97, size=96))
    lesions.lena.grade(showing(dot(0.5, 0.5), box(0.3, 0.3, 0.4, 0.45)))
    eyes = publish(Study("eyes", roles={"erin": ["grader"]}, policy="single"), grade_by="eye")
    add_eye(eyes)
    eyes.erin.grade(SEVERE)


def _fine_tune(study):
    """The start has a handicap, so that an epoch beats it and there are tuned weights to keep."""
    from inference.finetuning.tuner import Tuner

    def handicapped(tuner, carried, start=Tuner.start):
        start(tuner, carried)
        tuner.history[0]["validation"] += 1

    with patch.object(Tuner, "start", handicapped):
        tuning = {"epochs": 2, "batch_size": 8, "frozen": 0}
        _run_round(study, recipes=[BACKBONE | {"stage": 0}], fine_tune=tuning)
    assert Tuning.objects.get().weights


def _printed(*arguments):
    printed = io.StringIO()
    call_command(*arguments, stdout=printed)
    return list(csv.DictReader(printed.getvalue().splitlines()))


def screened(bundle):
    """The bundle's probabilities for the first few photographs."""
    with tempfile.TemporaryDirectory() as folder:
        for photograph in Photograph.objects.order_by("pk")[:SCREENED]:
            Path(folder, f"{photograph.pk}.jpg").write_bytes(photograph.original.read())
        return [float(row["referable_probability"]) for row in _printed("screen", bundle, folder)]


def facts():
    """What must never change, in terms that later versions can still give."""
    held = contents()
    rows = {
        table: [{name: row[name] for name in names.split()} for row in held.get(table, [])]
        for table, names in KEPT.items()
    }
    return {
        "grades": rows.pop("annotation.grade"),
        "rows": rows,
        "files": {name: digest for name, digest in held.items() if isinstance(digest, str)},
        "labels": _printed("export", "study"),
    }


def tell(bundle):
    others = {path.name: screened(path) for path in sorted(Path(bundle).parent.glob("patches.*"))}
    print(json.dumps(facts() | {"probabilities": screened(bundle), "other_bundles": others}))


def open_everything(bundle):
    """As `tell`, after which its pages must open and its newest model must export."""
    tell(bundle)
    call_command("verify", stdout=io.StringIO())
    settings.ALLOWED_HOSTS.append("testserver")
    client = Client()
    client.force_login(User.objects.get(username="maria"), settings.AUTHENTICATION_BACKENDS[-1])
    pages = ["", "quality/", "audit/", "cameras/1/", "photographs/36/", "photographs/36/picture/"]
    pages += ["export/", "reports/1/", "screenings/1/", "screenings/1/visits/1/", "feeds/"]
    for page in pages:
        assert client.get(f"/projects/study/{page}").status_code == 200, page
    again = settings.HOME / "again.safetensors"
    call_command("export_model", "study", again, camera="eidon", stdout=io.StringIO())
    assert len(screened(again)) == SCREENED
