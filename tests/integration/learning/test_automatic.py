from django.db import connection
from django.test.utils import CaptureQueriesContext

from jobs.dispatch import stop
from jobs.models import Status
from learning.models import Look, ModelVersion, Round
from learning.rounds.lifecycle import start_due_rounds
from tests.support.cast import MODERATE, NORMAL, run_jobs


def sweep():
    """The cameras and numbers of all rounds so far."""
    start_due_rounds()
    return sorted(Round.objects.values_list("camera__slug", "number"))


def automatic_round():
    start_due_rounds()
    assert Round.objects.first().picking
    run_jobs()
    return Round.objects.first()


def test_by_default_rounds_follow_a_managers_first_at_five_sixths_of_a_batch(clinic, study):
    clinic.plan(batch_size=6)
    clinic.add(6, graded=True)
    assert sweep() == []
    page = study.maria.open(f"cameras/{study.project.cameras.get().pk}/").text
    assert "Once you have started the first" in page
    clinic.run_round()
    clinic.add(4, graded=True)
    assert len(sweep()) == 1
    page = study.maria.open(f"cameras/{Round.objects.get().camera_id}/").text
    assert "The next starts by itself after 5 new labels" in page
    clinic.add(1, graded=True)

    clinic.plan(labels_per_round=0)
    assert len(sweep()) == 1
    clinic.plan(labels_per_round=None, fine_tune={"epochs": 1})
    assert len(sweep()) == 1
    clinic.plan(fine_tune={})
    study.configure(supply="everything")
    assert len(sweep()) == 1
    study.configure(supply="continue")
    assert len(sweep()) == 2


def test_automatic_rounds_make_a_model_and_look_at_test_only_after_a_fifth_more_labels(clinic):
    clinic.plan(labels_per_round=1, batch_size=2)
    clinic.add(10, graded=True)
    clinic.add(2, graded=True, split="test")
    clinic.add(6)
    first = clinic.run_round().version
    clinic.add(1, graded=True)
    round = automatic_round()
    assert round.notes["train"] == "Model 1 stands, as its labels have grown by less than a fifth."
    assert (round.version, round.picks.exists(), Look.objects.count()) == (first, True, 1)

    clinic.add(1, graded=True)
    assert (automatic_round().version.number, Look.objects.count()) == (2, 2)
    clinic.add(1, graded=True)
    assert clinic.run_round().version.number == 3

    ModelVersion.objects.update(holds_erased=True)
    clinic.add(1, graded=True)
    assert automatic_round().version.number == 4


def test_an_automatic_round_trains_for_new_aims_and_for_a_managers_round_that_it_overtook(clinic):
    maria = clinic.study.maria
    clinic.plan(labels_per_round=1, batch_size=2)
    clinic.add(12, graded=True)
    clinic.add(6)
    clinic.run_round()
    maria.client.patch("/api/v1/projects/study/gate/", {"aimed_sensitivity": 0.8})
    clinic.add(1, graded=True)
    assert automatic_round().version.settings.aimed_sensitivity == 0.8

    overtaken = clinic.run_round()
    Round.objects.filter(pk=overtaken.pk).update(version=None)
    clinic.add(1, graded=True)
    assert automatic_round().version.number == 3


def test_an_automatic_round_lets_a_manager_amend_and_counts_their_photograph_once(clinic, study):
    clinic.plan(labels_per_round=1)
    clinic.add(4)
    maria = study.join("maria", "manager", "grader")
    study.alice.grade()
    assignment = maria.grade()
    automatic_round()
    assert len(sweep()) == 1
    assert maria.act(assignment, "amend", answers=MODERATE).status_code == 200
    assert len(sweep()) == 1


def test_a_settled_ridge_model_picks_before_the_next_is_trained(clinic, monkeypatch):
    monkeypatch.setattr("learning.rounds.lifecycle.SETTLED_LABELS", 8)
    clinic.plan(labels_per_round=2, batch_size=4)
    clinic.add(6, graded=True)
    clinic.add(16)
    clinic.run_round()
    clinic.add(2, graded=True)
    young = automatic_round()
    assert list(young.steps) == ["embed", "train", "select"]

    clinic.add(2, graded=True)
    round = automatic_round()
    assert list(round.steps) == ["select", "embed", "train"]
    assert {pick.version for pick in round.picks.exclude(target="")} == {young.version}
    assert "picked by model 2 (omedal)" in round.notes["select"]
    assert round.version.number == 3


def test_a_round_starts_after_a_cameras_own_new_labels_and_says_so(clinic, study):
    clinic.plan(labels_per_round=4)
    clinic.add(3, graded=True)
    clinic.add(3, graded=True, camera="nidek")
    assert sweep() == []
    clinic.add(1, graded=True)
    assert sweep() == [("eidon", 1)]
    trail = study.maria.open("audit/", action="round.started_itself").text
    assert ">Retiloop</span>" in trail
    assert "camera: eidon · number: 1" in trail


def test_labels_that_come_during_a_round_start_one_more_when_it_ends(clinic):
    clinic.plan(labels_per_round=2)
    clinic.add(2, graded=True)
    sweep()
    clinic.add(4, graded=True)
    assert len(sweep()) == 1
    run_jobs()
    assert len(sweep()) == 2
    run_jobs()
    assert len(sweep()) == 2


def test_a_stuck_photograph_holds_nothing_up(clinic, study):
    clinic.plan(labels_per_round=3, batch_size=4)
    clinic.add(8)
    clinic.run_round()
    study.alice.grade(MODERATE)
    study.bob.grade(NORMAL)
    for _ in range(3):
        assert len(sweep()) == 1
        study.alice.grade()
        study.bob.grade()
    assert len(sweep()) == 2


def test_a_cancelled_or_failed_round_waits_for_labels_that_come_after_it(clinic, study):
    clinic.plan(labels_per_round=2)
    clinic.add(2, graded=True)
    sweep()
    clinic.add(2, graded=True)
    study.maria.post(f"rounds/{Round.objects.get().pk}/cancel/")
    assert len(sweep()) == 1
    clinic.add(2, graded=True)
    assert len(sweep()) == 2
    clinic.add(2, graded=True)
    stop(Round.objects.first().jobs.all(), Status.FAILED, "The disk is full.")
    assert len(sweep()) == 2


def test_where_graders_stop_at_the_batch_its_end_starts_the_next_round(clinic, study):
    study.configure(supply="batch")
    clinic.plan(labels_per_round=10, batch_size=2)
    clinic.add(6)
    for pick in clinic.run_round().picks.all():
        assert len(sweep()) == 1
        clinic.grade(pick.photograph_id, NORMAL)
    assert len(sweep()) == 2


def test_an_idle_sweep_writes_nothing_and_scans_no_photographs(clinic):
    clinic.plan(labels_per_round=5)
    clinic.add(4, graded=True)
    clinic.run_round()
    with CaptureQueriesContext(connection) as queries:
        start_due_rounds()
    assert [query["sql"].split()[0] for query in queries] == ["SELECT"] * 5
    if connection.vendor == "sqlite":  # PostgreSQL scans a table this small, whatever its indexes.
        with connection.cursor() as cursor:
            plan = cursor.execute(f"EXPLAIN QUERY PLAN {queries[-1]['sql']}").fetchall()
        assert "camera_labels (camera_id=? AND consensus_id>?)" in str(plan)
