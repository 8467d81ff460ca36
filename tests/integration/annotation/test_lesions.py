"""Shapes from a grader's hand to the label, the adjudicator and the pages."""

from itertools import permutations

import pytest
from PIL import Image

from annotation.errors import Refusal
from annotation.protocols.files import built_in_source, validate
from learning.training.outputs import outputs_of, truth_of
from tests.support.cast import MILD, MODERATE, NORMAL, speckles
from tests.support.lesions import (
    CLASSES,
    ask_for_lesions,
    box,
    dot,
    outline,
    showing,
    with_lesions,
)

TRIANGLE = outline((10, 10), (40, 10), (10, 40))
SMALLER_TRIANGLE = outline((10, 10), (36, 10), (10, 38))


def question(**keys):
    return validate(with_lesions(**keys)).questions[-1]


def sized(shape, size):
    return shape | {"size": size}


def label_of(study, photograph):
    row = study.labels().get(photograph.pk)
    return row and (row["resolution"], row["lesions"])


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([dot(1, 1) | {"class": "drusen"}], "needs a class from: microaneurysm, haem"),
        ([dot(1, 1), dot(-1, 1)], "Shape 2 of “lesions” has a fault in “points”"),
        ([dot("1", 1)], "has a fault in “points”"),
        ([dot(1, 1) | {"note": "Mrs Smith"}], "has a fault in “note”"),
        ([dot(1, 1) | {"class": "haemorrhage"}], "needs two opposite corners"),
        ([box(5, 5, 9, 5)], "has no width or no height"),
        ([outline((1, 1), (2, 2))], "needs 3 to 2,000 points"),
        ([outline(*[(n, n % 2) for n in range(2001)])], "needs 3 to 2,000 points"),
        ([dot(1, 1)] * 1001, "at most 1,000 shapes, not 1,001"),
        ([outline(*[(n, n % 2) for n in range(2000)])] * 16, "30,000 points in all, not 32,000"),
    ],
)
def test_faulty_shapes_and_too_many_are_refused_with_the_cause(shapes, message):
    with pytest.raises(Refusal, match=message):
        question().clean(shapes)


def test_a_script_may_use_an_alias_leave_out_the_shape_and_give_any_two_corners():
    given = [{"class": "MA", "points": [[1.239, 2]]}, box(9, 2, 5, 7)]
    assert question().clean(given) == [dot(1.24, 2), box(5, 2, 9, 7)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"classes": [CLASSES[0] | {"key": "0"}]}, r"classes › 1 › key\): choose an unused key"),
        (
            {"classes": [CLASSES[0], CLASSES[1] | {"value": "microaneurysm"}]},
            r"classes › 2 › value\): the value “microaneurysm” is",
        ),
        ({"classes": [CLASSES[0] | {"shape": "oval"}]}, r"classes › 1 › shape\)"),
        ({"min_overlap": 0}, r"min_overlap\)"),
    ],
)
def test_a_faulty_question_is_refused_with_the_place_named(keys, message):
    with pytest.raises(Refusal, match=message):
        question(**keys)


def test_each_lesion_is_kept_once_whatever_the_order_of_graders():
    answers = [
        [box(0, 0, 10, 10), sized(dot(50, 50), 4), TRIANGLE],
        [SMALLER_TRIANGLE, box(2, 0, 12, 10), sized(dot(53, 50), 4), sized(dot(58, 50), 4)],
        [box(0, 0, 10, 10) | {"class": "other"}, box(8, 0, 18, 10)],
    ]
    shared = [box(1, 0, 11, 10), sized(dot(51.5, 50), 4), TRIANGLE]
    for keep, expected in {
        "majority": shared,
        "any": [*shared, answers[1][3], *answers[2]],
    }.items():
        first, *others = (question(keep=keep).common_answer(each) for each in permutations(answers))
        assert sorted(first, key=str) == sorted(expected, key=str)
        assert others == [first] * 5


@pytest.mark.parametrize(
    ("keys", "agree"),
    [
        ({}, False),
        ({"min_agreement": 0.8}, True),
        ({"min_agreement": 0.8, "min_overlap": 0.7}, False),
    ],
)
def test_the_protocol_says_how_closely_compared_shapes_must_agree(keys, agree):
    answers = [[box(0, 0, 10, 10), TRIANGLE], [box(2, 0, 12, 10), SMALLER_TRIANGLE, dot(5, 5)]]
    assert (question(compared=True, **keys).common_answer(answers) is not None) == agree


def test_models_learn_the_same_with_shapes_as_without():
    plain, drawn = validate(built_in_source("icdr")), validate(with_lesions())
    assert outputs_of(drawn) == outputs_of(plain)
    labels = [(answers, plain.findings(answers)) for answers in (MODERATE, showing(TRIANGLE))]
    assert str(truth_of(drawn, labels[1:])) == str(truth_of(plain, labels[:1]))


def test_shapes_that_differ_need_no_adjudicator_and_all_reach_the_label(study):
    photograph = ask_for_lesions(study).add(speckles(1).resize((300, 200)))
    study.alice.grade(showing(dot(20, 20), box(0, 0, 10, 10)))
    assert "shapes" not in study.bob.grade(showing(dot(21, 21), TRIANGLE))
    resolution, shapes = label_of(study, photograph)
    assert resolution == "agreed"
    assert sorted(shapes, key=str) == [TRIANGLE, box(0, 0, 10, 10), sized(dot(20.5, 20.5), 2)]


