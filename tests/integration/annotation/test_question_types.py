"""The contract that every type of question keeps. A new type adds its sample to SAMPLES."""

import json
from itertools import permutations
from typing import Any, NamedTuple

import pytest
import yaml
from django.contrib.staticfiles import finders

from annotation.errors import Refusal
from annotation.projects.settings import publish_protocol
from annotation.protocols.files import validate
from annotation.protocols.question_types import QUESTION_TYPES
from annotation.protocols.question_types.base import Question, Significance
from learning.training.outputs import outputs_of, truth_of
from tests.support.exporting import lines
from tests.support.importing import Desk


class Count(Question):
    """A type with no options, an answer of 0, a tolerance, and nothing for models to learn."""

    widget = "choice.js"
    identifying = False

    type: str = "count"
    tolerance: int

    def clean(self, given):
        if type(given) is not int:
            raise Refusal(f"“{self.name}” takes a whole number.")
        return given

    def common_answer(self, answers):
        return max(answers) if max(answers) - min(answers) <= self.tolerance else None

    def label(self, answer):
        return f"{answer} seen"

    def read_cell(self, text, value_of):
        if not text.isdecimal():
            raise ValueError("is not a whole number")
        return int(text)

    def roll_up(self, answers, significance, *, complete):
        return sum(answers) if complete and {type(each) for each in answers} == {int} else None


class Sample(NamedTuple):
    keys: dict[str, Any]
    """What the type needs in a protocol file."""
    answer: Any
    contrary: Any
    """An answer that disagrees with the first."""


OPTIONS = [{"value": value, "label": value.upper()} for value in "abc"]
SAMPLES = {
    "single": Sample({"options": OPTIONS}, "a", "c"),
    "ordinal": Sample({"options": OPTIONS}, "a", "c"),
    "multiple": Sample({"options": OPTIONS}, ["a", "b"], ["c"]),
    "number": Sample({"minimum": 0, "maximum": 1, "tolerance": 0.1}, 0, 0.7),
    "shapes": Sample(
        {"classes": [{"value": "a", "label": "A", "shape": "box"}], "compared": True},
        [{"class": "a", "shape": "box", "points": [[1, 2], [30, 40]]}],
        [],
    ),
    "count": Sample({"tolerance": 1}, 0, 5),
}
FOREIGN_ANSWERS = ["gone", ["gone"], 0.5, [{"x": 0.5, "y": 0.5}]]
INSIGNIFICANT = Significance(set(), set())

every_type = pytest.mark.parametrize("name", [*QUESTION_TYPES, "count"])


@pytest.fixture(autouse=True)
def count_is_registered(monkeypatch):
    monkeypatch.setitem(QUESTION_TYPES, "count", Count)


def source_with(**keys):
    yes_or_no = [{"value": value, "label": value} for value in ("no", "yes")]
    questions = [
        {"name": "sick", "text": "Sick", "options": yes_or_no},
        {"name": "asked", "text": "Asked", **keys},
    ]
    targets = [{"name": "referable", "label": "Referable", "yes_if": {"sick": ["yes"]}}]
    return yaml.dump({"name": "p", "title": "P", "questions": questions, "targets": targets})


def source_of(name):
    return source_with(type=name, **SAMPLES[name].keys)


def question_of(name):
    return validate(source_of(name)).questions[1]


def answering(answer):
    return {"sick": "no", "asked": answer}


@every_type
def test_a_type_is_registered_under_its_name_and_has_a_widget(name):
    question = question_of(name)
    assert (type(question), question.type) == (QUESTION_TYPES[name], name)
    assert question.identifying in (True, False)
    assert finders.find(f"frontend/workstation/widgets/{question.widget}")


@every_type
def test_a_clean_answer_survives_storage_and_has_its_own_words(name):
    question, (_, *answers) = question_of(name), SAMPLES[name]
    for answer in answers:
        assert question.clean(json.loads(json.dumps(answer))) == answer
    assert len({"", *map(question.label, answers)}) == 3


@every_type
@pytest.mark.parametrize("given", [None, True, "", {"a": 1}, [[]], float("nan")], ids=repr)
def test_what_is_no_answer_is_refused_with_the_question_named(name, given):
    with pytest.raises(Refusal, match="“asked”"):
        question_of(name).clean(given)


