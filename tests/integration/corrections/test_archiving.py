"""Archiving, restoring and deleting a project."""

import pytest
from django.core.management import get_commands
from django.db import transaction

from annotation.projects.archiving import STILL_ALLOWED
from learning.models import Round
from learning.rounds.lifecycle import start_due_rounds
from tests.integration.frontend.test_routes import ADMITTED, World, routes
from tests.support.cast import NORMAL, Study, run_jobs, speckles
from tests.support.confirming import confirm, confirm_by_api, confirmation_in
from tests.support.contents import contents


def test_an_archived_project_is_read_but_not_graded_until_it_is_restored(study):
    study.add()
    assignment, outsider = study.alice.next(), study.join("outsider")
    assert "lose their unsent answers: 1" in study.maria.send("settings/archive/").text
    assert "and is read-only" in confirm(study.maria, "settings/archive/").text
    assert study.alice.act(assignment, "grade", answers=NORMAL).status_code == 409
    assert "is archived" in study.bob.post("queue/next/").json()["detail"]
    assert outsider.post("queue/next/").status_code == 404
    assert study.maria.get("consensus/").status_code == 200
    study.maria.send("settings/restore/")
    study.alice.grade()


def test_an_archive_gives_a_reader_studys_answers_and_lets_a_manager_finish_amending(study):
    study.import_grades(study.add().pk, NORMAL)
    made = study.maria.post("studies/", {"name": "Pilot", "readers": ["alice", "bob"]}).json()
    study.alice.grade()
    study.maria.post("archive/")
    assert b",alice," in study.maria.send(f"studies/{made['id']}/answers.csv").getvalue()
    assert "are now counted" in study.maria.send("finish-amending/").text


@pytest.mark.slow
def test_every_route_that_is_not_listed_refuses_to_change_an_archived_project(study):
    world = World(study)
    study.maria.post("archive/")
    names = {name.removeprefix("api:") for name, _ in routes()}
    assert names | set(get_commands()) >= STILL_ALLOWED
    open_routes = []
    for name, parameters in routes():
        of_project = "slug" in parameters or name in ("api:grade", "api:amend", "api:skip")
        if of_project and name.removeprefix("api:") not in STILL_ALLOWED:
            client = world.clients["maria" if "maria" in ADMITTED[name] else "alice"]
            with transaction.atomic():
                reply = client.post(world.address(name, parameters))
                said = reply.cookies.get("messages") and reply.wsgi_request._messages
                transaction.set_rollback(True)
            refused = reply.status_code in (405, 409) or "is archived" in str(list(said or []))
            client.cookies.pop("messages", None)
            if not refused:
                open_routes.append(name)
    assert open_routes == []


@pytest.mark.slow
def test_in_an_archive_no_round_starts_and_a_patient_can_still_be_erased(clinic):
    maria = clinic.study.maria
    clinic.add(2, graded=True, patient="1")
    clinic.plan(labels_per_round=1)
    maria.post("archive/")
    start_due_rounds()
    assert not Round.objects.exists()
    maria.post("erasures/", {"patient": "1", "confirm": True})
    run_jobs()
    assert maria.get("photographs/").json()["count"] == 0
    assert clinic.study.project.erasures.get().status == "complete"


@pytest.mark.slow
def test_deleting_a_project_leaves_its_audit_trail_and_all_of_another_project(study):
    other = Study("second", roles={"olga": ["manager"]})
    other.import_grades(other.add(speckles(7)).pk, NORMAL)
    before = contents()
    World(study)
    study.add(speckles(7))
    assert confirm_by_api(study.maria, "delete/")["lost_grades"] == 2
    assert study.root.open().status_code == study.alice.open().status_code == 404
    run_jobs()

    after = contents()
    kept = {"auditentry", "project", "removal", "user", "membership", "protocolversion"}
    changed = {
        name
        for name in before | after
        if before.get(name) != after.get(name) and not name.startswith(("jobs.", "knox."))
    }
    assert changed == {f"annotation.{name}" for name in kept}
    assert not study.project.protocol_versions.exists()
    assert study.project.removals.get().completed_at
    assert "Deleted a project" in other.root.open("audit/").text
    assert Study().project.slug == "study"


@pytest.mark.slow
def test_deleting_needs_the_name_and_a_preview_that_counted_every_grade(study):
    study.add()
    shown = {"confirmation": confirmation_in(study.maria.send("settings/delete/"))}
    assert "Type study to go" in study.maria.send("settings/delete/", **shown, word="x").text
    study.alice.grade()
    again = study.maria.send("settings/delete/", **shown, word="study")
    assert "a grade has come since the preview" in again.text
    assert "It deletes 1 grade" in again.text
    assert "Deleted study" in confirm(study.maria, "settings/delete/", word="study").text