def test_compared_shapes_go_to_the_adjudicator_whose_own_become_the_label(study):
    photograph = ask_for_lesions(study, compared=True).add()
    study.alice.grade(showing(box(0, 0, 10, 10), TRIANGLE))
    study.bob.grade(showing(box(2, 0, 12, 10)))
    assert not label_of(study, photograph)

    assignment = study.carol.next()
    compared = assignment["shapes"]["lesions"]
    assert sorted(len(grade["answers"]["lesions"]) for grade in assignment["grades"]) == [1, 2]
    assert (compared["shared"], compared["consensus"]) == ([box(1, 0, 11, 10)], None)
    assert compared["all"] == [box(1, 0, 11, 10), TRIANGLE]
    study.carol.act(assignment, "grade", answers=showing(SMALLER_TRIANGLE))
    assert label_of(study, photograph) == ("adjudicated", [SMALLER_TRIANGLE])

    page = f"photographs/{photograph.pk}/"
    assert study.maria.open(page).text.count("<polygon") == 1
    assert study.maria.open(page, shapes=1).text.count("<polygon") == 2
    assert "Hard exudate (outline)" in study.maria.open("protocol/").text


def test_three_graders_who_all_draw_differently_go_to_the_senior_and_exclude_nothing(study):
    ask_for_lesions(study, compared=True).configure(policy="triple")
    study.add()
    for number, grader in enumerate([study.alice, study.bob, study.dave], 1):
        grader.grade(showing(dot(10 * number, 10)))
    assert len(study.carol.next()["shapes"]["lesions"]["all"]) == 3


def test_a_shape_must_lie_on_the_photograph_and_a_grade_can_be_sent_twice(study):
    ask_for_lesions(study).add(Image.new("RGB", (60, 40), "orange"))
    assignment = study.alice.next()
    refused = study.alice.act(assignment, "grade", answers=showing(dot(60, 40), dot(30, 41)))
    assert refused.status_code == 400
    assert "Shape 2 of “lesions” lies outside the photograph, which is 60 by 40" in refused.text
    for status in 201, 200:
        sent = study.alice.act(assignment, "grade", answers=showing(sized(dot(60, 40), 99)))
        assert (sent.status_code, sent.json()["answers"]) == (
            status,
            showing(sized(dot(60, 40), 0.4)),
        )
    assert study.alice.act(assignment, "amend", answers=showing(dot(61, 1))).status_code == 400


def test_a_grader_reviews_their_shapes_beside_the_adjudicators(study, settings):
    ask_for_lesions(study).add()
    study.alice.grade(showing(dot(12, 24), answers=MILD))
    study.bob.grade(showing(box(1, 1, 9, 9)))
    study.carol.grade(showing(TRIANGLE))
    settings.AMEND_WINDOW *= 0
    page = study.alice.open("review/").text
    assert (page.count("<polygon"), page.count('cx="25.000%" cy="50.000%"')) == (1, 1)
    [case] = study.alice.get("overruled/").json()["results"]
    assert case["adjudicator"]["shapes"] == {"lesions": [TRIANGLE]}


def test_quality_gives_each_class_its_share_of_matches_and_their_overlap(study):
    ask_for_lesions(study).add_many(6)
    for _ in range(6):
        study.alice.grade(showing(box(0, 0, 10, 10), box(20, 20, 30, 30), dot(5, 5)))
        study.bob.grade(showing(box(0, 0, 10, 8), dot(5, 5)))
    dots, boxes, outlines = study.maria.get("quality/").json()["lesions"]
    assert (dots["matched"]["value"], dots["overlap"]) == (1, None)
    assert (boxes["matched"]["value"], boxes["matched"]["n"]) == (pytest.approx(2 / 3), 18)
    assert (boxes["overlap"]["value"], boxes["overlap"]["n"]) == (0.8, 6)
    assert (outlines["shapes"], outlines["matched"]) == (0, None)
    assert "<b>67%</b>" in study.maria.open("quality/").text


def test_a_sheet_that_disputes_a_label_does_not_dispute_its_shapes(study):
    photograph = ask_for_lesions(study, compared=True).add()
    for grader in study.alice, study.bob:
        grader.grade(showing(TRIANGLE))
    study.import_grades(photograph.pk, NORMAL)
    assert study.carol.next()["shapes"]["lesions"]["consensus"] == [TRIANGLE]


def test_a_reader_studys_answers_hold_the_shapes(study):
    photograph = ask_for_lesions(study).add()
    study.import_grades(photograph.pk, showing(TRIANGLE))
    made = study.maria.post("studies/", {"name": "Pilot", "readers": ["alice", "bob"]})
    assert made.status_code == 201, made.text
    study.alice.grade(showing(box(1, 1, 9, 9)))
    answers = study.maria.get(f"studies/{made.json()['id']}/answers.csv").getvalue().decode()
    assert "haemorrhage" in answers
    assert "exudate" in answers


def test_shapes_too_many_for_a_cell_are_said_to_be_so():
    text = question().as_text([dot(1000.25, 1000.25)] * 1000)
    assert text == "1000 shapes, too many for a cell"
    with pytest.raises(ValueError, match="only a COCO file"):
        question().read_cell(text, str)
