"""Grading an eye from all its fields at once."""

import pytest
from django.utils import timezone

from annotation.errors import Refusal
from annotation.grading.imported import ImportedLabel, LabelOutcome, record_labels
from annotation.grading.managing import refer_to_adjudicator, reopen_photograph, set_gold
from annotation.grading.reader_studies import start_study
from annotation.grading.rereading import withdraw_readings, work_of
from annotation.models import Grade, Photograph, ReadingRequest, Role
from annotation.photographs.details_batch import DetailsBatch
from annotation.photographs.gallery import PhotographFilter
from annotation.photographs.set_aside import bring_back, set_aside
from annotation.photographs.storing import Details, update_details
from annotation.projects.settings import publish_protocol
from annotation.projects.staffing import stranded
from annotation.quality.everyday import everyday_grades
from learning.corrections.photographs import preview_removal, remove
from learning.erasure.erasing import erase_patient
from learning.planning.planner import forecast_study
from learning.reports.paper.reference import _routes
from learning.sources.moving import move_photographs
from tests.support.cast import MODERATE, NORMAL, SEVERE, Study
from tests.support.eyes import add_eye, publish, queue
from tests.support.graded import let_time_pass
from tests.support.lesions import ask_for_lesions

pytestmark = pytest.mark.django_db


@pytest.fixture
def study(study):
    return publish(study, grade_by="eye")


@pytest.fixture
def graded(study):
    """The macula and the disc of an eye that alice and bob have found moderate."""
    fields = add_eye(study)
    study.alice.grade(MODERATE), study.bob.grade(MODERATE)
    return fields


def grades(*photographs):
    """Each one's retinopathy grade, or else its state."""
    fresh = (Photograph.objects.get(pk=each.pk) for each in photographs)
    return [each.consensus.answers["dr"] if each.consensus else each.state for each in fresh]


def fields_in(assignment):
    return [each["field"] for each in (assignment, *assignment["other_fields"])]


def correct(study, photograph, **details):
    update_details(
        actor=None,
        project=study.project,
        photograph_id=photograph.pk,
        details=Details(photograph.name, **details),
        replace=True,
    )


def test_a_two_field_study_takes_half_the_readings(study):
    def readings_for(study):
        for eye in "right", "left":
            add_eye(study, eye=eye)
        forecast = forecast_study(study.project, study.project.cameras.get(), {"new_patients": 9e3})
        for grader in study.alice, study.bob:
            while (assignment := grader.next())["id"]:
                grader.act(assignment, "grade", answers=MODERATE)
        assert [row["dr"] for row in study.labels().values()] == ["2"] * 4
        agreement = len(everyday_grades(study.project).rows)
        return study.project.readings.count(), agreement, forecast.left.readings.value

    by_eye, by_photograph = readings_for(study), readings_for(Study("singly"))
    assert by_eye[:2] == (4, 4)
    assert by_photograph == (8, 8, pytest.approx(2 * by_eye[2], abs=2))


def test_graders_and_the_adjudicator_get_the_same_eye_whichever_field_was_queued(study):
    disc, macula = add_eye(study, ("disc", "macula"))
    fellow, *_ = add_eye(study, ["macula"], eye="left")
    queue(study, disc)
    first, second = study.alice.grade(MODERATE), study.bob.grade(SEVERE)
    assert grades(macula, disc) == ["queued", "queued"]
    ruling = study.carol.grade(SEVERE)

    for assignment in first, second, ruling:
        assert fields_in(assignment) == ["macula", "disc"]
        assert [each["eye"] for each in assignment["visit"]] == ["left"]
    shown = study.alice.get(first["other_fields"][0]["picture"]).content
    assert shown == study.maria.open(f"photographs/{disc.pk}/picture/").content
    assert grades(macula, disc, fellow) == ["3", "3", "pool"]
    [route] = _routes(study.project.photographs.labelled())
    assert (route.grades, route.photographs) == (2, 2)


