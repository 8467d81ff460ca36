"""A report's first screen, and the parts and files that a paper needs."""

import csv
import io
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from django.utils import timezone

from annotation.grading.managing import queue_photographs
from annotation.models import AuditEntry, Examination, Patient, Photograph, Split
from annotation.typed_json import as_json
from learning.models import Look, ModelVersion, Report
from learning.versions.gate import change_gate, run_gate
from tests.integration.learning.test_reports import MARKUP, ODD, SICK, WELL, make, read, shown
from tests.support.cast import MODERATE, NORMAL, PROLIFERATIVE, SEVERE, UNGRADABLE

pytestmark = pytest.mark.django_db

LENIENT = {"sensitivity": 0.8, "specificity": 0.7, "lower_bound": 0.3, "referable_patients": 5}


@pytest.fixture(scope="module")
def clinic(module_clinic):
    """A model, and a test set with one of every way to be left out."""
    clinic = module_clinic
    clinic.add(16, graded=True, gap=3)
    clinic.run_round()
    grades = [*[MODERATE] * 5, *[SEVERE] * 5, PROLIFERATIVE, *[NORMAL] * 9]
    for number, answers in enumerate(grades):
        looks = {0: WELL, 11: SICK, 12: ODD}.get(number, WELL if answers == NORMAL else SICK)
        attributes = {
            "age": str(40 + number) if number else "",
            "sex": "F" if number < 7 else "M" if number % 2 else "m ",
            "site": "North" if number < 11 else "=South" if number < 18 else "Lone Farm",
            "name": f"Person {number}",
        }
        shown(clinic, looks, answers, patient=f"p{number}", eye="left", attributes=attributes)
    shown(clinic, WELL, UNGRADABLE, patient="p1", eye="right")
    waiting = shown(clinic, WELL, None, patient="late", eye="right")
    shown(clinic, WELL, NORMAL, patient="late", eye="right", field_name="disc")
    Photograph.objects.filter(pk=waiting).update(state="queued")
    return clinic


@pytest.fixture(scope="module")
def report(clinic):
    return make(clinic)


def download(clinic, report, name, **query):
    reply = clinic.study.maria.get(f"reports/{report['id']}/files/{name}", **query)
    assert reply.status_code == 200
    return reply.content.decode()


def table(clinic, report, name):
    return list(csv.reader(io.StringIO(download(clinic, report, name))))


def summary(clinic, report):
    return download(clinic, report, "summary.txt")


def ask(clinic, **criteria):
    change_gate(actor=None, project=clinic.study.project, **criteria)


def test_the_answer_is_the_gates_judgement_and_changes_no_standing(clinic, report):
    version = ModelVersion.objects.get()
    assert version.judgement is None
    judgement = run_gate(actor=None, version=version)
    assert report["body"]["answer"]["judgement"] == as_json(judgement)
    for text in *read(clinic, report), summary(clinic, report):
        assert "We cannot tell yet." in text
        assert "it caught 90 and missed 10" in text
        assert "it cleared 77 and sent 23" in text  # Seven of nine, rounded against it.
        assert f"Grade about {judgement.more_patients} more test patients." in text
        assert "Left out: 1 of 21 test eyes" in text


@pytest.mark.slow
def test_a_pass_says_what_may_still_be_wrong_and_a_failure_says_why(clinic):
    ask(clinic, **LENIENT)
    passed = summary(clinic, make(clinic))
    assert "Yes, on these test patients." in passed
    assert "In truth it may still fall short." in passed
    assert "Try it on patients from elsewhere." in passed

    ask(clinic, specificity=0.8)
    failed = summary(clinic, make(clinic))
    assert "No. It makes too many needless referrals." in failed
    assert "The shortfall could be bad luck." in failed
    assert f"looked at {Look.objects.count()} times" in failed


@pytest.mark.slow
def test_a_cohort_that_falls_short_qualifies_a_pass(clinic):
    ask(clinic, **LENIENT)
    later = {"split": Split.COHORT, "cohort": MARKUP, "eye": "left"}
    for _ in range(5):
        patient = Photograph.objects.get(pk=shown(clinic, WELL, None, **later)).patient
        found = {"answers": MODERATE, "covers": ["dr"], "targets": {"referable": "yes"}}
        Examination.objects.create(patient=patient, eye="left", **found)
    shown(clinic, WELL, None, **later)
    aside = Photograph.objects.filter(pk=shown(clinic, WELL, None, **later))
    aside.update(state="set_aside", set_aside_reason="manager")

    report = make(clinic)

    assert "On the test patients, but not in every cohort." in summary(clinic, report)
    assert "it caught 0 of 5 referable eyes" in summary(clinic, report)
    cohort = report["body"]["sets"][1]
    assert {each["reason"]: each["count"] for each in cohort["flow"]["steps"][1]["excluded"]} == {
        "Not examined": 1,
        "Set aside, or of a field that is not graded": 1,
    }
    assert report["body"]["flow"][-1]["imported"] == Photograph.objects.count()
    assert ["Yes", "5 (100.0)"] in [
        [r[0], r[-1]] for r in table(clinic, report, "participants.csv")
    ]
    assert "was a clinical examination" in download(clinic, report, "reference-standard.txt")
    drawing = ElementTree.fromstring(download(clinic, report, f"{cohort['key']}-flow.svg"))
    assert MARKUP in "".join(drawing.itertext())


