"""Feeds into screening."""

# ruff: noqa: F811

import os
from datetime import UTC, datetime

import pytest

from annotation.job_control import retry_job
from annotation.models import Role
from jobs.models import Job
from jobs.models import Status as JobStatus
from jobs.runner import run_job
from learning.arrivals.dicom import Status
from learning.models import Arrival, Promotion, ScreenedVisit, Screening
from learning.screening.explaining import AWAITS_MODEL
from learning.screening.results import update_results
from tests.integration.arrivals.conftest import clinic  # noqa: F401
from tests.support.cast import MODERATE, PROLIFERATIVE
from tests.support.feeds import jpeg, photograph
from tests.support.screening import said

pytestmark = pytest.mark.slow


def visits(clinic):
    """Each visit's label, recommendation and lack, and how many pictures it has."""
    screenings = Screening.objects.order_by("pk")
    return [
        (visit["visit"], visit["recommendation"], visit["lack"], each.images.count())
        for each in screenings
        for visit in clinic.maria.get(f"screenings/{each.pk}/").json()["visits"]
    ]


def test_a_complete_visit_is_screened_at_once_and_only_once(clinic):
    clinic.add_feed("screening")
    clinic.send(photograph(1001), "1")
    clinic.send(photograph(1001, InstanceNumber=2), "2")
    clinic.work()
    assert (visits(clinic), clinic.feed()["on_their_way"]) == ([], 2)
    clinic.send(photograph(1002, eye="L"), "3")
    clinic.work()
    assert visits(clinic) == [("2026-03-04", "routine", "", 2)]

    job = Screening.objects.get().job
    assert clinic.send(photograph(1001), "1") == Status.STORED
    clinic.work()
    assert (visits(clinic), Screening.objects.get().job) == (
        [("2026-03-04", "routine", "", 2)],
        job,
    )
    assert (Arrival.objects.count(), clinic.files(), job.queue) == (0, [], "screening")
    assert "Room 2 (feed)" in clinic.maria.open("screenings/").text


def test_a_lone_eye_is_screened_after_the_wait_and_a_late_one_updates_that_visit(clinic):
    clinic.add_feed("screening", wait_minutes=30)
    clinic.send(photograph(1001))
    clinic.work()
    clinic.work(minutes_later=20)
    assert visits(clinic) == []
    clinic.work(minutes_later=11)
    assert visits(clinic) == [("2026-03-04", "retake", "missing_eye", 1)]
    visit = ScreenedVisit.objects.get()

    clinic.send(photograph(1003, eye="L", answers=MODERATE))
    run_job(Job.objects.ready().get().pk)
    update_results(Screening.objects.get())  # An eye that nobody has scored must clear no visit.
    assert ScreenedVisit.objects.get().recommendation == "retake"
    clinic.send(photograph(1002, eye="L"))
    run_job(Job.objects.ready().latest("pk").pk)  # It waits for the screening that is under way.
    assert Arrival.objects.get().state == "waiting"
    clinic.work()
    clinic.work()
    assert visits(clinic) == [("2026-03-04", "refer", "", 3)]
    assert ScreenedVisit.objects.get() == visit


def test_an_urgent_eye_stays_in_sight_while_a_late_one_waits_or_fails(clinic):
    clara = clinic.study.join("clara", Role.CLINICIAN)
    clinic.add_feed("screening")
    clinic.send(photograph(1003, answers=PROLIFERATIVE))
    clinic.work()
    clinic.work(minutes_later=11)
    visit = ScreenedVisit.objects.get()
    screening = f"screenings/{visit.screening_id}/"
    address = f"{screening}visits/{visit.pk}/"

    def sign():
        return clara.post(
            f"{address}sign-off/", {"revision": clara.get(address).json()["revision"]}
        )

    def awaiting():
        rows = clara.get("awaiting-sign-off/").json()["results"]
        return said(rows, "urgent", "lack", "review", "awaits_model")

    assert (sign().status_code, awaiting()) == (201, [])
    first = visit.screening.promotion
    second = Promotion.objects.get()
    second.pk = None
    second.save()
    clinic.send(photograph(1002, eye="L"))
    run_job(Job.objects.ready().get().pk)
    job = Job.objects.filter(pk=Screening.objects.get().job_id)
    for status in JobStatus.QUEUED, JobStatus.FAILED:
        job.update(status=status)
        assert awaiting() == [(True, "missing_eye", "changed", True)]
        assert said(clara.get(screening).json()["results"], "eye", "urgent") == [("right", True)]
        for page in "awaiting-sign-off/", "screenings/", screening, address:
            text = clara.open(page).text.lower()
            assert "badge urgent" in text
            assert "late picture" in text
        report = clara.get(f"{address}fhir/").json()
        assert (report["status"], AWAITS_MODEL in report["conclusion"]) == ("preliminary", True)
        assert (sign().status_code, Screening.objects.get().promotion) == (409, first)

    retry_job(actor=None, job=job.get())
    clinic.work()
    assert awaiting() == [(True, "", "changed", False)]
    assert (sign().status_code, Screening.objects.get().promotion) == (201, second)


def test_files_without_a_visit_are_of_the_day_that_they_were_written(clinic):
    clinic.add_feed("screening", pattern="{patient}_{eye}_*", pictures_per_eye=2)
    for seed, (eye, year) in enumerate(zip("RLRLRL", [2024] * 2 + [2025] * 4, strict=True)):
        written = datetime(year, 5, 6, 12, tzinfo=UTC).timestamp()
        os.utime(clinic.write(f"HN-1_{eye}_{seed}.jpg", jpeg(2000 + seed)), (written, written))
    clinic.look()
    clinic.work()
    assert [(each[0], each[-1]) for each in visits(clinic)] == [("2025-05-06", 4)]
    clinic.work(minutes_later=11)
    assert [(each[0], each[-1]) for each in visits(clinic)][1:] == [("2024-05-06", 2)]


def test_what_lacks_an_eye_or_a_model_waits_in_the_tray(clinic):
    clinic.project.cameras.create(slug="new", name="New")
    feed = clinic.add_feed("screening", camera="new")
    clinic.send(photograph(1001), "1")
    clinic.send(photograph(1002, eye=""), "2")
    clinic.work()
    no_model, no_eye = clinic.tray()
    assert no_model["reason"] == "cannot be screened until the camera New has a promoted model"
    assert no_eye["reason"] == "does not say which eye it shows"

    clinic.patch(f"feeds/{feed['id']}/", camera="eidon")
    clinic.patch(f"arrivals/{no_eye['id']}/", eye="left")
    clinic.maria.send("feeds/tray/")
    clinic.work()
    assert (visits(clinic), clinic.tray()) == ([("2026-03-04", "routine", "", 2)], [])