@every_type
def test_agreement_does_not_depend_on_the_order_of_graders(name):
    question, (_, answer, contrary) = question_of(name), SAMPLES[name]
    assert question.common_answer([answer]) == question.common_answer([answer, answer]) == answer
    for answers in permutations([answer, answer, contrary]):
        assert question.common_answer(answers) is None


@every_type
def test_answers_to_an_earlier_question_of_another_type_can_still_be_exported(name):
    question, answer = question_of(name), SAMPLES[name].answer
    assert question.roll_up([answer], INSIGNIFICANT, complete=True) == answer
    for foreign in FOREIGN_ANSWERS:
        assert question.without_aliases(foreign) == foreign
        assert question.as_text(foreign)
        json.dumps(question.roll_up([foreign, answer], INSIGNIFICANT, complete=True))


@pytest.mark.parametrize(
    ("keys", "answer", "learned"),
    [
        ({"options": OPTIONS}, "b", {"asked=a": 0, "asked=b": 1, "asked=c": 0}),
        ({"options": OPTIONS[:2]}, "b", {"asked=b": 1}),
        ({"options": OPTIONS, "ordinal": True}, "c", {"grade of asked": 2}),
        ({"options": OPTIONS[:2], "multiple": True}, ["a"], {"asked=a": 1, "asked=b": 0}),
        (
            {"options": OPTIONS, "multiple": True, "ordinal": True},
            ["a", "b"],
            {"grade of asked": 1},
        ),
        ({"type": "count", "tolerance": 1}, 3, {}),
    ],
)
def test_models_learn_what_the_type_offers(keys, answer, learned):
    protocol = validate(source_with(**keys))
    truth = truth_of(protocol, [(answering(answer), {"referable": "no"})])
    names = [output.name for output in outputs_of(protocol) if "asked" in output.name]
    assert {name: truth[name].item() for name in names} == learned


@every_type
def test_a_type_is_graded_adjudicated_exported_and_imported(name, study, tmp_path):
    _, answer, contrary = SAMPLES[name]
    publish_protocol(actor=None, project=study.project, source=source_of(name))
    served = study.alice.get("protocols/2/").json()["questions"][1]
    assert served.keys() >= SAMPLES[name].keys.keys()
    assert served["type"] == name

    study.add(name="graded.jpg", eye="left")
    study.alice.grade(answering(answer))
    study.bob.grade(answering(contrary))
    study.carol.act(study.carol.next(stage="adjudication"), "grade", answers=answering(answer))
    for level in "image", "eye":
        [row] = lines(study.maria, level=level)
        assert (row["asked"], "adjudicated" in row["resolution"]) == (answer, True)
    for page in "protocol/", "quality/", "photographs/", "export/":
        assert study.maria.open(page).status_code == 200

    other, desk = study.add(name="imported.jpg"), Desk(tmp_path, study.project)
    refused = desk.grades("file,sick,asked\nimported.jpg,no,rubbish\n")
    assert refused.failed
    assert "“rubbish” under “asked”" in refused.said
    exported = study.maria.get("consensus.csv").getvalue().decode()
    done = desk.grades(exported.replace("graded.jpg", "imported.jpg"), "--column", "patient=ignore")
    assert not done.failed, done.said
    assert study.labels()[other.pk]["asked"] == answer


def test_answers_that_the_type_finds_close_enough_need_no_adjudicator(study):
    publish_protocol(actor=None, project=study.project, source=source_of("count"))
    photograph = study.add()
    study.alice.grade(answering(3))
    study.bob.grade(answering(4))
    row = study.labels()[photograph.pk]
    assert (row["resolution"], row["asked"]) == ("agreed", 4)


@pytest.mark.parametrize("name", ["ordinal", "multiple"])
def test_a_choices_type_can_be_written_as_its_key(name):
    assert validate(source_with(options=OPTIONS, **{name: True})) == validate(source_of(name))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"type": "essay"}, r"questions › 2 › type\): choose a type from single, ordinal"),
        ({"type": "single", "multiple": True, "options": OPTIONS}, "its type contradicts"),
        ({"multiple": "perhaps", "options": OPTIONS}, r"questions › 2 › multiple\)"),
        ({"type": "count"}, r"questions › 2 › tolerance\): field required"),
        ({"type": "count", "tolerance": 1, "options": OPTIONS}, r"questions › 2 › options\)"),
    ],
)
def test_a_faulty_type_is_refused_with_the_place_named(keys, message):
    with pytest.raises(Refusal, match=message):
        validate(source_with(**keys))
