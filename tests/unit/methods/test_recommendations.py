from dataclasses import asdict, replace

import numpy as np
import pytest

from annotation.protocols.files import built_in_source, load
from learning.training.thresholds import rules_of
from methods.decisions.out_of_distribution import UNGUARDED
from methods.decisions.places import Level, Place, Places, truth_in
from methods.decisions.recommendations import Point, Rules, recommend
from methods.decisions.results import Opinion, results_of
from methods.learners.examples import URGENT

ICDR, NHS = (rules_of(load(built_in_source(name))) for name in ("icdr", "nhs"))
FINDINGS = {"sick": "referable", "treated": "previously_treated", "urgent": URGENT}
LACKS = {"poor": "ungradable", "infrared": "other_modality", "anothers": "conflict"}
THRESHOLDS = {
    "sensitive": dict.fromkeys(FINDINGS.values(), 0.3),
    "specific": dict.fromkeys(FINDINGS.values(), 0.8),
}


def decide(rules, *photographs, point=Point.SENSITIVE, probability=0.9):
    """Each photograph is "patient/visit/eye/field", and then what the model sees in it."""
    words = [each.split() for each in photographs]
    probabilities = {
        target: np.array([probability * (word in each) for each in words])
        for word, target in FINDINGS.items()
    }
    lacks = np.array([next((LACKS[w] for w in each if w in LACKS), "") for each in words])
    places = Places.of(each[0].split("/") for each in words)
    return recommend(rules, THRESHOLDS, probabilities, lacks, places, point)


def said(level, *arguments, **options):
    decided = decide(*arguments, **options)[level]
    pairs = zip(decided.recommendations, decided.lacks, strict=True)
    return [f"{name} {lack}".strip() for name, lack in pairs]


@pytest.mark.parametrize(
    ("first", "second", "recommendation"),
    [
        ("treated", "sick poor", "previous_ophthalmologist"),
        ("sick", "poor", "refer"),
        ("", "poor", "retake"),
        ("", "", "routine"),
    ],
)
def test_nhs_takes_its_recommendations_in_order_of_priority(first, second, recommendation):
    rest = ["a//left/macula", "a//left/disc"]
    decided = decide(NHS, f"a//right/Macula {first}", f"a//right/1 {second}", *rest)
    assert decided[Level.EYE].recommendations.tolist() == [recommendation, "routine"]
    assert decided[Level.VISIT].recommendations.tolist() == [recommendation]


@pytest.mark.parametrize(
    ("unfamiliarity", "recommendation"), [(1.9, "refer"), (2.1, "retake"), (UNGUARDED, "refer")]
)
def test_a_blank_picture_is_retaken_whatever_it_scores_but_a_hazy_one_can_refer(
    unfamiliarity, recommendation
):
    alarming = Opinion("unfamiliar", None, dict.fromkeys(FINDINGS.values(), 0.99), unfamiliarity)
    results = results_of(ICDR, THRESHOLDS, [alarming], [Place("a", "", "right", "m")])
    for each in (*results.images, *results.eyes, *results.visits):
        assert (each.recommendation, each.urgent) == (recommendation, recommendation == "refer")
        assert each.probabilities == alarming.probabilities


def test_an_eye_that_is_cleared_by_its_retake_does_not_show_the_blank_pictures_scores():
    blank = Opinion("unfamiliar", None, dict.fromkeys(FINDINGS.values(), 0.99), 5)
    good = Opinion("", None, dict.fromkeys(FINDINGS.values(), 0.01), 0.7)
    [eye] = results_of(ICDR, THRESHOLDS, [blank, good], [Place("a", "", "right", "m")] * 2).eyes
    assert (eye.recommendation, eye.probabilities) == ("routine", good.probabilities)


def test_no_recommendation_hides_urgency_and_an_urgent_eye_is_never_cleared():
    decided = decide(NHS, "a//right/m treated urgent", "b//right/m urgent poor", "c//right/m sick")
    for each in decided.values():
        assert each.urgent.tolist() == [True, True, False]
        assert each.recommendations.tolist() == ["previous_ophthalmologist", "refer", "refer"]


def test_an_eye_is_not_cleared_without_its_required_fields():
    eyes = ["a//left/macula", "a//left/m", "b//left/", "b//left/", "c//left/m", "c//left/d poor"]
    assert said(Level.EYE, NHS, *eyes) == [*["retake missing_field"] * 2, "retake ungradable"]


