import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from annotation.models import Camera, Split
from learning.analysis.learning_curve import CurvePoint, Outlook, judge
from learning.rounds.lifecycle import cancel_round, start_round
from learning.versions.predictions import load_model
from methods.stats.estimates import Estimate, auroc_gain
from tests.support.cast import MODERATE, NORMAL, run_jobs

VALIDATION = {"patients": 100, "referable_patients": 40}


def camera_page(person, query=""):
    return person.open(f"cameras/{Camera.objects.get().pk}/{query}")


def verdict(gain, margin, labels=(100, 200), validation=VALIDATION):
    area = Estimate(0.9, 0.85, 0.94, 100)
    paired = Estimate(gain, gain - margin, gain + margin, 100)
    return judge([CurvePoint(i, n, area, paired) for i, n in enumerate(labels)], validation)


def test_every_version_is_scored_on_todays_validation_set_and_never_on_test(clinic, study):
    clinic.add(6, graded=True)
    validation = clinic.add(4, graded=True, split=Split.VALIDATION)
    first = clinic.run_round().version
    clinic.add(10, graded=True)
    clinic.add(8, graded=True, split=Split.TEST)
    validation += clinic.add(20, graded=True, split=Split.VALIDATION)
    clinic.run_round()

    waiting = camera_page(study.maria)
    assert "hx-get" in waiting.text
    assert [point.auroc.n for point in waiting.context["curve"].points] == [4, 24]
    run_jobs()
    page = camera_page(study.maria)
    points = page.context["curve"].points
    scores = load_model(first).probabilities(np.stack([clinic.vectors[pk] for pk in validation]))[
        "referable"
    ]
    assert [(point.labels, point.auroc.n) for point in points] == [(6, 24), (16, 24)]
    assert points[0].auroc.value == pytest.approx(roc_auc_score(np.arange(24) % 2 == 0, scores))
    assert "/curve/" not in page.text
    assert "From 6 labels to 16" in page.text


def test_a_small_validation_set_says_how_much_more_it_needs(clinic, study):
    clinic.add(6, graded=True)
    clinic.add(3, graded=True, split=Split.VALIDATION)
    clinic.run_round()
    camera_page(study.maria)
    run_jobs()
    assert "needs at least 8 more referable and 9 more other" in camera_page(study.maria).text


def test_readings_are_counted_by_what_they_were_spent_on(study):
    study.add(split=Split.TEST)
    study.alice.grade(MODERATE)
    study.bob.grade(NORMAL)
    study.carol.grade(NORMAL)
    photograph = study.add()
    study.alice.grade()
    study.bob.grade()
    study.maria.send("studies/new/", name="Both", readers=[study.dave.user.pk])
    study.dave.grade()
    spent = camera_page(study.maria).context["spent"]
    assert {row.on: (row.grades, row.adjudications) for row in spent} == {
        "Training": (2, 0),
        "Validation and test": (2, 1),
        "Doubted labels": (0, 0),
        "Checks": (1, 0),
    }
    assert camera_page(study.alice).status_code == 403
    assert f'cameras/{photograph.camera_id}/"' in study.maria.open().text


def test_rounds_are_paged(clinic, study):
    clinic.add(1)
    for _ in range(11):
        cancel_round(actor=None, round=start_round(actor=None, camera=Camera.objects.get()))
    assert [round.number for round in camera_page(study.maria, "?page=2").context["page"]] == [1]


@pytest.mark.parametrize(
    ("gain", "margin", "outlook"),
    [(0.05, 0.03, "pays"), (0.0, 0.015, "level"), (0.01, 0.005, "level"), (0.01, 0.03, "unknown")],
)
def test_the_verdict_follows_the_interval_of_the_last_doubling(gain, margin, outlook):
    assert verdict(gain, margin).outlook == outlook


def test_an_open_verdict_says_what_would_settle_it():
    assert verdict(0.0, 0.04).needs == "about 300 more validation patients"
    assert verdict(0.05, 0.01, labels=(150, 200)).needs.startswith("100 more training labels")
    assert verdict(0.0, 0.01, labels=(20, 40)).needs == "60 more training labels"
    assert verdict(0.0, 0.01, labels=(0, 0)).needs.startswith("100 more training labels")
    assert verdict(0.2, 0.05, labels=(10, 1000)).outlook == Outlook.UNKNOWN


def test_versions_that_cannot_be_scored_again_are_compared_by_their_own_intervals():
    before, after = Estimate(0.7, 0.62, 0.78, 80), Estimate(0.9, 0.84, 0.94, 100)
    found = judge([CurvePoint(1, 50, before, None), CurvePoint(2, 100, after, None)], VALIDATION)
    assert (found.outlook, found.gain.low) == (Outlook.PAYS, pytest.approx(0.1))


def test_the_interval_of_a_gain_holds_the_truth_with_twin_photographs():
    rng, truth = np.random.default_rng(0), 0.9214 - 0.8413  # Φ(2/√2) less Φ(2/√4)
    labels, groups = np.repeat(np.arange(100) < 30, 2), np.repeat(np.arange(100), 2)
    held = []
    for _ in range(300):
        after = 2 * labels + np.repeat(rng.normal(size=100), 2)
        gain = auroc_gain(labels, after + np.repeat(rng.normal(size=100), 2), after, groups)
        held.append(gain.low < truth < gain.high)
    assert 0.92 < np.mean(held) < 0.99


def test_two_flawless_models_on_few_patients_do_not_prove_a_plateau():
    labels = np.arange(24) < 12
    assert auroc_gain(labels, labels * 1.0, labels * 2.0, np.arange(24)).high > 0.05
