"""Reports, asked for and read as a manager would."""

import re
from dataclasses import asdict

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from annotation.grading.reader_studies import start_study
from annotation.models import Examination, Photograph, Role, Split
from annotation.photographs.gallery import PhotographFilter
from annotation.projects.splits import join_patients
from jobs.models import Job
from jobs.runner import run_job
from learning.models import Look, ModelVersion
from learning.reports import cross_validation
from learning.versions.predictions import predict
from tests.integration.learning.conftest import SMALL, Clinic
from tests.support.cast import MODERATE, NORMAL, PROLIFERATIVE, UNGRADABLE, Study, run_jobs

TEST = {"split": Split.TEST}
SICK, WELL, ODD = np.zeros((3, 16))
SICK[0], WELL[0], ODD[:] = 3, -3, [-90, *[9] * 15]
MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def trained(clinic):
    clinic.add(16, graded=True, gap=3)
    clinic.run_round()
    return clinic


def shown(clinic, looks, answers, **details):
    """A test photograph that looks one way to the model, whatever its grade."""
    (pk,) = clinic.add(1, vectors=[looks], **TEST | details)
    if answers:
        clinic.grade(pk, answers)
    return pk


def make(clinic, **options):
    maria = clinic.study.maria
    reply = maria.post("reports/", {"camera": "eidon", **options})
    assert reply.status_code == 202, reply.content
    run_jobs()
    report = maria.get(f"reports/{reply.json()['id']}/").json()
    assert report["status"] == "done", report["error"]
    return report


def read(clinic, report):
    """The page, and the file."""
    maria, address = clinic.study.maria, f"reports/{report['id']}/"
    return maria.open(address).text, maria.get(f"{address}report.html").text


def referable(judged):
    return judged["targets"][0]["levels"]


def counts(figures):
    return tuple(figures["points"]["sensitive"][cell] for cell in ("tp", "fn", "tn", "fp"))


def test_each_level_and_each_way_with_ungradable_cases_has_its_own_counts(trained):
    for patient in "abc":  # One field shows the disease, and the fellow eye is well.
        shown(trained, SICK, MODERATE, patient=patient, eye="right", field_name="disc")
        shown(trained, WELL, MODERATE, patient=patient, eye="right", field_name="macula")
        shown(trained, WELL, NORMAL, patient=patient, eye="left", field_name="macula")
    shown(trained, SICK, NORMAL, patient="a", visit="later", eye="left")
    shown(trained, WELL, UNGRADABLE, patient="d", eye="left")
    shown(trained, ODD, NORMAL, patient="e", eye="left")
    shown(trained, WELL, NORMAL, patient="f", eye="left")
    waiting = shown(trained, SICK, None, patient="f", eye="right")
    Photograph.objects.filter(pk=waiting).update(state="queued")

    report = make(trained, prevalence=0.2)

    (test,) = report["body"]["sets"]
    levels = referable(test)
    assert {level: counts(each) for level, each in levels.items()} == {
        "image": (3, 3, 5, 1),
        "eye": (3, 0, 5, 1),
        "patient": (3, 0, 1, 1),
    }
    assert counts(test["ungradable_referred"]["eye"]) == (3, 1, 4, 2)
    assert counts(test["as_screened"]["eye"]) == (3, 0, 4, 2)
    point = levels["eye"]["points"]["sensitive"]
    assert point["ppv_at_prevalence"]["value"] == pytest.approx(0.2 / (0.2 + 0.8 / 6))
    assert (point["sensitivity"]["method"], point["specificity"]["method"]) == (
        "clopper_pearson",
        "exact",
    )
    assert np.sum(test["grades"][0]["levels"]["eye"]["confusion"], axis=1).tolist() == [
        6,
        0,
        3,
        0,
        0,
    ]
    flow = {column.pop("name"): column for column in report["body"]["flow"]}
    assert {key: count for key, count in flow["Test"].items() if count} == {
        **{"patients": 6, "imported": 14, "being_read": 1, "graded": 13},
        **{"identified_patients": 6, "ungradable": 1, "referable": 6, "not_referable": 6},
    }
    assert flow["All"]["imported"] == 30
    for text in read(trained, report):
        assert "needs at least" in text
        assert "Provisional" in text
        assert "not all graded" in text