def test_exports_say_what_was_graded_as_an_eye(study, graded):
    sideless = add_eye(study, eye="")
    for _ in sideless:
        assert "other_fields" not in study.alice.grade()
        study.bob.grade()
    rows = study.labels()
    assert [rows[each.pk]["graded_as"] for each in graded] == ["eye"] * 2
    assert [rows[each.pk]["graded_as"] for each in sideless] == ["photograph"] * 2
    given = study.maria.get("grades/").json()["results"]
    assert [row["photograph"] for row in given if row["graded_as"] == "eye"] == [graded[0].pk] * 2


@pytest.mark.slow
def test_other_visits_cameras_and_patients_are_other_eyes(study):
    add_eye(study, ["macula"])
    for other in {"visit": "2025-03-01"}, {"camera": "topcon"}, {"patient": ""}, {"patient": ""}:
        add_eye(study, ["disc"], **other)
    assert [study.alice.grade()["other_fields"] for _ in range(5)] == [[]] * 5


@pytest.mark.slow
def test_amending_referring_and_reopening_act_on_the_whole_eye(study):
    macula, disc = add_eye(study)
    own = study.alice.grade(MODERATE)
    study.bob.grade(MODERATE)
    study.alice.act(own, "amend", answers=NORMAL)
    assert grades(macula, disc) == ["queued"] * 2
    study.carol.grade(NORMAL)
    refer_to_adjudicator(actor=None, photograph=disc)
    assert grades(macula, disc) == ["queued"] * 2
    study.carol.grade(SEVERE)
    assert grades(macula, disc) == ["3"] * 2
    reopen_photograph(actor=None, photograph=disc)
    assert grades(macula, disc) == ["queued"] * 2
    study.dave.grade(), study.bob.grade()
    assert grades(macula, disc) == ["0"] * 2