def test_what_has_happened_since_withdraws_the_answer(clinic, report):
    def reason():
        text = summary(clinic, report)
        assert "can no longer say" in text
        assert "it caught" not in text
        return text

    was = report["body"]["answer"]["judgement"]["criteria"]
    ask(clinic, **LENIENT)
    assert "changed what it asks" in reason()
    run_gate(actor=None, version=ModelVersion.objects.get())
    ask(clinic, **was)
    assert "another verdict" in reason()
    Patient.objects.filter(identifier="p1").update(moved_at=timezone.now())
    assert "The split or the camera’s data have" in reason()
    ModelVersion.objects.update(holds_erased=True)
    assert "erased" in reason()


def test_a_test_set_of_very_few_gets_no_verdict_flow_or_spread(clinic):
    Patient.objects.filter(split=Split.TEST).exclude(identifier__in=["p2", "p3"]).update(
        split=Split.VALIDATION
    )

    report = make(clinic)

    assert report["body"]["answer"]["judgement"] is None
    assert "flow" not in report["body"]["sets"][0]
    assert "Not at all.\nIt has been tested on 2 " in summary(clinic, report)
    assert {row[3] for row in table(clinic, report, "participants.csv")[4:]} == {"", "withheld"}


def test_the_flow_adds_up_from_import_to_the_two_by_two_table(clinic, report):
    test = report["body"]["sets"][0]
    steps = [
        (
            s.get("photographs"),
            s.get("eyes"),
            {e["reason"]: e["count"] for e in s.get("excluded", [])},
        )
        for s in test["flow"]["steps"]
    ]
    assert steps == [
        (39, None, {"Training": 16}),
        (
            23,
            None,
            {"Still being read": 1, "Ahead of the random order, or of the rest of its eye": 1},
        ),
        (21, 21, {"Ungradable, in whole or in part": 1}),
        (None, 20, {}),
    ]
    drawing = ElementTree.fromstring(download(clinic, report, "test-flow.svg"))
    words = [each.text.strip() for each in drawing.findall("{*}text")]
    assert words[-16:] == [
        *("Model refers", "12 eyes, 1 of them for a retake", "Model clears", "8 eyes"),
        *("Referable", "10 eyes", "True positive", "Not referable", "2 eyes", "False positive"),
        *("Referable", "1 eye", "False negative", "Not referable", "7 eyes", "True negative"),
    ]
    assert all("12 eyes, 1 of them for a retake" in text for text in read(clinic, report))


def test_participants_are_described_and_no_cell_gives_a_few_of_them_away(clinic, report):
    header, *rows = table(clinic, report, "participants.csv")

    assert header == ["Characteristic", "Training", "Validation", "Test"]
    assert [(row[0], row[3]) for row in rows] == [
        *[("Patients", "20"), ("Eyes", "21"), ("Photographs", "21")],
        ("Age, mean (SD)", f"50.0 ({np.std(range(41, 60), ddof=1):.1f})"),
        *[("Sex, patients (%)", ""), ("F", "7 (35.0)"), ("M", "13 (65.0)")],
        ("Site, patients (%)", ""),
        *[("'=South", "withheld"), ("North", "11 (55.0)"), ("Other values", "withheld")],
        *[("Referable, eyes (%)", ""), ("No", "9 (45.0)"), ("Yes", "11 (55.0)")],
        *[("Diabetic retinopathy, eyes (%)", ""), ("None", "9 (45.0)"), ("Mild", "0 (0.0)")],
        *[("Moderate", "withheld"), ("Severe", "5 (25.0)"), ("Proliferative", "withheld")],
    ]
    missing = {row[0].split(",")[0]: row[3] for row in table(clinic, report, "missing-data.csv")}
    assert [missing[name] for name in ("Age", "Name", "Referable")] == [
        "1 (5.0)",
        "0 (0.0)",
        "1 (4.8)",
    ]
    for text in *read(clinic, report), str(report):
        assert "Person" not in text
        assert "Lone Farm" not in text


