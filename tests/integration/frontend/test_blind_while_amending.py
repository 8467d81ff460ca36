"""Nothing that a grader can see depends on whether a grade that they can still amend agreed."""

import csv
import io
import re
from importlib import import_module

import pytest
from django.apps import apps
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from annotation.export.responses import stamp
from annotation.grading.requests import request_readings
from annotation.models import Download, Purpose, Role, Split
from learning.rounds.lifecycle import change_plan
from tests.integration.frontend.test_routes import ADMITTED, World, routes
from tests.support.cast import MILD, MODERATE, NORMAL, SEVERE
from tests.support.graded import let_time_pass

ROLES = {
    "grader": [Role.GRADER],
    "adjudicating": [Role.GRADER, Role.ADJUDICATOR],
    "managing": [Role.GRADER, Role.ADJUDICATOR, Role.MANAGER],
}
QUERIES = {
    "gallery": ["labels=on", "state=final", "state=queued", "resolution=agreed", "stranded=on"],
    "patient": ["labels=on"],
    "api:patient": ["labels=true"],
    "api:photographs": [
        "sort=-grade",
        "labels=true",
        "state=final",
        "target=referable:yes",
    ],
    "api:consensus": ["resolution=pending", "level=patient", "changed_since=2020-01-01T00:00Z"],
    "api:grades": ["changed_since=2020-01-01T00:00Z"],
    "audit": ["action=ruling.submitted", "action=photograph.viewed"],
    "quality": ["question=dr"],
}
CONSTANT = {"api:schema", "api:docs"}
"""They are made from the code alone, and are slow."""
BY_CHANCE = re.compile(
    r'"[\w-]{32,}"'  # A form's token.
    r"|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # An assignment's id.
    r"|\d\d:\d\d(:\d\d(\.\d+)?)?"  # The clock.
    r'|"id":\d+,(?="created_at")'  # An audit entry's number, which PostgreSQL does not roll back.
)


class Scene:
    """A project with one of everything, in which gina and bob read one held-out photograph."""

    def __init__(self, study, roles):
        self.study, self.world = study, World(study)
        while study.alice.next()["id"]:
            study.alice.grade()
            study.bob.grade()
        let_time_pass()
        change_plan(actor=None, project=study.project, labels_per_round=5)
        self.gina, self.photograph = study.join("gina", *roles), study.add(split=Split.TEST)
        self.admitted_as = {"alice", "maria"} if Role.MANAGER in roles else {"alice"}
        self.gina.get(reverse("second-factor"))  # Its random key stays in the session.
        request_readings(study.project, [(self.photograph.pk, Purpose.MANAGER)])

    def run(self, other, *, first):
        """All that gina gets, at each step, where bob answers `other`. Nothing of it stays."""
        gina, bob, carol = self.gina, self.study.bob, self.study.carol
        with transaction.atomic():
            if not first:
                bob.grade(other)
            own = gina.grade(MODERATE)
            if first:
                bob.grade(other)
            replies = {("graded", *key): reply for key, reply in self.look(own)}

            amendment = gina.act(own, "amend", answers=SEVERE)
            assert amendment.status_code == 200
            assert gina.act(own, "amend", answers=MODERATE, comment="after all").status_code == 200
            if carol.next()["id"]:
                carol.get(carol.grade(MILD)["picture"])
            replies |= {("amended", *key): reply for key, reply in self.look(own)}
            assert gina.act(own, "amend", answers=MILD).status_code == 200
            transaction.set_rollback(True)
        return replies

    def look(self, own):
        changes = {"photograph_id": self.photograph.pk, "patient_id": self.photograph.patient_id}
        self.world.ids["api:"] = own["id"]
        for name, parameters in routes():
            if self.admitted_as & ADMITTED[name] and name not in CONSTANT:
                address = self.world.address(name, parameters, **changes)
                for query in ["", *QUERIES.get(name, [])]:
                    yield (name, query), told(self.gina.client.get(f"{address}?{query}"))
        for stage in ("grading", "adjudication"):
            yield ("api:next", stage), told(self.gina.post("queue/next/", {"stage": stage}))


