import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.models import Exposure, Role
from imaging.tags import Demographics
from tests.support.cast import MILD, MODERATE, NORMAL, UNGRADABLE, Study
from tests.support.screened import stored_screening


def add(study, visit, eye, answers=None, **details):
    photograph = study.add(**{"patient": "HN-007", "visit": visit, "eye": eye} | details)
    if answers:
        study.import_grades(photograph.pk, answers)
    return photograph


def record(person, photograph, **query):
    return person.get(f"patients/{photograph.patient_id}/", **query).json()


def course(reply):
    """By visit and eye: the finding, the grade, and the trend since which visit."""
    return {
        (visit["visit"], eye["eye"]): (
            *(eye["finding"], eye["answers"].get("dr")),
            eye["change"] and (eye["change"]["trend"], eye["change"]["since"]),
        )
        for visit in reply["visits"]
        for eye in visit["eyes"]
    }


def test_visits_come_in_order_with_each_eyes_worst_field_and_its_change(study):
    add(study, "2024-05-01", "right", MODERATE, field_name="macula")
    add(study, "2024-05-01", "right", NORMAL, field_name="disc")
    add(study, "2024-05-01", "left", NORMAL)
    add(study, "", "", MODERATE)
    add(study, "month 12", "left", NORMAL)
    add(study, "month 6", "left", NORMAL)
    add(study, "2023-01-09", "right", UNGRADABLE)
    add(study, "2022-11-30", "left", MILD)
    first = add(study, "2022-11-30", "right", MILD)
    add(study, "2022-11-30", "right", MODERATE, patient="somebody else")

    assert list(course(record(study.maria, first)).items()) == [
        (("2022-11-30", "right"), ("no", "1", None)),
        (("2022-11-30", "left"), ("no", "1", None)),
        (("2023-01-09", "right"), ("unknown", None, None)),
        (("2024-05-01", "right"), ("yes", "2", ("worse", "2022-11-30"))),
        (("2024-05-01", "left"), ("no", "0", ("better", "2022-11-30"))),
        (("month 6", "left"), ("no", "0", None)),
        (("month 12", "left"), ("no", "0", ("same", "month 6"))),
        (("", ""), (None, None, None)),
    ]
    page = study.maria.open(f"photographs/patients/{first.patient_id}/").text
    assert "Diabetic retinopathy: Mild → <b>Moderate</b>" in page
    assert page.index("30 Nov 2022") < page.index("1 May 2024") < page.index("month 6")


def test_a_manager_who_grades_gets_labels_only_on_asking_and_none_that_is_pending(study):
    gina = study.join("gina", Role.MANAGER, Role.GRADER)
    finished = add(study, "2023-01-01", "left", MILD)
    known = add(study, "2024-01-01", "left", NORMAL, field_name="disc")
    pending = add(study, "2024-01-01", "left", field_name="macula")
    study.alice.grade(MODERATE)

    page = gina.open(f"photographs/patients/{pending.patient_id}/").text
    assert not re.search("Mild|Moderate|[Rr]eferable|training set", page)
    assert set(course(record(gina, pending)).values()) == {(None, None, None)}
    assert not Exposure.objects.filter(user=gina.user).exists()

    reply = record(gina, pending, labels="true")
    assert list(course(reply).values()) == [("no", "1", None), (None, None, None)]
    assert reply["split"] is None
    exposed = Exposure.objects.filter(user=gina.user).values_list("photograph", flat=True)
    assert set(exposed) == {finished.pk, known.pk}
    assert study.photograph_of(gina.next()) == pending


def test_a_patient_is_found_by_their_whole_id_and_links_hold_no_id(study):
    photograph = add(study, "1", "left", patient="000107")
    address = f"/projects/study/photographs/patients/{photograph.patient_id}/"
    assert study.maria.open("photographs/patients/", patient=" 107").url == address
    assert "No patient has this id" in study.maria.open("photographs/patients/", patient="10").text
    for page in ["photographs/", f"photographs/{photograph.pk}/"]:
        assert f'href="{address}"' in study.maria.open(page).text
    elsewhere = Study("other").add(patient="107")
    assert study.maria.get(f"patients/{elsewhere.patient_id}/").status_code == 404

    for born in ("1950-02-03", "1971-04-05"):
        study.add(patient="4711", demographics=Demographics(birth_date=born))
    people = study.maria.get("patients/", patient="4711").json()["results"]
    assert [each["patient"] for each in people] == ["4711 (1)", "4711 (2)"]
    assert "born 1971-04-05" in study.maria.open("photographs/patients/", patient="4711").text


def test_a_screenings_result_is_kept_from_a_reader_who_has_not_opened_it(study):
    photograph = add(study, "1", "left")
    screening = stored_screening(photograph.camera, study.maria.user).screening
    screening.visits.update(patient=photograph.patient)
    screening.visits.create(recommendation="refer")
    gina = study.join("gina", Role.MANAGER, Role.GRADER)

    def results(person):
        return [each["recommendation"] for each in record(person, photograph)["screenings"]]

    assert (results(study.maria), results(gina)) == (["routine"], [None])
    page = f"photographs/patients/{photograph.patient_id}/"
    assert "Hidden until you open it" in gina.open(page).text
    assert "Hidden until you open it" not in study.maria.open(page).text


def test_the_page_makes_no_query_per_visit(study):
    counts = []
    for years in ([2020, 2021], [2022, 2023]):
        for year in years:
            patient = add(study, f"{year}-01-01", "left", MILD).patient_id
        with CaptureQueriesContext(connection) as queries:
            study.maria.open(f"photographs/patients/{patient}/")
        counts.append(len(queries))
    assert counts[0] == counts[1]