@pytest.mark.slow
def test_the_count_of_referable_eyes_does_not_give_away_a_withheld_grade(clinic):
    for number, answers in enumerate([MODERATE, SEVERE, *[NORMAL | {"dr": "1"}] * 5]):
        shown(clinic, WELL, answers, patient=f"more{number}")

    test = {row[0]: row[3] for row in table(clinic, make(clinic), "participants.csv")}

    assert [test[name] for name in ("Yes", "Moderate", "Proliferative")] == [
        *("13 (48.1)", "withheld", "withheld")
    ]


@pytest.mark.slow
def test_the_reference_is_described_from_the_readings_that_were_done(clinic):
    study = clinic.study
    ids = [shown(clinic, WELL, None, attributes={"visual_acuity": "6/6"}) for _ in range(5)]
    queue_photographs(actor=None, project=study.project, ids=ids)
    first = dict(zip(ids, [NORMAL, NORMAL, NORMAL, MODERATE, MODERATE], strict=True))
    for person, grades in (study.alice, first), (study.bob, first | {ids[0]: MODERATE}):
        for _ in ids:
            assignment = person.next()
            person.act(assignment, "grade", answers=grades[study.photograph_of(assignment).pk])
    study.carol.grade(MODERATE)
    study.configure(policy="single")
    Photograph.objects.filter(pk__in=ids).update(drawn=True)

    report = make(clinic)

    words = download(clinic, report, "reference-standard.txt")
    for sentence in [
        "diabetic retinopathy (moderate, severe or proliferative)",
        "Two graders and one adjudicator took part in labelling five photographs.",
        "four were read by two graders, who agreed; one was read by two graders and then decided",
        "They were shown this clinical information: Visual acuity.",
        "they agreed on referral in 80.0% (95% CI 28.4% to 99.5%)",
        "Cohen’s κ 0.62",
        "Labels for 21 photographs were imported",
    ]:
        assert sentence in words
    assert "also managed" not in words


def test_every_file_is_in_the_zip_and_each_download_is_audited(clinic, report):
    maria, address = clinic.study.maria, f"reports/{report['id']}/"
    names = [each["name"] for each in maria.get(f"{address}files/").json()]

    archive = zipfile.ZipFile(io.BytesIO(maria.get(f"{address}files.zip").content))

    assert archive.namelist() == names
    assert {"test-referable-roc.svg", "subgroups.csv", "grades.csv", "mistakes.csv"} <= {*names}
    page = maria.open(address).text
    for name in names:
        assert f"files/{name}?" in page
        if name.endswith(".svg"):
            assert (
                ElementTree.fromstring(archive.read(name)).tag == "{http://www.w3.org/2000/svg}svg"
            )
    text = download(clinic, report, "accuracy.csv")
    assert archive.read("accuracy.csv").decode() == text
    assert download(clinic, report, "accuracy.csv", excel="true") == f"\ufeff{text}"
    rows = {tuple(row[:5]): row[5:] for row in csv.reader(io.StringIO(text))}
    found = report["body"]["answer"]["judgement"]["specificity"]
    assert rows["test", "as screened", "eye", "sensitive", "specificity"][:4] == [
        str(found[key]) for key in ("value", "low", "high", "n")
    ]
    assert maria.get(f"{address}files/readers.csv").status_code == 404
    assert AuditEntry.objects.filter(action="report.downloaded").count() == 3


@pytest.mark.slow
def test_a_targets_table_and_file_give_the_calibration_line(clinic, report):
    assert report["body"]["sets"][0]["targets"][0]["levels"]["eye"]["calibration_line"] is None
    shown(clinic, WELL / 2, NORMAL)

    report = make(clinic)

    slope = report["body"]["sets"][0]["targets"][0]["levels"]["eye"]["calibration_line"]["slope"]
    assert slope["n"] == 21
    assert all(f"<b>{slope['value']:.3f}</b>" in text for text in read(clinic, report))
    assert f"calibration_line.slope,{slope['value']}" in download(clinic, report, "accuracy.csv")


def test_a_report_from_before_these_parts_opens_without_them_and_has_its_own_files(clinic, report):
    def without(stored):
        new = ("answer", "participants", "reference_standard", "calibration_line")
        if isinstance(stored, list):
            return [*map(without, stored)]
        if not isinstance(stored, dict):
            return stored
        new += ("flow",) * ("key" in stored)
        return {key: without(value) for key, value in stored.items() if key not in new}

    Report.objects.update(body=without(as_json(Report.objects.get().body)))

    for text in read(clinic, report):
        assert "Flow of counts" in text
        assert not any(
            part in text for part in ("good enough", "Missing data", "Calibration slope")
        )
    reply = clinic.study.maria.get(f"reports/{report['id']}/files.zip")
    names = {*zipfile.ZipFile(io.BytesIO(reply.content)).namelist()}
    assert {"accuracy.csv", "test-referable-roc.svg"} <= names
    assert not {"summary.txt", "participants.csv", "test-flow.svg"} & names