def test_a_late_field_has_the_eye_read_again(study):
    [macula] = add_eye(study, ["macula"])
    study.alice.grade()
    [disc] = add_eye(study, ["disc"])
    assert fields_in(study.bob.grade()) == ["macula"]
    assert grades(macula, disc) == ["0", "pool"]
    assert fields_in(study.alice.grade(SEVERE)) == ["macula", "disc"]
    assert grades(macula, disc) == ["queued"] * 2
    study.bob.grade(SEVERE)
    assert grades(macula, disc) == ["3"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("leaving", [0, 1], ids=["the first field", "the second"])
class TestAFieldLeaves:
    def test_one_that_is_set_aside_takes_the_label_along_and_brings_it_back(
        self, study, graded, leaving
    ):
        ids = {"actor": None, "project": study.project, "ids": [graded[leaving].pk]}
        set_aside(**ids)
        assert grades(graded[leaving], graded[1 - leaving]) == ["set_aside", "queued"]
        bring_back(**ids)
        assert grades(*graded) == ["2"] * 2
        assert not study.dave.next()["id"]

    def test_one_that_is_removed_leaves_the_other_to_be_read_alone(self, study, graded, leaving):
        gone, left = [graded[leaving].pk], graded[1 - leaving]
        preview = preview_removal(project=study.project, ids=gone)
        assert "will be read again: 1." in " ".join(preview.of_grading)
        remove(None, study.project, gone)
        correct(study, left, attributes={"age": "60"})
        assert grades(left) == ["queued"]
        assert fields_in(study.dave.grade()) == [left.field]

    def test_one_of_the_other_eye_is_read_apart(self, study, graded, leaving):
        correct(study, graded[leaving], eye="left")
        assert grades(*graded) == ["queued"] * 2
        assert [study.dave.grade()["other_fields"] for _ in graded] == [[], []]
        assert Grade.objects.count() == 4

    def test_one_that_moves_to_another_camera_is_read_apart(self, study, graded, leaving):
        move_photographs(actor=None, project=study.project, ids=[graded[leaving].pk], to="topcon")
        assert grades(*graded) == ["queued"] * 2


@pytest.mark.slow
def test_an_eye_whose_fields_are_corrected_one_by_one_keeps_its_label(study, graded):
    for photograph in graded:
        correct(study, photograph, patient="HN-8", visit="2024-03-02")
    assert grades(*graded) == ["2"] * 2
    assert not study.dave.next()["id"]


@pytest.mark.slow
def test_a_sheet_that_shows_two_graded_eyes_to_be_one_has_it_read_again(study):
    fields = add_eye(study, ["macula"]) + add_eye(study, ["disc"], eye="left")
    for _ in fields:
        study.alice.grade(), study.bob.grade()
    row = fields[1].pk, Details(fields[1].name, eye="right")
    batch = DetailsBatch(study.project, [row], replace=True)
    batch.take(*row), batch.save(None)
    assert grades(*fields) == ["queued"] * 2
    assert fields_in(study.dave.next()) == ["macula", "disc"]


@pytest.mark.slow
def test_erasing_the_patient_takes_the_whole_eye(study, graded):
    erase_patient(actor=None, project=study.project, patient="HN-7")
    assert not ReadingRequest.objects.exists()
    assert not Grade.objects.exists()


@pytest.mark.slow
def test_imported_labels_and_an_eyes_label_never_replace_each_other(study):
    macula, disc = add_eye(study)
    study.import_grades(macula.pk, SEVERE)
    assert fields_in(study.alice.grade()) == ["disc", "macula"]
    study.bob.grade()
    assert grades(macula, disc) == ["3", "0"]

    macula, disc = add_eye(study, eye="left")
    label = [ImportedLabel(SEVERE, list(SEVERE))]
    study.alice.grade()
    assert record_labels(study.project, disc.pk, label) == LabelOutcome.BEING_READ
    study.bob.grade()
    assert record_labels(study.project, disc.pk, label) == LabelOutcome.GRADED_AS_EYE
    assert grades(macula, disc) == ["0"] * 2


@pytest.mark.parametrize(
    "look",
    [
        lambda person, disc: person.post(f"photographs/{disc.pk}/reveal/"),
        lambda person, disc: person.get("photographs/", labels=True, field="disc"),
        lambda person, disc: person.get("consensus/"),
    ],
    ids=["revealed", "in the gallery", "downloaded"],
)
def test_whoever_has_seen_one_fields_grades_is_not_given_the_eye(study, graded, look):
    erin = study.join("erin", Role.MANAGER, Role.GRADER)
    assert look(erin, graded[1]).status_code < 300
    add_eye(study, ["temporal"])
    assert not erin.next()["id"]
    assert len(fields_in(study.dave.next())) == 3
    assert not erin.next()["id"]


@pytest.mark.slow
def test_an_eye_that_nobody_is_blind_to_is_stranded(study):
    macula, disc = add_eye(study)
    queue(study, macula)
    for name in "alice", "bob", "dave":
        study.join(name, Role.MANAGER, Role.GRADER).post(f"photographs/{disc.pk}/reveal/")
    assert list(stranded(study.project)) == [macula]


def test_no_field_tells_a_grader_who_can_amend_whether_they_agreed(study):
    _, disc = add_eye(study)
    erin = study.join("erin", Role.MANAGER, Role.GRADER)
    erin.grade(), study.bob.grade()
    assert erin.get("consensus/").json()["results"] == []
    assert erin.get(f"photographs/{disc.pk}/").json()["sight"] == "none"
    assert erin.act(erin.get("queue/recent/").json()[0], "amend", answers=SEVERE).status_code == 200


@pytest.mark.slow
def test_each_fields_history_has_the_eyes_grades(study, graded):
    history = study.maria.get(f"photographs/{graded[1].pk}/").json()["history"]
    assert [each["details"]["by"] for each in history if each["kind"] == "grade"] == [
        "alice",
        "bob",
    ]
    assert "Graded as an eye" in study.maria.open(f"photographs/{graded[1].pk}/").text


@pytest.mark.slow
def test_a_gold_eye_looks_like_any_other_and_comes_once(study, graded, monkeypatch):
    set_gold(actor=None, photograph=graded[1], gold=True)
    unlike = add_eye(study, patient="HN-8")
    for photograph, label in zip(unlike, (NORMAL, SEVERE), strict=True):
        study.import_grades(photograph.pk, label)
    set_gold(actor=None, photograph=unlike[0], gold=True)
    study.configure(gold_rate=0.5)
    monkeypatch.setattr("random.choices", lambda purposes, weights: purposes[:1])
    monkeypatch.setattr("random.choice", lambda ids: min(ids, key=lambda pk: pk != graded[1].pk))
    add_eye(study, patient="HN-9")
    check, ordinary = study.dave.grade(SEVERE), study.dave.grade()
    assert [study.photograph_of(each).patient.identifier for each in (check, ordinary)] == [
        "HN-7",
        "HN-9",
    ]
    assert (check.keys(), fields_in(check)) == (ordinary.keys(), fields_in(ordinary))
    assert grades(*graded) == ["2"] * 2


@pytest.mark.slow
def test_a_reader_study_sends_each_eye_once(study, graded):
    choice = PhotographFilter({}, member=study.project.memberships.get(user=study.maria.user))
    start_study(name="s", readers=[study.dave.user], choice=choice)
    assert fields_in(study.dave.grade()) == ["macula", "disc"]
    assert not study.dave.next()["id"]


@pytest.mark.slow
@pytest.mark.parametrize(("scored", "state"), [(2, "0"), (1, "queued")])
def test_a_model_stands_in_only_if_it_judged_every_field(study, scored, state):
    study.configure(policy="disagreements")
    fields = add_eye(study)
    queue(study, *fields)
    findings = study.project.protocol.findings(NORMAL)
    ReadingRequest.objects.filter(photograph__in=fields[:scored]).update(model_findings=findings)
    study.alice.grade()
    assert grades(*fields) == [state] * 2


@pytest.mark.slow
def test_a_damaged_field_withholds_its_eye(study):
    _, disc = add_eye(study)
    assignment = study.alice.next()
    disc.original.storage.delete(disc.original.name)
    assert study.alice.get(assignment["other_fields"][0]["picture"]).status_code == 409
    assert not study.alice.next()["id"]


def test_shapes_cannot_be_asked_of_an_eye(study):
    source = ask_for_lesions(study).project.protocol_versions.latest().source
    with pytest.raises(Refusal, match="is drawn on one photograph"):
        publish_protocol(actor=None, project=study.project, source=f"{source}\ngrade_by: eye\n")


@pytest.mark.slow
def test_a_graders_withdrawn_work_has_the_whole_eye_read_once_more(study, graded):
    ids = list(work_of(study.project, study.bob.user).values_list("pk", flat=True))
    since = timezone.now().isoformat()
    withdraw_readings(actor=None, project=study.project, user=study.bob.user, ids=ids)
    assert grades(*graded) == ["queued"] * 2
    changed = study.maria.get("consensus/", changed_since=since).json()["results"]
    assert [row["resolution"] for row in changed] == ["withdrawn"] * 2
    study.dave.grade(MODERATE)
    assert grades(*graded) == ["2"] * 2


def test_every_field_of_a_disputed_eye_is_with_the_adjudicator(study):
    add_eye(study)
    study.alice.grade(MODERATE), study.bob.grade(SEVERE)
    progress = study.maria.get("overview/").json()["progress"]
    assert (progress["in_dispute"], progress["queued"]) == (2, 0)
    assert "Adjudicate 1 eye" in study.carol.open().text


def test_the_preview_of_reading_again_counts_every_field(study, graded):
    study.project.memberships.filter(user=study.dave.user).update(grader=False)
    effects = study.maria.get(f"members/{study.bob.user.pk}/read-again/").json()["effects"]
    assert effects[0] == "It touches 2 photographs of 1 patient."
    assert effects[1] == "It withdraws 1 grade and 0 rulings, and with them 2 labels."
    assert "their place on 2 photographs" in effects[2]


def test_an_overruled_grader_is_shown_every_field_of_the_eye(study):
    _, disc = add_eye(study)
    study.alice.grade(NORMAL), study.bob.grade(MODERATE), study.carol.grade(MODERATE)
    let_time_pass()
    [address] = study.alice.get("overruled/").json()["results"][0]["other_fields"]
    assert f'src="{address}"' in study.alice.open("review/").text
    shown = study.alice.get(address).content
    assert shown == study.maria.open(f"photographs/{disc.pk}/picture/").content


def test_previews_count_an_eyes_second_field_as_graded(study, graded):
    for address, more in ("set-aside", {}), ("move", {"to": "topcon"}):
        asked = {"ids": [graded[1].pk], "dry_run": True, **more}
        reply = study.maria.client.post(f"/api/v1/projects/study/photographs/{address}/", asked)
        assert "With a grade: 1." in reply.json()["effects"]
