"""The part of `bulk_actions` that runs inside a site, with this code or that of release 0.1.0.

Each action prepares the project, and returns what is to be timed.
"""

import csv
import io
import random
import time
from contextlib import suppress
from functools import partial

from django.conf import settings
from django.core.management import call_command, get_commands, load_command_class
from django.db import connection
from django.db.models import F

from annotation.errors import Conflict
from annotation.models import FileName, Membership, Patient, Photograph, Project
from jobs.dispatch import enqueue
from learning.erasure.erasing import erase_patient
from tests.support.cast import NORMAL, run_jobs
from tests.support.site import wait_for

try:
    from annotation.grading.assignment import next_assignment
    from annotation.grading.submission import submit_grade
    from annotation.projects.settings import configure_project
except ImportError:
    from annotation.queue.claims import next_assignment
    from annotation.queue.grading import submit_grade

    from annotation.projects import configure_project

PAUSE_SECONDS = 0.1
rng = random.Random(0)


def grades():
    def answers(number):
        return [rng.choice("0000112234"), *rng.choices(["no", "yes"], [9, 1], k=2)]

    return importing("import_grades", ["dr", "dme", "other"], answers)


def visits():
    def details(number):
        day = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        return [day, "RL"[number % 2], rng.randint(20, 90)]

    return importing("import_details", ["visit", "eye", "age"], details)


def patient_ids():
    """The photographs came without ids, and the sheet gives two to each patient."""
    Patient.objects.update(identifier="", split_given=False)
    if hasattr(Patient, "key"):
        Patient.objects.update(key="")
        FileName.objects.update(patient=None)
    return importing(
        "import_details", ["patient", "eye"], lambda number: [f"P{number // 2}", "RL"[number % 2]]
    )


patient_ids_after_grading = patient_ids


def laxer_policy():
    """A tenth of the photographs get a label, and half keep theirs."""
    return partial(configure, policy="single")


def stricter_policy():
    """Every label is withdrawn."""
    return partial(configure, policy="triple")


def graded_fields():
    """Half of the photographs have a field that is no longer graded."""
    Photograph.objects.update(field="macula")
    Photograph.objects.alias(odd=F("pk") % 2).filter(odd=1).update(field="disc")
    return partial(configure, graded_fields=["macula"])


def erasure():
    def erase():
        erase_patient(actor=None, project=project, photograph=project.photographs.last().pk)
        run_jobs()
        assert project.erasures.get().completed_at

    project = Project.objects.get()
    return erase


def importing(command, headings, cells):
    path = settings.HOME / "sheet.csv"
    names = Photograph.objects.order_by("pk").values_list("name", flat=True)
    with path.open("w", newline="") as file:
        rows = [[name, *cells(number)] for number, name in enumerate(names)]
        csv.writer(file).writerows([["file", *headings], *rows])
    loaded = load_command_class(get_commands()[command], command)
    return partial(call_command, loaded, "study", path, stdout=io.StringIO())


def configure(**changes):
    configure_project(actor=None, project=Project.objects.get(), **changes)
    run_jobs()


class Meter:
    """Counts queries, and finds the most processor time that one write transaction took."""

    def __init__(self):
        self.queries, self.longest, self.began = 0, 0.0, 0.0
        commit = connection.commit
        connection.commit = lambda: (commit(), self.end())

    def __call__(self, execute, sql, *arguments):
        self.queries += 1
        if connection.connection.in_transaction or sql.startswith("SELECT"):
            return execute(sql, *arguments)
        self.began = time.process_time()
        result = execute(sql, *arguments)
        self.end()
        return result

    def end(self):
        self.longest = max(self.longest, time.process_time() - self.began)


def measure(action, *, with_grader=False):
    try:
        timed = globals()[action]()
        enqueue("annotation.resolve_anew", project_id=0)  # A worker has loaded the tasks already.
        run_jobs()
        if with_grader:
            (settings.HOME / "prepared").touch()
            wait_for((settings.HOME / "grading").exists)
        meter, start = Meter(), time.process_time()
        with connection.execute_wrapper(meter):
            timed()
        seconds = time.process_time() - start
    finally:
        (settings.HOME / "done").touch()
    return {"seconds": seconds, "queries": meter.queries, "transaction": meter.longest}


def grade_until_done():
    """A claim waits for the same lock as a submit, so the slower of the two is counted."""
    member, waits = Membership.objects.get(user__username="dave"), []
    while not (settings.HOME / "done").exists():
        start = time.perf_counter()
        assignment = next_assignment(member)
        claimed = time.perf_counter()
        if assignment:
            with suppress(Conflict):  # An import has labelled it meanwhile.
                submit_grade(assignment=assignment, answers=NORMAL)
        if (settings.HOME / "grading").exists():
            waits.append(max(claimed - start, time.perf_counter() - claimed))
        (settings.HOME / "grading").touch()
        time.sleep(PAUSE_SECONDS)
    return {"submits": len(waits), "slowest": max(waits, default=0)}