def test_a_good_retake_of_the_same_field_clears_an_eye_and_another_field_does_not():
    retaken, other = ["a//left/1 poor", "a//left/1"], ["b//left/1 poor", "b//left/2"]
    unnamed = ["c//left/ poor", "c//left/"]
    assert said(Level.EYE, ICDR, *retaken, *other, *unnamed) == [
        *("routine", "retake ungradable", "retake ungradable")
    ]


def test_a_missing_eye_is_never_cleared_and_a_lone_eye_is_still_referred():
    visits = ["a//left/", "b///", "b///", "c//left/ sick", "//left/", "//right/"]
    assert said(Level.VISIT, ICDR, *visits) == [
        *["retake missing_eye"] * 2,
        "refer missing_eye",
        *["retake missing_patient"] * 2,
    ]
    assert said(Level.EYE, ICDR, *visits) == [*["routine"] * 3, "refer", *["routine"] * 2]


def test_visits_are_never_pooled():
    visits = ["a/2024/left/ sick", "a/2024/right/", "a/2025/left/", "a/2025/right/"]
    apart = ["b/2024/left/", "b/2025/right/"]
    assert said(Level.VISIT, ICDR, *visits, *apart) == [
        *("refer", "routine", "retake missing_eye", "retake missing_eye")
    ]


def test_rules_can_leave_referral_to_the_required_fields_but_not_urgency():
    central = Rules(required_fields={"macula": []}, roll_up="required_fields")
    eyes = ["a//left/macula", "a//left/nasal sick", "b//left/macula", "b//left/nasal urgent"]
    assert said(Level.EYE, central, *eyes) == ["routine", "refer"]
    assert said(Level.EYE, replace(central, roll_up="any"), *eyes) == ["refer", "refer"]
    assert said(Level.EYE, central, "c//left/nasal sick") == ["refer missing_field"]


def test_a_referral_keeps_to_its_own_operating_point():
    pictures = ["a/// sick treated"]
    assert said(Level.IMAGE, NHS, *pictures, probability=0.5) == ["refer"]
    assert said(Level.IMAGE, NHS, *pictures, probability=0.5, point=Point.SPECIFIC) == ["routine"]


@pytest.mark.parametrize("rules", [ICDR, NHS])
def test_the_order_of_photographs_changes_nothing_and_a_cleared_visit_is_clear_throughout(rules):
    rng = np.random.default_rng(0)
    choices = [range(150), "12", ["left", "right"] * 9 + [""], ["m", "d"] * 5 + ["", "wide"]]
    photographs = [
        "/".join(str(rng.choice(list(each))) for each in choices)
        + rng.choice(["", " poor", " sick", " urgent"], p=[0.8, 0.14, 0.04, 0.02])
        for _ in range(2000)
    ]
    forward, backward = decide(rules, *photographs), decide(rules, *photographs[::-1])
    for level in Level:
        one, other = (
            each[level].recommendations[each[level].units] for each in (forward, backward)
        )
        assert (one == other[::-1]).all()
    cleared = {level: each.cleared[each.units] for level, each in forward.items()}
    assert cleared[Level.VISIT].any()
    assert cleared[Level.EYE][cleared[Level.VISIT]].all()
    assert not forward[Level.IMAGE].referred[cleared[Level.EYE]].any()


def test_an_eye_is_known_to_be_healthy_only_if_every_photograph_says_so():
    truth = truth_in(np.array([0, 0, 1, 1, 2, 2]), np.array([1, np.nan, 0, np.nan, 0, 0]))
    np.testing.assert_equal(truth, [1, np.nan, 0])


def test_rules_come_back_from_json():
    assert Rules.from_json(asdict(NHS)) == NHS


def test_another_modality_neither_supplies_a_required_field_nor_spoils_it():
    disc, infrared = "a//right/disc", "a//right/macula infrared"
    assert said(Level.EYE, NHS, disc, infrared) == ["retake missing_field"]
    assert said(Level.EYE, NHS, disc, infrared, "a//right/macula") == ["routine"]


def test_no_good_photograph_makes_up_for_one_of_another_patient():
    whole = ["a//right/disc", "a//right/macula", "a//left/disc", "a//left/macula"]
    for rules in (ICDR, NHS):
        assert said(Level.VISIT, rules, *whole, "a//left/disc poor") == ["routine"]
        assert said(Level.VISIT, rules, *whole, "a//left/disc anothers") == ["retake conflict"]
