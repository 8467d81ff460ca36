"""Operators, clinicians' sign-offs, and a visit's result as a page and as FHIR."""

import csv
import io
import json
import re
from unittest.mock import patch

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext
from fhir.resources.R4B.diagnosticreport import DiagnosticReport
from rest_framework.test import APIClient

from annotation.accounts.members import add_token
from annotation.grading.reader_studies import possible_readers
from annotation.models import AuditEntry, Role
from annotation.projects.splits import patient_for
from imaging.tags import Demographics
from learning.erasure.erasing import erase_patient
from learning.models import Screening, SignOff
from learning.screening.fhir import CODES, SNOMED
from tests.support.cast import MODERATE, PROLIFERATIVE, run_jobs
from tests.support.receiver import Receiver
from tests.support.screening import EYES, healthy_pair, post, retina, said, screen
from tests.support.webhooks import Subscription

pytestmark = pytest.mark.slow

REASON = "Drusen, and <b>no</b> exudates"


@pytest.fixture
def otto(study):
    return study.join("otto", Role.OPERATOR)


@pytest.fixture
def clara(study):
    return study.join("clara", Role.CLINICIAN)


def referred_pair():
    return retina(seed=1004), retina(MODERATE, 1005)


def urgent_pair():
    return retina(seed=1006), retina(PROLIFERATIVE, 1003)


class Visit:
    """A screening's first visit. Its address is the same for the page and the API."""

    def __init__(self, sender, pictures, **details):
        self.reply = screen(sender, *pictures, **{"patient": "0412", "eye": EYES} | details)
        self.screening = f"screenings/{self.reply['id']}/"
        self.address = f"{self.screening}visits/{self.reply['visits'][0]['id']}/"

    def result(self, person):
        return person.get(self.address).json()

    def sign(self, person, **decision):
        decision = {"revision": self.result(person)["revision"]} | decision
        return person.post(f"{self.address}sign-off/", decision)

    def correct(self, person, **details):
        reply = person.client.patch(f"/api/v1/projects/study/{self.screening}", details)
        assert reply.status_code == 200, reply.content
        return reply.json()

    def page(self, person):
        return words(person.open(self.address))

    def fhir(self, person):
        reply = person.get(f"{self.address}fhir/")
        assert reply["Content-Type"] == "application/fhir+json"
        DiagnosticReport.model_validate_json(reply.content)
        # What FHIR's invariants ask, and the library does not check.
        report = json.loads(reply.content)
        referred_to = set(re.findall(r'"reference": "#(.*?)"', reply.text))
        assert sorted(referred_to) == sorted(each["id"] for each in report["contained"])
        assert not re.search(r': (null|""|\[\]|\{\})', reply.text)
        return report


def words(page):
    assert page.status_code == 200
    return " ".join(re.sub(r"<[^>]*>", " ", page.text).split())


def code(concept):
    [coding] = concept["coding"]
    return coding["system"], coding["code"]


def awaiting(person):
    return [each["patient"] for each in person.get("awaiting-sign-off/").json()["results"]]


def test_an_operators_token_screens_and_sees_only_what_they_sent(study):
    olga = study.join("olga")
    call_command("add_member", "study", "olga", role=["operator"], stdout=io.StringIO())
    olga.client = APIClient(
        headers={"Authorization": f"Token {add_token(actor=None, user=olga.user)}"}
    )
    others = Visit(study.maria, referred_pair(), patient="not-theirs")
    own = Visit(olga, healthy_pair())

    assert own.result(olga)["recommendation"] == "routine"
    assert said(olga.get("screenings/").json()["results"], "patients") == [(["0412"],)]
    picture = f"images/{others.reply['results'][0]['id']}/picture/"
    visit = others.address.removeprefix(others.screening)
    hidden = [others.screening, others.address, own.screening + picture, own.screening + visit]
    assert {olga.get(address).status_code for address in hidden} == {404}
    assert olga.get("consensus/").status_code == olga.get("erasures/").status_code == 403


def test_the_clinics_staff_land_on_their_own_pages_and_every_link_there_opens(study, otto, clara):
    Visit(study.maria, referred_pair(), patient="not-theirs")
    visit = Visit(otto, healthy_pair()[:1], eye="left")
    for person, front in (otto, "screenings/"), (clara, "awaiting-sign-off/"):
        assert (
            person.get("/")["Location"] == person.open()["Location"] == f"/projects/study/{front}"
        )
        pages = [person.open(each) for each in (front, visit.screening, visit.address)]
        links = set(re.findall(r'<a\s[^>]*href="(/[^"#]*)', "".join(page.text for page in pages)))
        assert [link for link in links if person.get(link).status_code >= 400] == []
        assert ("not-theirs" in pages[0].text) == (person is clara)


