"""Numeric questions: their range, agreement, rules, sheets and figures."""

import numpy as np
import pytest

from annotation.errors import Refusal
from annotation.projects.settings import publish_protocol
from annotation.protocols.files import validate
from annotation.protocols.question_types.base import Significance
from annotation.protocols.question_types.number import Number
from methods.stats.reliability import intraclass_correlation
from tests.support.exporting import lines
from tests.support.glaucoma import GLAUCOMA, disc
from tests.support.importing import Desk

THICKNESS = Number(name="crt", text="Thickness", minimum=-20, maximum=2000, unit="µm")


@pytest.fixture
def discs(study):
    publish_protocol(actor=None, project=study.project, source=GLAUCOMA)
    return study


@pytest.mark.parametrize(
    ("text", "number"),
    [("0,7", 0.7), (".5", 0.5), ("310 μm", 310), ("310.0", 310), ("−2,5", -2.5), ("7E-01", 0.7)],
)
def test_a_number_is_read_as_people_write_it(text, number):
    assert repr(THICKNESS.read_cell(text, str)) == repr(number)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,200", "could have a decimal comma"),
        ("2001", "outside the range -20 to 2000 µm"),
        ("3 mm", "not a number"),
        ("<5", "not a number"),
        ("inf", "not a number"),
    ],
)
def test_what_is_not_clearly_a_number_in_range_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        THICKNESS.read_cell(text, str)


@pytest.mark.parametrize(
    ("ratios", "consensus"),
    [
        ((0.7, 0.8), 0.75),
        ((0.3, 0.4, 0.32), 0.32),
        ((0.3, 0.41), None),
        ((0.68, 0.7), None),  # One is glaucoma, and the other is not.
        ((0.9, 0.92), None),  # One is urgent.
    ],
)
def test_numbers_agree_within_the_tolerance_and_on_one_side_of_each_limit(ratios, consensus):
    protocol, grades = validate(GLAUCOMA), [disc(each) for each in ratios]
    assert protocol.common(grades).get("cdr") == consensus
    assert protocol.differences(grades) == ([] if consensus else ["cdr"])


@pytest.mark.parametrize(
    ("limits", "worst"),
    [({"at least 300"}, 280), ({"at most 100"}, 150), ({"below 200", "above 300"}, 150)],
)
def test_an_eye_has_its_most_abnormal_measurement(limits, worst):
    significance = Significance(limits, set())
    assert THICKNESS.roll_up([150, 280], significance, complete=True) == worst
    assert THICKNESS.roll_up([150], significance, complete=False) is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("at least 0.7", "0.7", "Write one as “at least 0.5”"),
        ("at least 0.7", "at least 70", "outside the range of “cdr”, 0 to 1"),
        ("maximum: 1", "maximum: 0", "must be above the minimum"),
        ("maximum: 1", "maximum: nan", "maximum"),
        ("tolerance: 0.1", "tolerance: 10", "any two answers would agree"),
        ("notch: no}", "notch: no, cdr: 0.3}", "always enter a measurement"),
        (
            "rim\n    when: {gradable: [yes]}",
            "rim\n    when: {cdr: [above 0]}",
            "an option",
        ),
    ],
)
def test_a_faulty_numeric_question_is_refused(old, new, message):
    with pytest.raises(Refusal, match=message):
        validate(GLAUCOMA.replace(old, new))


def test_the_icc_is_that_of_shrout_and_fleiss():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    icc = intraclass_correlation(np.ravel(ratings), np.repeat(range(6), 4))
    assert (icc.value, icc.low, icc.high) == pytest.approx((0.17, -0.13, 0.72), abs=0.005)


def test_graded_numbers_reach_the_label_the_urgent_list_and_quality(discs):
    ratios = [(0.7, "0,8"), (0.2, 0.5), (0.95, 0.95)]
    photographs = []
    for first, second in ratios:
        photographs.append(discs.add())
        discs.alice.grade(disc(first))
        discs.bob.grade(disc(second))
    discs.carol.act(discs.carol.next(stage="adjudication"), "grade", answers=disc(0.3))

    labels = [discs.labels()[each.pk] for each in photographs]
    assert [(row["cdr"], row["glaucoma"], row["resolution"]) for row in labels] == [
        (0.75, "yes", "agreed"),
        (0.3, "no", "adjudicated"),
        (0.95, "yes", "agreed"),
    ]
    assert "Cup-to-disc ratio: 0.95" in discs.maria.open("urgent/").text
    assert "Cup-to-disc ratio: at least 0.7" in discs.maria.open("protocol/").text
    [figures] = discs.maria.get("quality/").json()["measurements"]
    assert (figures["n"], figures["within_tolerance"]["value"]) == (3, pytest.approx(2 / 3))
    assert figures["icc"]["value"] == pytest.approx((56 - 5) / (56 + 5))  # The two mean squares.
    assert "Intraclass correlation" in discs.maria.open("quality/").text


def test_a_sheet_with_decimal_commas_gives_labels_and_names_what_is_out_of_range(discs, tmp_path):
    for name, eye in ("a.jpg", "left"), ("b.jpg", "right"):
        discs.add(name=name, patient="p", eye=eye)
    desk = Desk(tmp_path, discs.project)
    assert "“70” under “CDR” is outside the range 0 to 1" in desk.grades("file;CDR\na;70\n").said
    assert not desk.grades("file;CDR\na;0,7\nb;0,35\n").failed
    assert desk.answers("cdr") == {"a.jpg": 0.7, "b.jpg": 0.35}
    [patient] = lines(discs.maria, level="patient")
    assert (patient["cdr"], patient["glaucoma"]) == (0.7, "yes")