def test_subgroups_and_fields_are_tested_and_their_names_stay_text(trained):
    for number in range(24):
        sick, missed = number < 18, number < 8
        site = MARKUP if missed else "North" if number % 4 else " north"
        details = {"patient": f"p{number}", "eye": "left"}
        details["attributes"] = {MARKUP: site, "age": str(40 + number), "nhs": f"N{number}X"}
        answers, looks = (MODERATE, WELL if missed else SICK) if sick else (NORMAL, WELL)
        shown(trained, WELL, answers, field_name="macula", **details)
        shown(trained, looks, answers, field_name=MARKUP, **details)

    report = make(trained)

    test = report["body"]["sets"][0]
    by_site, by_age = test["subgroups"]
    north, other = by_site["groups"]
    assert (north["name"], north["patients"], north["sensitivity"]["value"]) == ("North", 16, 1)
    assert other["difference"]["sensitivity"]["value"] == -1
    assert other["difference"]["sensitivity"]["p"] < 0.001
    assert {each["name"] for each in by_age["groups"]} == {
        "up to 47",
        "over 47, up to 55",
        "over 55",
    }
    assert [(row["name"], row["n"], row["sensitivity"]["value"]) for row in test["fields"]] == [
        ("macula", 24, 0),
        (MARKUP, 24, 10 / 18),
        (f"macula + {MARKUP}", 24, 10 / 18),
    ]
    assert test["fields"][2]["difference"]["sensitivity"]["p"] == pytest.approx(2 / 2**10)
    page, file = read(trained, report)
    for text in page, file:
        assert ("&lt;script&gt;" in text, MARKUP in text, "N3X" in text) == (True, False, False)
    assert not re.search(r"<script|<link|src=|href=\"[^#]|url\(", file)
    assert file.count("<svg") >= 3


def test_a_small_graded_study_is_cross_validated_without_leaks_between_a_patients_eyes(clinic):
    """Vectors say nothing of disease, and a patient's two eyes are twins."""
    for number in range(40):
        twins = clinic.rng.normal(size=(1, 200)).repeat(2, axis=0)
        clinic.add(2, graded=True, referable=number % 2 == 0, vectors=twins, patient=f"p{number}")
    clinic.run_round()

    test, folds = make(clinic)["body"]["sets"]

    assert (test["patients"], test["more_patients"], "targets" in test) == (0, 5, False)
    image = referable(folds)["image"]
    assert (folds["key"], image["n"], image["patients"]) == ("cross-validation", 80, 40)
    assert image["auroc"]["low"] < 0.5 < image["auroc"]["high"]
    assert image["points"]["sensitive"]["sensitivity"]["value"] >= 0.85


def test_cross_validation_has_a_rounds_guard_and_does_not_wait_for_one_straggler(
    clinic, monkeypatch
):
    clinic.add(100, graded=True, gap=3)
    clinic.run_round()
    clinic.add(1)
    assert "(1 to go)" in make(clinic)["body"]["not_cross_validated"]
    Photograph.objects.filter(state="pool").update(state="queued")
    guarded, out_of_distribution_check = [], cross_validation.out_of_distribution_check
    monkeypatch.setattr(
        cross_validation,
        "out_of_distribution_check",
        lambda rows, **kw: guarded.append(rows) or out_of_distribution_check(rows, **kw),
    )

    assert make(clinic)["body"]["sets"][1]["photographs"] == 100
    assert [len(rows) for rows in guarded] == [80] * 5
    assert all((rows.vectors == [clinic.vectors[pk] for pk in rows.ids]).all() for rows in guarded)


def test_a_report_says_how_many_urgent_eyes_are_flagged(clinic):
    for pk in clinic.add(6, referable=True, gap=9):
        clinic.grade(pk, PROLIFERATIVE)
    clinic.add(16, graded=True, gap=3)
    clinic.run_round()
    for looks, answers in [
        (3 * SICK, PROLIFERATIVE),
        (SICK / 2, PROLIFERATIVE),
        *[(WELL, NORMAL)] * 3,
    ]:
        shown(clinic, looks, answers)

    report = make(clinic)

    urgent = report["body"]["sets"][0]["targets"][-1]
    flagged = urgent["levels"]["eye"]["points"]["specific"]
    assert (urgent["label"], flagged["tp"], flagged["fn"]) == ("Urgent finding", 1, 1)
    assert all("flags these at the specific point" in text for text in read(clinic, report))