def test_an_operator_learns_nothing_of_other_patients_from_a_conflict(study, otto):
    right, left = healthy_pair()
    screen(study.maria, right, patient="first-secret")
    study.add(left, patient="second-secret")
    visit = Visit(otto, (right, left))

    assert said(visit.reply["results"], "error", "photograph") == 2 * [
        ("was already stored under another patient", None)
    ]
    telling = r"secret|as photograph \d|in screening \d"
    replies = [otto.get(visit.screening + end) for end in ("", "results.csv")]
    replies += [otto.get(visit.address + end) for end in ("", "fhir/")]
    replies += [otto.open(page) for page in ("screenings/", visit.screening, visit.address)]
    assert [reply for reply in replies if re.search(telling, reply.text)] == []
    assert len(set(re.findall(telling, study.maria.open(visit.screening).text))) == 3


def test_an_operator_cannot_learn_a_birth_date_by_typing_an_id(study, otto, clara):
    for born in ("1950-01-02", "1960-03-04"):
        patient_for(study.project, "4711", fingerprint="", demographics=Demographics("", born))
    assert "1950" in post(study.maria, retina(seed=1001), patient="4711").text
    refusal = post(otto, retina(seed=1001), patient="4711")
    assert (refusal.status_code, "19" in refusal.text) == (400, False)

    visit = Visit(otto, healthy_pair(), patient="4711 (2)")
    assert "1960-03" not in visit.page(otto) + str(visit.fhir(otto))
    assert "Born 1960-03-04" in visit.page(clara)
    patient = visit.fhir(clara)["contained"][0]
    assert (patient["identifier"], patient["birthDate"]) == ([{"value": "4711"}], "1960-03-04")


def test_a_grader_who_becomes_an_operator_loses_the_study(study):
    study.add()
    assignment = study.alice.grade()
    alice = study.join("alice", Role.OPERATOR)
    assert alice.get(f"/api/v1/assignments/{assignment['id']}/picture/").status_code == 404
    assert alice.user not in possible_readers(study.project)


def test_a_result_says_what_why_by_which_model_and_that_nobody_has_signed(otto):
    page = Visit(otto, urgent_pair(), visit="2026-05-06").page(otto)
    assert "Patient 0412 Visit 2026-05-06" in page
    assert "Refer Urgent Not signed off." in page
    assert re.search(r"Left eye: the probability of “Referable” is \S+%, and the threshold", page)
    assert "Right eye: the" not in page
    assert "Promoted by override Model 1" in page
    assert "not an approved medical device" in page


def test_the_fhir_report_is_saved_as_a_json_file_named_after_its_visit(otto):
    visit = Visit(otto, healthy_pair())
    name = f"result-{visit.reply['id']}-{visit.reply['visits'][0]['id']}.json"
    assert f'download="{name}"' in otto.open(visit.address).text


def test_an_overruling_is_shown_beside_the_models_result_everywhere(study, otto, clara):
    visit = Visit(otto, referred_pair())
    with Receiver() as receiver:
        hook = Subscription(study, receiver)
        assert visit.sign(clara, recommendation="routine", comment=REASON).status_code == 201
        [(event, about)] = hook.news()

    [shown] = otto.get(visit.screening).json()["visits"]
    assert (event, about["visit"]) == ("screening.signed_off", shown["id"])
    assert said([shown], "recommendation", "review") == [("refer", "overruled")]
    assert said([shown["sign_off"]], "clinician", "recommendation", "urgent", "comment") == [
        ("clara", "routine", False, REASON)
    ]
    lines = otto.get("screenings/").json()["results"]
    assert said(lines, "recommendations", "clinician_recommendations", "reviews") == [
        ({"refer": 1}, {"routine": 1}, {"overruled": 1})
    ]
    rows = csv.DictReader(io.StringIO(otto.get(f"{visit.screening}results.csv").text))
    assert set(said(rows, "visit_recommendation", "clinician_recommendation", "clinician")) == {
        ("refer", "routine", "clara")
    }
    assert "Refer Routine follow-up Overruled" in words(otto.open("screenings/"))
    assert "Overruled by clara: Routine follow-up" in words(otto.open(visit.screening))
    patient = f"patients/{study.project.patients.get(identifier='0412').pk}/"
    assert study.maria.get(patient).json()["screenings"][0]["sign_off"] == shown["sign_off"]
    assert "Overruled by clara: Routine" in words(study.maria.open(f"photographs/{patient}"))
    page = visit.page(otto)
    assert "Routine follow-up Signed off by clara" in page
    assert "&lt;b&gt;no&lt;/b&gt;" in page
    assert "which was overruled: Refer" in page
    entry = AuditEntry.objects.get(action="screening.signed_off")
    assert (entry.actor, set(entry.details)) == ("clara", {"number", "visit"})


