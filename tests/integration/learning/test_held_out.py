"""By default rounds draw test patients only, and only until the gate can answer."""

import pytest

from annotation.models import Photograph, Split
from learning.rounds.held_out import HeldOutDraw
from learning.rounds.lifecycle import plan_of
from learning.training import thresholds
from methods.selection import quota
from tests.support.cast import MODERATE, NORMAL, run_jobs


def queued(round, **filters):
    return [pick.photograph_id for pick in round.picks.filter(**filters)]


def in_order(split):
    photographs = Photograph.objects.filter(patient__split=split).in_pool()
    return list(photographs.order_by("draw", "pk").values_list("pk", flat=True))


def patch(study, path, **settings):
    reply = study.maria.client.patch(f"/api/v1/projects/study/{path}/", settings)
    assert reply.status_code == 200
    return reply.json()


def test_random_training_visits_stand_in_for_validation_and_test_counts_without_it(clinic, study):
    clinic.plan(batch_size=9)
    clinic.add(10, graded=True)
    for patient in range(8):
        clinic.add(2, patient=f"p{patient}")
    waiting = clinic.add(3, split=Split.VALIDATION)
    Photograph.objects.filter(pk__in=waiting).update(draw=0)
    clinic.add(6, split=Split.TEST)
    test, training = in_order(Split.TEST), in_order(Split.TRAIN)

    round = clinic.run_round()
    assert queued(round, purpose="held_out") == test[:3]
    assert queued(round, purpose="batch", strategy="random")[:2] == training[:2]
    assert "3 drawn for test" in round.notes["select"]
    for pk in test[:3]:
        clinic.grade(pk, MODERATE)
    page = " ".join(study.maria.open().text.split())
    assert "<b>3</b> of the 50 referable patients needed to test a model" in page
    assert "Rounds draw none" in page


@pytest.mark.slow
@pytest.mark.parametrize(("size", "parts"), [(10, (9, 1)), (3, (3, 0))])
def test_test_takes_most_of_a_batch_once_training_has_enough(clinic, monkeypatch, size, parts):
    monkeypatch.setattr(quota, "RANDOM_LABELS", 10)
    monkeypatch.setattr(quota, "ENOUGH_PATIENTS", 5)
    clinic.plan(batch_size=size)
    Photograph.objects.filter(pk__in=clinic.add(10, graded=True)).update(draw=0)
    clinic.add(10)
    clinic.add(12, split=Split.TEST)
    round = clinic.run_round()
    assert (len(queued(round, purpose="held_out")), len(queued(round, purpose="batch"))) == parts


@pytest.mark.slow
def test_draws_stop_when_the_gate_can_answer_and_go_on_if_it_asks_for_more(clinic, study):
    patch(study, "gate", referable_patients=5, lower_bound=0.4, specificity=0.6)
    clinic.plan(batch_size=3)
    clinic.add(24, graded=True, gap=5)
    early = clinic.add(5, graded=True, referable=True, gap=5, split=Split.TEST)
    Photograph.objects.filter(pk__in=early).update(draw=0)
    clinic.add(4, split=Split.TEST)
    round = clinic.run_round()
    assert queued(round, purpose="held_out") == []

    verdict = study.maria.post(f"versions/{round.version.pk}/gate/", {}).json()["verdict"]
    assert verdict == "more_patients"  # Nobody in test is healthy yet.
    following = in_order(Split.TEST)[:1]
    assert queued(clinic.run_round(), purpose="held_out") == following


def test_an_eye_that_is_half_graded_does_not_count_towards_the_goal(clinic, study):
    first, second = clinic.add(2, patient="p", eye="left", split=Split.TEST)
    Photograph.objects.filter(pk=first).update(drawn=True)
    camera = study.project.cameras.get()
    clinic.grade(first, MODERATE)
    assert HeldOutDraw(camera, plan_of(study.project)).referable_patients == 0
    clinic.grade(second, NORMAL)
    assert HeldOutDraw(camera, plan_of(study.project)).referable_patients == 1


def test_a_goal_or_fine_tuning_brings_validation_back(clinic, study):
    clinic.add(1, split=Split.VALIDATION)

    def drawn_after(**settings):
        patch(study, "plan", **settings)
        draw = HeldOutDraw(study.project.cameras.get(), plan_of(study.project))
        return draw.goal, draw.photographs.count()

    assert drawn_after(held_out_goal=30) == (30, 1)
    assert drawn_after(held_out_goal=None) == (50, 0)
    assert drawn_after(preset="paper") == (100, 1)


@pytest.mark.slow
def test_without_validation_the_curve_is_scored_on_random_training_labels(clinic, study):
    Photograph.objects.filter(pk__in=clinic.add(12, graded=True)).update(draw=0)
    Photograph.objects.filter(pk__in=clinic.add(1)).update(draw=1)
    clinic.add(6, graded=True)
    camera = clinic.run_round().camera
    study.maria.open(f"cameras/{camera.pk}/")
    run_jobs()
    page = study.maria.open(f"cameras/{camera.pk}/")
    [point] = page.context["curve"].points
    assert (point.labels, point.auroc.n, point.out_of_fold) == (18, 12, True)
    assert "Rounds draw none until you set a number" in page.text
    for path in "", f"cameras/{camera.pk}/", f"models/cameras/{camera.pk}/":
        assert "Cross-validated, on training patients" in study.maria.open(path).text


@pytest.mark.slow
def test_a_round_lowers_a_threshold_that_rests_on_picked_labels(clinic, study, monkeypatch):
    random = clinic.add(40, graded=True, referable=False)
    Photograph.objects.filter(pk__in=random).update(draw=0)
    Photograph.objects.filter(pk__in=clinic.add(1)).update(draw=1)
    clinic.add(20, graded=True, referable=True, gap=5)
    lowered = clinic.run_round().version.threshold

    monkeypatch.setattr(thresholds, "allowing_for_picks", lambda *given, **_: given[-1])
    patch(study, "gate", specificity=0.81)
    assert 0 < lowered < clinic.run_round().version.threshold