def test_a_cohort_is_judged_by_its_examinations_and_says_that_their_definition_differs(trained):
    for number in range(6):
        later = {"split": Split.COHORT, "cohort": "Later", "eye": "left"}
        pk = shown(trained, SICK if number < 2 else WELL, NORMAL, **later)
        Examination.objects.create(
            patient=Photograph.objects.get(pk=pk).patient,
            eye="left",
            answers={"gradable": "yes", "dr": "3" if number < 3 else "0"},
            covers=["dr"],
            targets={"referable": "yes" if number < 3 else "no"},
        )

    report = make(trained)

    _, examined, graded = report["body"]["sets"]
    assert (examined["reference"], counts(referable(examined)["eye"])) == (
        "examination",
        (2, 1, 3, 0),
    )
    assert (graded["reference"], counts(referable(graded)["eye"])) == ("consensus", (0, 0, 4, 2))
    assert not Look.objects.filter(purpose="report").exists()
    assert all(text.count("definitions of referable differ") == 1 for text in read(trained, report))


def test_an_examined_cohorts_ungradable_photographs_are_a_subgroup(trained):
    for answers in [NORMAL, UNGRADABLE] * 5:
        pk = shown(trained, WELL, answers, split=Split.COHORT, cohort="Later", eye="left")
        Examination.objects.create(
            patient=Photograph.objects.get(pk=pk).patient,
            **{"eye": "left", "answers": NORMAL, "covers": ["dr"], "targets": {"referable": "no"}},
        )

    [quality] = make(trained)["body"]["sets"][1]["subgroups"]

    assert {row["name"]: row["n"] for row in quality["groups"]} == {
        "gradable": 5,
        "to be retaken": 5,
    }


def test_readers_are_set_beside_the_model_and_hidden_from_one_who_is_still_reading(trained):
    study, given = trained.study, {}
    ids = trained.add(8, gap=3, **TEST)
    truth = {pk: index % 2 == 0 for index, pk in enumerate(ids)}

    def read_all(person, wrong=()):
        while (assignment := person.next())["id"]:
            pk = study.photograph_of(assignment).pk
            given[pk] = truth.get(pk, False) != (pk in wrong)
            person.act(assignment, "grade", answers=MODERATE if given[pk] else NORMAL)

    read_all(study.alice)
    read_all(study.bob)
    reading = study.join("rosa", Role.MANAGER)
    choice = PhotographFilter({"split": "test"}, member=study.maria.user.memberships.get())
    start_study(name="Experts", readers=[study.dave.user, reading.user], choice=choice)
    read_all(study.dave, wrong=ids[:1])

    report = make(trained)

    test = report["body"]["sets"][0]
    assert [(each["name"], each["contributed"]) for each in test["readers"]] == [
        ("alice", 8),
        ("bob", 8),
        ("dave", 0),
    ]
    dave = test["readers"][2]
    kappa = cohen_kappa_score([truth[pk] for pk in ids], [given[pk] for pk in ids])
    assert dave["reader"]["kappa"]["value"] == pytest.approx(kappa)
    assert (
        dave["difference"]["sensitivity"]["value"] == dave["model"]["sensitivity"]["value"] - 0.75
    )
    assert [each["name"] for each in test["made_by"]["people"]] == ["alice", "bob"]
    assert "Independent of the reference" in read(trained, report)[0]
    address = f"reports/{report['id']}/"
    assert reading.get(address).json()["body"]["sets"][0]["readers"] is None
    for reply in reading.open(address), reading.get(f"{address}report.html"):
        assert "dave" not in reply.text
    assert "dave" in study.maria.get(f"{address}files/readers.csv").text
    assert reading.get(f"{address}files/readers.csv").status_code == 404


def test_each_cameras_model_meets_each_test_set_and_a_patient_who_moves_makes_it_stale(trained):
    own = trained.add(8, graded=True, gap=3, **TEST)
    learned = trained.add(16, graded=True, gap=-3, camera="nidek")
    trained.add(8, graded=True, gap=-3, camera="nidek", **TEST)
    trained.run_round("nidek")

    report = make(trained)

    tables = {table["name"]: table["groups"] for table in report["body"]["cameras"]}
    here, there = tables["Model 1 of eidon"]
    assert (here["auroc"]["value"], there["auroc"]["value"], there["n"]) == (1, 0, 8)
    assert there["difference"]["auroc"]["p"] < 0.05
    assert [row["name"] for row in tables["Model 1 of nidek"]] == [
        "On nidek",
        "On eidon, whose training labels it borrowed",
    ]
    run_again = Job.objects.filter(task="learning.report")
    run_again.update(status="queued")
    run_job(run_again.get().pk)
    looks = Look.objects.filter(purpose="report").values_list("version__camera", "camera")
    assert len(looks) == len(set(looks)) == 4

    assert not report["stale"]
    join_patients(*(Photograph.objects.get(pk=pk).patient for pk in (own[0], learned[0])))
    assert trained.study.maria.get("reports/").json()[0]["stale"]
    assert all("This report is stale" in text for text in read(trained, report))
    anew = make(trained)
    assert not anew["stale"]
    assert [row["n"] for row in anew["body"]["cameras"][2]["groups"]] == [8, 7]


