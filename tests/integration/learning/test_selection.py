import math

import numpy as np
import pytest

from annotation.models import Photograph, Split, Supply
from learning.rounds import selection
from learning.versions.predictions import load_model
from methods.learners.scale import Scale
from tests.support.cast import MODERATE, UNGRADABLE


def picked(round, purpose):
    return [pick.photograph_id for pick in round.picks.filter(purpose=purpose)]


def brute_force_omedal(vectors, doubt, pool, labelled, count):
    """The paper's two steps, one pair of photographs at a time."""
    vectors = {pk: vector.tolist() for pk, vector in vectors.items()}  # Faster in `math.dist`.
    shortlist = sorted(pool, key=doubt.get, reverse=True)[: math.ceil(count * 59 / 20)]
    picks = {}
    for _ in range(count):
        known = [*labelled, *picks]
        mean = {
            pk: np.mean([math.dist(vectors[pk], vectors[k]) for k in known]) for pk in shortlist
        }
        best = max(mean, key=mean.get)
        picks[best] = mean[best]
        shortlist.remove(best)
    return picks


@pytest.mark.slow
def test_a_round_picks_what_a_brute_force_omedal_picks(clinic):
    clinic.plan(held_out_goal=100)
    labelled = clinic.add(30, graded=True)
    pool = [pk for _ in range(4) for pk in clinic.add(55)]
    clinic.add(20, split=Split.TEST)
    round = clinic.run_round()

    head = load_model(round.version).heads["referable"]
    scale = Scale.of(np.stack([clinic.vectors[pk] for pk in labelled + pool]))
    doubt = {pk: -abs(clinic.vectors[pk] @ head.weights + head.bias) for pk in pool}
    vectors = {pk: scale(vector)[0] for pk, vector in clinic.vectors.items()}

    picks = list(round.picks.filter(purpose="batch"))
    assert [pick.strategy for pick in picks] == ["random"] * 2 + ["entropy"] * 2 + ["omedal"] * 16
    assert {(pick.target, pick.version) for pick in picks[4:]} == {("referable", round.version)}
    known = labelled + picked(round, "batch")[:4]
    batch = brute_force_omedal(vectors, doubt, set(pool) - set(known), known, 16)
    assert [pick.photograph_id for pick in picks[4:]] == list(batch)
    assert [pick.score for pick in picks[4:]] == pytest.approx(list(batch.values()), rel=1e-4)

    known += batch
    reserve = brute_force_omedal(vectors, doubt, set(pool) - set(known), known, 40)
    assert picked(round, "reserve") == list(reserve)
    assert round.notes["select"] == (
        "Queued 30 photographs: 16 picked as the most informative (omedal), 10 drawn for "
        "validation and test, 2 drawn at random for training, 2 picked for other targets and "
        "rare grades. Another 40 are in reserve."
    )


def test_a_round_leaves_alone_what_looks_ungradable_or_is_a_near_copy(clinic):
    clinic.plan(batch_size=10)
    labelled = clinic.add(30, graded=True)
    blurred = clinic.rng.normal(size=(30, 16)) * ([0] + [1] * 15) + ([0] + [5] * 4 + [0] * 11)
    blurred = clinic.add(30, vectors=blurred)
    for pk in blurred[:15]:
        clinic.grade(pk, UNGRADABLE)
    copies = clinic.add(30, vectors=[clinic.vectors[pk] + 0.01 for pk in labelled])
    doubtful = clinic.add(10, vectors=clinic.rng.normal(0, 0.01, (10, 16)))
    clinic.add(50)
    picks = clinic.run_round().picks.exclude(strategy="random")
    chosen = {pick.photograph_id for pick in picks}
    assert len(chosen) == 9 + 20
    assert not chosen & {*blurred, *copies}
    assert len(chosen & set(doubtful)) <= 1


def test_graders_get_the_batch_then_its_reserve_in_order_then_the_rest(clinic, study):
    clinic.plan(batch_size=3, held_out_goal=100)
    clinic.add(10, graded=True)
    everything = clinic.add(10) + clinic.add(3, split=Split.VALIDATION)
    round = clinic.run_round()
    order = [study.photograph_of(study.alice.grade()).pk for _ in everything]
    assert set(order[:3]) == {*picked(round, "batch"), *picked(round, "held_out")}
    assert order[3:7] == picked(round, "reserve")
    assert set(order) == set(everything)


def test_a_manager_can_stop_at_the_batch(clinic, study):
    study.configure(supply=Supply.BATCH)
    clinic.plan(batch_size=4)
    clinic.add(20)
    round = clinic.run_round()
    assert {study.photograph_of(study.alice.grade()).pk for _ in range(4)} == {
        *picked(round, "batch")
    }
    assert study.alice.next()["id"] is None