def test_an_unsound_decision_is_refused_with_its_cause(otto, clara):
    visit = Visit(otto, referred_pair())
    for decision, cause in [
        ({"recommendation": "routine", "comment": " "}, "give a reason"),
        ({"recommendation": "discharge", "comment": REASON}, "one of: refer, retake, routine"),
        ({"recommendation": "routine", "urgent": True, "comment": REASON}, "Only a referral"),
        ({"recomendation": "routine", "comment": REASON}, "no field"),
        ({"comment": "x" * 501}, "500 characters"),
    ]:
        reply = visit.sign(clara, **decision)
        assert (reply.status_code, cause in reply.text) == (400, True), reply.text
    assert not SignOff.objects.exists()


def test_every_decision_is_kept_once_and_none_overrides_a_colleague_unseen(study, otto, clara):
    visit, colin = Visit(otto, healthy_pair()), study.join("colin", Role.CLINICIAN)
    before = visit.result(colin)["revision"]
    decision = {"recommendation": "refer", "urgent": True, "comment": REASON, "revision": before}
    assert visit.sign(clara, **decision).json() == visit.sign(clara, **decision).json()
    assert visit.sign(colin, revision=before).status_code == 409
    assert visit.sign(colin).status_code == 201

    result = visit.result(otto)
    assert said(result["sign_offs"], "clinician", "overrules") == [
        ("clara", True),
        ("colin", False),
    ]
    assert result["sign_off"] == result["sign_offs"][-1]
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        SignOff.objects.update(comment="")


def test_a_result_that_changes_needs_a_new_sign_off(study, otto, clara):
    visit = Visit(otto, healthy_pair(), eye=["right", ""])
    visit.sign(clara)
    stale = visit.result(clara)["revision"]
    visit.correct(study.maria)
    assert (visit.result(clara)["review"], awaiting(clara)) == ("signed_off", [])

    visit.correct(study.maria, images=[{"id": visit.reply["results"][1]["id"], "eye": "left"}])
    result = visit.result(clara)
    assert said([result], "recommendation", "review", "sign_off") == [("routine", "changed", None)]
    assert result["sign_offs"][0]["result"]["recommendation"] == "retake"
    assert "the result has changed, and needs a new sign-off" in visit.page(otto)
    assert awaiting(clara) == ["0412"]
    assert visit.sign(clara, revision=stale).status_code == 409
    page = clara.send(visit.address, revision=stale, recommendation="retake", comment="Typed")
    assert "Nothing was signed" in page.text
    assert re.search(r">\s*Typed</textarea>", page.text)
    assert SignOff.objects.count() == 1

    visit.sign(clara)
    visit.correct(study.maria, patient="0413")
    assert said([visit.result(clara)], "patient", "review") == [("0413", "changed")]


def test_a_sign_off_follows_its_pictures_when_visits_are_split_and_joined(study, otto, clara):
    visit = Visit(otto, healthy_pair())
    visit.sign(clara)
    first = visit.reply["results"][0]["id"]
    split = visit.correct(study.maria, images=[{"id": first, "patient": "0999"}])
    assert said(split["visits"], "patient", "review") == [("0412", "changed"), ("0999", "changed")]
    assert visit.result(clara)["patient"] == "0412"
    visit.correct(study.maria, patient="0412")
    assert visit.result(clara)["review"] == "signed_off"


def test_a_visit_whose_job_was_cancelled_is_announced_and_listed_until_it_is_screened(
    study, otto, clara, hook
):
    with patch("learning.screening.intake.WAIT_SECONDS", 0):
        reply = post(otto, *urgent_pair(), patient="0412", eye=EYES)
    screening = Screening.objects.get(pk=reply.json()["id"])
    study.root.post(f"/api/v1/jobs/{screening.job_id}/cancel/")
    assert hook.news() == [("screening.failed", {"project": "study", "screening": screening.pk})]
    assert re.search(
        "1 visit has no result .* 0412 .* Cancelled", words(clara.open("awaiting-sign-off/"))
    )

    study.root.post(f"/api/v1/jobs/{screening.job_id}/retry/")
    run_jobs()
    assert awaiting(clara) == ["0412"]
    assert "no result" not in words(clara.open("awaiting-sign-off/"))