def test_photographs_without_the_models_vectors_are_embedded_first(study):
    clinic = Clinic(study)
    clinic.plan(recipes=[asdict(SMALL) | {"size": 32}])
    for index, photograph in enumerate(study.add_many(4)):
        clinic.grade(photograph.pk, MODERATE if index % 2 else NORMAL)
    clinic.run_round()
    for index, photograph in enumerate(study.add_many(5, **TEST)):
        study.import_grades(
            photograph.pk, MODERATE if index % 2 else {"gradable": "yes", "dr": "0"}
        )

    report = make(clinic)
    make(clinic)

    test = report["body"]["sets"][0]
    assert (test["photographs"], test["without_vectors"]) == (5, 0)
    assert Job.objects.filter(task="learning.embed_for_report").count() == 1
    assert all("The labels mix definitions" in text for text in read(clinic, report))


def test_two_versions_are_compared_on_the_same_patients(clinic):
    clinic.add(6, graded=True, gap=0.2)
    clinic.run_round()
    clinic.add(16, graded=True, gap=3)
    clinic.add(20, graded=True, gap=1, **TEST)
    clinic.run_round()
    maria, camera = clinic.study.maria, clinic.study.project.cameras.get()

    for _ in range(2):
        waiting = maria.send(f"cameras/{camera.pk}/make-report/", version=2, against=1)
    assert "Waiting for a worker" in waiting.text
    (listed,) = maria.get("reports/").json()
    assert maria.get(f"reports/{listed['id']}/report.html").status_code == 409
    run_jobs()

    report = maria.get(f"reports/{listed['id']}/").json()
    pair = referable(report["body"]["sets"][0])["eye"]
    found = [predict(each, camera.photographs.held_out()) for each in ModelVersion.objects.all()]
    newer, older = (
        roc_auc_score(p.truth["referable"], p.probabilities["referable"]) for p in found
    )
    assert pair["difference"]["auroc"]["value"] == pytest.approx(newer - older)
    assert 0 < pair["difference"]["auroc"]["p"] <= 1
    assert Look.objects.filter(purpose="comparison").count() == 2
    assert all("Difference" in text for text in read(clinic, report))
    sheet = maria.get(f"reports/{listed['id']}/files/comparison.csv").text
    assert f"eye,difference.auroc,{pair['difference']['auroc']['value']}" in sheet
    assert "Model 2 of eidon against model 1" in maria.open("reports/").text


def test_several_diseases_have_a_mean_average_precision(db):
    clinic = Clinic(Study(protocol="fundus12"))
    for split in Split.TRAIN, Split.TEST:
        for index in range(12):
            diseases = [name for bit, name in ((1, "dr"), (2, "glaucoma")) if index & bit]
            looks = clinic.rng.normal(size=16) + 3 * np.eye(16)[:2].T @ [index & 1, index >> 1 & 1]
            answers = {"overall": "abnormal", "diseases": diseases}
            shown(clinic, looks, answers if diseases else {"overall": "normal"}, split=split)
    clinic.run_round()

    report = make(clinic)

    test = report["body"]["sets"][0]
    _, *diseases = (target["levels"]["image"]["auprc"]["value"] for target in test["targets"])
    mean = test["mean_average_precision"]["image"]
    assert (len(diseases), len(mean["without"])) == (2, 11)
    assert mean["value"] == pytest.approx(np.mean(diseases))
    assert "Mean average precision" in read(clinic, report)[0]


def test_what_cannot_be_reported_on_is_refused_with_the_reason(trained):
    maria = trained.study.maria
    trained.study.add(camera="nidek")
    for options, reason in [
        ({"camera": "nidek"}, "no model yet"),
        ({"version": 1000}, "has no model 1000"),
        ({"against": 1}, "another version"),
        ({"prevalence": 10}, "from 0.01% to 99%"),
        ({"prevalence": "nan"}, "prevalence"),
    ]:
        reply = maria.post("reports/", {"camera": "eidon", **options})
        assert (reply.status_code, reason in reply.text) == (400, True)
    assert maria.get("reports/").json() == []