def test_when_everything_is_graded_a_round_only_trains(clinic, study):
    study.configure(supply=Supply.EVERYTHING)
    clinic.add(10, graded=True)
    clinic.add(10)
    round = clinic.run_round()
    assert (round.version.number, round.picks.count()) == (1, 0)


@pytest.mark.parametrize(
    ("labels", "why"), [(0, "no training labels"), (5, "no training label is")]
)
def test_without_two_classes_a_round_picks_by_coverage_and_says_so(clinic, labels, why):
    clinic.plan(batch_size=2)
    if labels:
        clinic.add(labels, graded=True, referable=False)
    clinic.add(40)
    round = clinic.run_round()
    assert why in round.notes["train"]
    assert "picked for variety" in round.notes["select"]
    assert {(pick.strategy, pick.version) for pick in round.picks.exclude(strategy="random")} == {
        ("coverage", None)
    }
    assert len(picked(round, "batch")) == 2


def test_a_round_never_picks_what_is_being_read_and_replaces_the_untouched_reserve(clinic, study):
    clinic.plan(batch_size=4)
    clinic.add(10, graded=True)
    clinic.add(30)
    first = clinic.run_round()
    begun = [study.photograph_of(study.alice.grade()).pk for _ in range(5)]
    begun.append(study.photograph_of(study.alice.next()).pk)
    second = clinic.run_round()
    new = [pick.photograph_id for pick in second.picks.all()]
    assert begun[4:] == picked(first, "reserve")[:2]
    assert set(Photograph.objects.filter(state="queued").values_list("pk", flat=True)) == {
        *begun,
        *new,
    }
    assert len({*begun, *new}) == 6 + 4 + 8


def test_unopened_batches_do_not_pile_up(clinic):
    clinic.plan(batch_size=6)
    clinic.add(10, graded=True)
    clinic.add(60)
    clinic.add(10, split=Split.TEST)
    *_, last = (clinic.run_round() for _ in range(3))
    queued = Photograph.objects.filter(state="queued").values_list("pk", flat=True)
    assert sorted(queued) == sorted(pick.photograph_id for pick in last.picks.all())
    assert last.picks.exclude(purpose="reserve").count() == 6


def test_the_reserve_moves_up_for_a_pick_that_a_grader_began_meanwhile(clinic, study, monkeypatch):
    clinic.plan(batch_size=2)
    clinic.add(3)
    rank_pool, ranking = selection.rank_pool, []

    def rank_while_alice_grades(*arguments):
        ranking.extend(rank_pool(*arguments))
        Photograph.objects.filter(pk=ranking[0].photograph_id).update(draw=-1)
        study.alice.grade()
        return ranking

    monkeypatch.setattr(selection, "rank_pool", rank_while_alice_grades)
    assert picked(clinic.run_round(), "batch") == [each.photograph_id for each in ranking[1:]]


def test_a_third_of_each_batch_is_whole_held_out_visits_in_the_fixed_order(clinic):
    clinic.plan(batch_size=9, held_out_goal=100)
    clinic.add(10, graded=True)
    clinic.add(30)
    for patient in range(6):
        clinic.add(2, patient=f"p{patient}", split=[Split.TEST, Split.VALIDATION][patient % 2])
    order = list(Photograph.objects.held_out().order_by("draw", "pk").values_list("pk", flat=True))
    first = clinic.run_round()
    for pk in order[:2]:
        clinic.grade(pk, MODERATE)
    second = clinic.run_round()
    assert (picked(first, "held_out"), picked(second, "held_out")) == (order[:4], order[2:6])
    assert len(picked(first, "batch")) == 6
    assert not Photograph.objects.held_out().filter(picks__purpose__in=["batch", "reserve"])


def test_held_out_draws_stop_at_the_goal_and_the_page_shows_how_far_it_is(clinic, study):
    clinic.plan(batch_size=6, held_out_goal=2)
    clinic.add(30)
    clinic.add(8, split=Split.TEST)
    first = clinic.run_round()
    assert "<b>0</b> of the 2 referable patients" in study.maria.open().text
    for pk in picked(first, "held_out"):
        clinic.grade(pk, MODERATE)
    assert "<b>2</b> of the 2 referable patients" in study.maria.open().text
    second = clinic.run_round()
    assert (len(picked(second, "batch")), picked(second, "held_out")) == (6, [])


def test_a_round_keeps_to_its_camera(clinic):
    eidon = clinic.add(10, graded=True) + clinic.add(10)
    clinic.add(10, graded=True, camera="nidek")
    clinic.add(10, camera="nidek")
    round = clinic.run_round(strategy="entropy")
    assert {pick.photograph_id for pick in round.picks.all()} == set(eidon[10:])
    assert round.version.evaluation.train.photographs == 10
