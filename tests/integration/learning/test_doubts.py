import pytest

from annotation.blinding.disclosure import Disclosure
from annotation.models import Exposure, Photograph, Role, Split
from learning.models import Doubt
from learning.training.label_errors import restore_unreadable
from tests.support.cast import MODERATE, NORMAL


@pytest.fixture(scope="module")
def clinic(module_clinic):
    clinic = module_clinic
    clinic.add(80, graded=True, gap=8)
    for split in Split.TRAIN, Split.VALIDATION, Split.TEST:
        clinic.grade(clinic.add(1, referable=True, gap=8, split=split)[0], NORMAL)
    clinic.study.configure(supply="batch")
    clinic.run_round()
    return clinic


@pytest.fixture
def study(clinic, db, without_compacting):
    clinic.study.project.refresh_from_db()
    return clinic.study


@pytest.fixture
def wrong(study):
    """The one training photograph that is plainly diseased, and labelled normal."""
    return Photograph.objects.training().last()


def send(person, photograph, count=20):
    return person.send(f"cameras/{photograph.camera_id}/send-doubted/", count=count).text


def label(photograph):
    return Photograph.objects.get(pk=photograph.pk).consensus


def test_a_doubted_label_is_read_again_blind_and_the_history_says_why(study, wrong):
    assert "Sent 1 photograph for another blind read." in send(study.maria, wrong)
    assert not Exposure.objects.exists()
    assignment = study.alice.grade(MODERATE)
    assert study.photograph_of(assignment) == wrong
    assert "doubt" not in str(assignment).lower()
    restore_unreadable()
    study.bob.grade(MODERATE)
    assert label(wrong).targets["referable"] == "yes"
    assert "so maria had it read again" in study.maria.open(f"photographs/{wrong.pk}/").text
    assert "1 with a changed referral" in study.maria.open(f"cameras/{wrong.camera_id}/").text


def test_a_label_that_a_second_read_confirms_is_not_sent_again(clinic, study, wrong):
    send(study.maria, wrong)
    study.alice.grade(NORMAL)
    study.bob.grade(NORMAL)
    assert clinic.run_round().version.doubts[0][0] == wrong.pk
    assert "No doubted label can be read again" in send(study.maria, wrong)


def test_a_label_is_not_sent_once_its_doubt_is_out_of_date(study, wrong):
    study.maria.send(f"photographs/{wrong.pk}/reopen/")
    study.alice.grade(MODERATE)
    study.bob.grade(MODERATE)
    assert "No doubted label can be read again" in send(study.maria, wrong)


@pytest.mark.parametrize("lacking", ["blind graders", "an adjudicator"])
def test_a_label_stays_in_force_where_readers_are_lacking(study, wrong, lacking):
    if lacking == "an adjudicator":
        study.join("carol")
    else:
        for person in study.alice, study.bob:
            Disclosure.to(person.user, study.project).reveal_labels()
    assert "It doubts 1 that too few people" in study.maria.open(f"cameras/{wrong.camera_id}/").text
    assert "No doubted label can be read again" in send(study.maria, wrong)
    assert label(wrong) == wrong.consensus


def test_a_label_comes_back_for_good_when_nobody_is_left_to_finish(study, wrong):
    send(study.maria, wrong)
    study.alice.grade(MODERATE)
    study.join("dave")
    assignment = study.bob.next()
    restore_unreadable()
    assert label(wrong) is None
    study.bob.act(assignment, "skip", reason="unsure")
    restore_unreadable()
    assert label(wrong) == wrong.consensus
    assert wrong.requests.current().get() == wrong.consensus.request
    assert "The earlier label was restored" in study.maria.open(f"photographs/{wrong.pk}/").text
    study.join("dave", Role.GRADER)
    assert "No doubted label can be read again" in send(study.maria, wrong)


def test_a_manager_who_sends_by_count_learns_nothing_and_can_still_grade(study, wrong):
    gina = study.join("gina", Role.MANAGER, Role.GRADER)
    for page in send(gina, wrong), gina.open("audit/", action="labels.doubted").text:
        assert wrong.name not in page
        assert f"photographs/{wrong.pk}/" not in page
    assert "read again" not in gina.open(f"photographs/{wrong.pk}/").text
    assert study.photograph_of(gina.next()) == wrong


def test_only_a_manager_sends_and_only_a_sound_count(study, wrong):
    assert "managers" in send(study.alice, wrong)
    assert "as a whole number" in send(study.maria, wrong, count="some")
    assert "from 1 to 100" in send(study.maria, wrong, count=-1)
    assert not Doubt.objects.exists()