def test_urgent_visits_await_first_and_a_longer_list_takes_no_more_queries(study, otto, clara):
    def queries():
        clara.open("awaiting-sign-off/")
        with CaptureQueriesContext(connection) as captured:
            clara.open("awaiting-sign-off/")
        return len(captured)

    Visit(otto, healthy_pair(), patient="routine")
    few = queries()
    Visit(otto, [retina(seed=1007)], patient="retake", eye="left")
    referred = Visit(otto, referred_pair(), patient="refer")
    Visit(otto, urgent_pair(), patient="urgent")
    assert awaiting(clara) == ["urgent", "refer", "retake", "routine"]
    assert queries() == few

    referred.sign(clara, urgent=True, comment=REASON)
    assert awaiting(clara) == ["urgent", "retake", "routine"]
    referred.correct(study.maria, visit="2026-05-06")
    assert awaiting(clara) == ["refer", "urgent", "retake", "routine"]


def test_a_clinician_who_grades_chooses_to_look_and_is_then_not_asked_to_grade(study, otto, clara):
    gina = study.join("gina", Role.CLINICIAN, Role.GRADER)
    visit = Visit(otto, referred_pair())
    visit.sign(clara, recommendation="routine", comment=REASON)
    Visit(otto, urgent_pair(), patient="hurry")
    assert gina.open(visit.address)["Location"].endswith(visit.screening)
    pages = "".join(words(gina.open(each)) for each in ("screenings/", visit.screening))
    assert not re.search("Overruled by|Routine follow-up|Drusen", pages)
    assert "hurry" not in words(gina.open("awaiting-sign-off/"))
    assert not gina.user.sightings.exists()

    assert "hurry" in words(gina.send("awaiting-sign-off/"))
    visit.result(gina)
    sent = study.maria.post(f"{visit.screening}send/", {}).json()["photographs"]
    assert len(sent) == 2
    assert gina.next()["id"] is None
    assert study.alice.next()["id"]


def test_sign_offs_go_with_an_erased_patient_and_with_a_deleted_screening(study, otto, clara):
    mistyped, other = Visit(otto, healthy_pair()), Visit(otto, referred_pair(), patient="0500")
    mistyped.sign(clara, comment="first")
    other.sign(clara, comment="second")
    mistyped.correct(study.maria, patient="0413")
    erase_patient(actor=None, project=study.project, patient="0413")
    run_jobs()
    assert [each.comment for each in SignOff.objects.all()] == ["second"]
    study.maria.client.delete(f"/api/v1/projects/study/{other.screening}")
    assert not SignOff.objects.exists()


def test_the_fhir_report_is_valid_and_its_status_follows_the_sign_offs(study, otto, clara):
    visit = Visit(otto, urgent_pair(), visit="2026-05-06")
    report = visit.fhir(otto)
    assert (report["status"], report["effectiveDateTime"]) == ("preliminary", "2026-05-06")
    assert [code(each)[1] for each in report["conclusionCode"]] == [
        "recommendation-refer",
        "urgent-yes",
    ]
    eyes = [each for each in report["contained"] if "bodySite" in each]
    assert {code(each["bodySite"]): code(each["valueCodeableConcept"]) for each in eyes} == {
        (SNOMED, "1290032005"): (CODES, "recommendation-routine"),
        (SNOMED, "1290031003"): (CODES, "recommendation-refer"),
    }

    visit.sign(clara)
    assert visit.fhir(otto)["status"] == "final"
    visit.correct(study.maria, visit="Baseline")
    assert visit.fhir(otto)["status"] == "preliminary"
    visit.sign(clara, recommendation="retake", comment=REASON)
    amended = visit.fhir(otto)
    assert (amended["status"], amended["identifier"]) == ("amended", report["identifier"])
    assert [code(each)[1] for each in amended["conclusionCode"]] == ["recommendation-retake"]
    observations = {each["id"]: each for each in amended["contained"]}
    assert code(observations["visit"]["valueCodeableConcept"])[1] == "recommendation-refer"
    assert observations["decision"]["note"] == [{"text": REASON}]


def test_a_file_that_cannot_be_read_and_names_nobody_still_has_a_page_and_a_report(otto):
    visit = Visit(otto, [SimpleUploadedFile("a.jpg", b"no picture")], patient="", eye="")
    assert "The file could not be read, so the visit cannot be cleared." in visit.page(otto)
    assert "subject" not in visit.fhir(otto)