def told(reply):
    text = BY_CHANCE.sub("", reply.getvalue().decode(errors="replace"))
    return [reply.status_code, *text.splitlines()]


@pytest.mark.parametrize("first", [True, False], ids=["first", "second"])
@pytest.mark.parametrize("role", ROLES)
def test_every_route_answers_alike_whatever_the_other_grader_said(study, role, first):
    scene = Scene(study, ROLES[role])
    agreed, differed = scene.run(MODERATE, first=first), scene.run(NORMAL, first=first)
    assert sum(status == 200 for status, *_ in agreed.values()) > (
        150 if role == "managing" else 20
    )
    for key, reply in agreed.items():
        assert reply == differed[key], key


@pytest.fixture
def gina(study):
    return study.join("gina", Role.MANAGER, Role.GRADER)


def exported(person, **query):
    text = person.get("consensus.csv", **query).getvalue().decode("utf-8-sig")
    return [row["resolution"] for row in csv.DictReader(io.StringIO(text))]


def test_a_label_is_counted_and_exported_once_the_grade_can_no_longer_change(study, gina):
    study.add()
    study.bob.grade()
    gina.grade()
    assert exported(study.maria) == ["agreed"]
    assert "<b>1</b> of 1 photographs" in study.maria.open().text
    since = stamp(timezone.now())
    assert exported(gina) == []
    assert "You can still amend your grade of 1 photograph." in gina.open().text
    assert gina.get("cameras/").json()["results"][0]["photographs"]["amendable"] == 1

    gina.send("finish-amending/")
    assert "<b>1</b> of 1 photographs" in gina.open().text
    assert exported(gina, changed_since=since) == exported(gina) == ["agreed"]


@pytest.mark.parametrize("other", [MODERATE, NORMAL], ids=["agreed", "differed"])
@pytest.mark.parametrize("action", ["finish", "round", "snapshot"])
def test_stored_figures_end_a_managers_amending_and_nobody_elses(study, gina, action, other):
    study.import_grades(study.add().pk, NORMAL)
    camera = study.add().camera
    bobs, own = study.bob.grade(other), gina.grade(MODERATE)
    if action == "finish":
        gina.send("finish-amending/")
    elif action == "round":
        study.maria.send(f"cameras/{camera.pk}/run-round/")
    else:
        assert study.maria.post("snapshots/", {"name": "first"}).status_code in (201, 202)
    assert gina.get("queue/recent/").json() == []
    assert gina.act(own, "amend", answers=MILD).status_code == 409
    assert study.bob.act(bobs, "amend", answers=MILD).status_code == 200


def test_a_download_that_left_a_label_out_does_not_bar_its_grader_from_reading_again(study, gina):
    photograph = study.add()
    study.bob.grade()
    gina.grade()
    assert exported(gina) == []
    study.maria.send(f"photographs/{photograph.pk}/reopen/")
    assert study.photograph_of(gina.next()) == photograph


def test_a_project_that_is_fully_labelled_lacks_nobody(study):
    photograph = study.add()
    for name in ("alice", "bob", "dave", "carol"):
        study.join(name)
    assert "Grading cannot complete" in study.maria.open().text
    study.import_grades(photograph.pk, NORMAL)
    assert "Grading cannot complete" not in study.maria.open().text
    assert study.maria.get("").json()["shortages"] == []


def test_a_download_from_before_the_upgrade_held_every_label(study, gina):
    photograph = study.add()
    study.bob.grade()
    own = gina.grade()
    Download.objects.create(project=study.project, user=gina.user, at=timezone.now())
    migration = import_module("annotation.migrations.0004_assignment_closed_at")
    migration.close_at_downloads(apps, None)
    assert gina.act(own, "amend", answers=MILD).status_code == 409
    study.maria.send(f"photographs/{photograph.pk}/reopen/")
    assert gina.next()["id"] is None
