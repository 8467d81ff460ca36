import pytest

from annotation.errors import Refusal
from annotation.projects.settings import publish_protocol
from annotation.protocols.files import BUILT_IN, built_in_source, validate
from tests.support.cast import MILD, MODERATE, NORMAL, SEVERE, UNGRADABLE, Study

ICDR = built_in_source("icdr")
NHS_NORMAL = validate(built_in_source("nhs")).normal


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_protocols_normal_is_negative_for_every_target(name):
    protocol = validate(built_in_source(name))
    assert set(protocol.findings(protocol.normal).values()) == {"no"}


@pytest.mark.parametrize(
    ("answers", "referable", "referable_dr", "vision_threatening", "any_dr"),
    [
        (MILD, "no", "no", "no", "yes"),
        (MODERATE, "yes", "yes", "no", "yes"),
        (SEVERE, "yes", "yes", "yes", "yes"),
        (MILD | {"dme": "yes"}, "yes", "yes", "yes", "yes"),
        (NORMAL | {"other": "yes"}, "yes", "no", "no", "no"),
        (NORMAL | {"dme": "cannot_assess"}, "unknown", "unknown", "unknown", "no"),
        (MODERATE | {"dme": "cannot_assess"}, "yes", "yes", "unknown", "yes"),
        (UNGRADABLE | {"visible_disease": "proliferative"}, "yes", "yes", "yes", "yes"),
        (UNGRADABLE, "unknown", "unknown", "unknown", "unknown"),
        (UNGRADABLE | {"visible_disease": "yes"}, "yes", "unknown", "unknown", "unknown"),
    ],
)
def test_icdr_targets(answers, referable, referable_dr, vision_threatening, any_dr):
    found = validate(ICDR).findings(answers)
    assert list(found.values()) == [referable, referable_dr, vision_threatening, any_dr]


def test_a_no_rests_on_the_covered_questions_and_a_blank_is_never_no():
    protocol, answers = validate(ICDR), {"gradable": "yes", "dr": "0"}
    assert protocol.findings(answers, ["gradable", "dr"])["referable"] == "no"
    assert protocol.findings(answers, ["gradable", "dr", "dme"])["referable"] == "unknown"
    assert protocol.findings({"gradable": "yes"}, ["gradable"])["referable"] == "unknown"


def test_nhs_never_clears_an_ungradable_macula():
    protocol = validate(built_in_source("nhs"))
    hidden = {k: v for k, v in NHS_NORMAL.items() if k != "maculopathy"} | {"macula_gradable": "no"}
    assert protocol.findings(protocol.clean(hidden))["referable"] == "unknown"
    assert protocol.findings(hidden | {"retinopathy": "R2"})["referable"] == "yes"
    assert protocol.is_urgent(NHS_NORMAL | {"retinopathy": "R3"})


def test_fundus12_takes_several_diseases_in_any_order(db):
    study = Study(protocol="fundus12")
    photograph = study.add()
    study.alice.grade({"overall": "abnormal", "diseases": ["glaucoma", "dr"]})
    study.bob.grade({"overall": "abnormal", "diseases": ["dr", "glaucoma"]})
    row = study.labels()[photograph.pk]
    assert (row["resolution"], row["diseases"]) == ("agreed", ["dr", "glaucoma"])
    assert (row["referable"], row["dr"], row["wet_amd"]) == ("yes", "yes", "no")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "when: {gradable: [yes]}",
            "when: {dme: [yes]}",
            r"Line 21 \(questions › 2 › when › dme\)",
        ),
        ("{dr: [4],", "{dr: [5],", r"urgent_if › dr\): “dr” has no answer “5”"),
        ("name: any_dr", "name: camera", "targets › 4 › name.*“camera” is taken"),
        ("name: any_dr", "name: reading_stage", "“reading_stage” is taken"),
        ("revision: 2\n", "main_target: refer\nrevision: 2\n", "no target is named “refer”"),
        ("    ordinal: true", "    ordnial: true", r"Line 22 \(questions › 2 › ordnial\): extra"),
        ("    ordinal: true", "    text: Again", r"questions › 2 › text\): this is given twice"),
        ("aliases: [U]", "aliases: [Yes]", "aliases.: “Yes” stands for another answer"),
        ("key: u", "key: r", r"options › 2 › key\): choose an unused key"),
        ("    text: Image quality\n", "", r"Line 6 \(questions › 1 › text\): field required"),
        ("dme: no, other: no}", "dme: no}", r"\(normal\): “other” needs an answer"),
        ("dr: 0, dme: no", "dr: 4, dme: no", r"\(normal\): these answers are referable or urgent"),
        ("targets: [referable]", "targets: [any_dr]", r"referrals\): one must have the target"),
        ("targets: [referable]", "targets: [sick]", "no target is named “sick”"),
        ("name: refer,", "name: routine,", "referrals › 1 › name.*“routine” is taken"),
        ("roll_up: any", "roll_up: required_fields", "name the required fields"),
        ("title: Int", "title: [Int", "Line 3: this is not valid YAML"),
        ("name: icdr", "name: &a icdr\nmore: *a", "Line 2: aliases"),
        ("name: icdr", "name: " + "[" * 5000, "Line 1: aliases and deep nesting"),
        (ICDR, "", "Line 1: a protocol starts with"),
    ],
    ids=lambda value: value[:24],
)
def test_a_faulty_file_is_refused_with_the_place_named(old, new, message):
    with pytest.raises(Refusal, match=message):
        validate(ICDR.replace(old, new, 1))


def test_a_new_version_breaks_neither_old_grades_nor_an_open_page(study):
    finished = study.add()
    study.alice.grade(MODERATE)
    study.bob.grade(MODERATE)
    begun = study.add()
    open_page = study.alice.next()
    renamed = ICDR.replace("name: other", "name: else").replace("other: ", "else: ")
    publish_protocol(actor=None, project=study.project, source=renamed)

    assert study.alice.act(open_page, "grade", answers=MILD).status_code == 201
    assert study.bob.grade(MILD)["protocol_version"] == 1
    later = study.add()
    new_normal = {"gradable": "yes", "dr": "0", "dme": "no", "else": "no"}
    assert [each.grade(new_normal)["protocol_version"] for each in (study.alice, study.bob)] == [
        2,
        2,
    ]
    assert study.bob.get("protocols/2/").json()["questions"][3]["name"] == "else"

    rows = [study.labels()[each.pk] for each in (finished, begun, later)]
    assert [(row["protocol_version"], row["other"], row["else"]) for row in rows] == [
        (1, "no", None),
        (1, "no", None),
        (2, None, "no"),
    ]
