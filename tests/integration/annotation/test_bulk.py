"""Work on many photographs at once gives what it gives one by one, in a fixed number of queries."""

import random
from collections import defaultdict
from contextlib import contextmanager, suppress

import pytest
from django.db import connection, transaction
from django.db.models import Q
from django.test.utils import CaptureQueriesContext

from annotation.grading import consensus
from annotation.grading.assignment import next_assignment
from annotation.grading.managing import queue_photographs
from annotation.grading.submission import submit_grade
from annotation.importing import details, grades
from annotation.models import (
    AuditEntry,
    Erasure,
    FileName,
    Grade,
    Patient,
    Photograph,
    Reading,
    Sighting,
)
from annotation.photographs.blocklist import add_to_blocklist
from annotation.photographs.details_batch import DetailsBatch, Entangled
from annotation.photographs.set_aside import set_aside
from annotation.photographs.storing import Details, update_details
from annotation.projects import settings as project_settings
from annotation.projects.cohorts import cohort_named
from annotation.projects.settings import configure_project
from annotation.projects.splits import keep_together
from jobs.models import Job
from tests.support.cast import MILD, MODERATE, NORMAL, PROLIFERATIVE, run_jobs
from tests.support.graded import add_graded, add_pool

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 2))]
ANSWERS = [NORMAL, NORMAL, MILD, MODERATE, PROLIFERATIVE]


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def add_named(project, count):
    photographs = add_pool(project, count)
    FileName.objects.bulk_create(
        FileName(photograph=each, camera=each.camera, name=each.name) for each in photographs
    )
    return photographs


def sheet(headings, rows):
    return "\n".join(",".join(map(str, row)) for row in [["file", *headings], *rows])


def grades_sheet(rows):
    return sheet(
        ["grader", *NORMAL], [[each.name, grader, *given.values()] for each, grader, given in rows]
    )


def listed(rows, *fields):
    return sorted(rows.values_list(*fields), key=repr)


def read(study, name, answers):
    """Claim the next photograph, and grade it with what `answers` gives for its id, if anything."""
    member = study.project.memberships.get(user__username=name)
    assignment = next_assignment(member)
    if assignment and (given := answers(assignment.request.photograph_id)):
        submit_grade(assignment=assignment, answers=given)


def labels():
    fields = [f"consensus__{name}" for name in ("answers", "targets")]
    return listed(Photograph.objects, "pk", "state", *fields)


def queue():
    """All that grading stores, less ids and times."""
    of_pass = ["request__photograph", "request__purpose", "request__superseded", "slot"]
    of_grade = [f"reading__{name}" for name in of_pass]
    return [
        labels(),
        listed(Photograph.objects, "pk", "consensus__resolution", "consensus__covers"),
        listed(Reading.objects, *of_pass, "stage", "state", "rank", "follows", "assignment__state"),
        listed(Grade.objects, *of_grade, "answers", "covers", "earlier_grader"),
        listed(FileName.objects, "pk", "labels"),
        listed(AuditEntry.objects, "actor", "action", "photograph_id"),
    ]


@pytest.fixture
def busy(study, request):
    """A seed's random numbers, and photographs at every stage of grading."""
    rng, photographs = random.Random(request.param), add_named(study.project, 24)
    ids = [each.pk for each in photographs]
    queue_photographs(actor=None, project=study.project, ids=ids[:14])
    for name in ["alice"] * 10 + ["bob"] * 7 + ["carol"] * 2:
        read(study, name, lambda pk: rng.choice(ANSWERS))
    read(study, "dave", lambda pk: None)
    set_aside(actor=None, project=study.project, ids=rng.sample(ids, 2))
    return rng, photographs


@pytest.mark.parametrize("busy", SEEDS, indirect=True)
def test_sheets_of_grades_give_what_they_give_photograph_by_photograph(desk, busy, monkeypatch):
    rng, photographs = busy
    sheets = [
        grades_sheet(
            (each, rng.choice(["", "", "Ann", "Ben"]), rng.choice(ANSWERS))
            for each in rng.choices(photographs, k=30)
        )
        for _ in range(2)
    ]
    with undone():
        together = [desk.grades(each).said for each in sheets], queue()
    monkeypatch.setattr(grades, "CHUNK", 1)
    assert together == ([desk.grades(each).said for each in sheets], queue())
    assert all(words in together[0][1] for words in ("added", "conflicting", "being graded"))


@pytest.mark.parametrize("seed", SEEDS)
def test_imported_grades_give_the_labels_that_submitting_them_gives(study, desk, seed):
    rng, photographs = random.Random(seed), add_named(study.project, 10)
    given = {
        name: {each.pk: rng.choice(ANSWERS[:3]) for each in photographs}
        for name in ("alice", "bob")
    }
    with undone():
        desk.grades(
            grades_sheet((p, name, given[name][p.pk]) for name in given for p in photographs)
        )
        imported = labels(), listed(Reading.objects, "request__photograph", "stage", "state")
    queue_photographs(actor=None, project=study.project, ids=list(given["bob"]))
    for name in list(given) * len(photographs):
        read(study, name, given[name].get)
    assert imported == (labels(), listed(Reading.objects, "request__photograph", "stage", "state"))
    assert {state for _, state, *_ in imported[0]} == {"final", "queued"}


@pytest.mark.parametrize("busy", SEEDS, indirect=True)
def test_changes_of_policy_give_what_they_give_pass_by_pass(study, busy, monkeypatch):
    rng, states = busy[0], {}
    policies = rng.sample(["single", "triple", "positives"], 3)
    for chunk in (1000, 1):
        monkeypatch.setattr(consensus, "CHUNK", chunk)
        with undone():
            states[chunk] = [study.configure(policy=policy) or queue() for policy in policies]
    assert states[1000] == states[1]
    assert states[1][0][0] != states[1][1][0] != states[1][2][0]


def test_a_change_of_policy_writes_nothing_for_a_label_that_stands(study):
    add_graded(study.project, [({study.alice.user: MILD, study.bob.user: MILD}, None)] * 3)
    with CaptureQueriesContext(connection) as queries:
        study.configure(policy="single")
    written = {q["sql"].split('"')[1] for q in queries if q["sql"].startswith(("INSERT", "UPDATE"))}
    assert written == {"annotation_project", "annotation_auditentry", "jobs_job"}


def register():
    """All that details change, less ids and times. A group's number may come from an id."""
    groups = defaultdict(set)
    for group, *member in Patient.objects.values_list("group", "identifier", "photographs"):
        groups[group].add(tuple(member))
    of_patient = ["identifier", "photographs", "key", "number", "split", "split_given"]
    described = ["pk", "visit", "eye", "field", "attributes", "patient__identifier"]
    return [
        listed(Patient.objects, *of_patient, "cohort__slug", Q(moved_at=None)),
        set(map(frozenset, groups.values())),
        listed(Photograph.objects, *described, "state", "draw"),
        listed(FileName.objects, *described),
        listed(AuditEntry.objects, "action", "photograph_id"),
        listed(Job.objects, "task", "arguments"),
    ]


def entangle(study, photographs, rng):
    """Give some of them each circumstance that bears on whose they are, or on their side."""
    project = study.project

    def some(count):
        return rng.sample(photographs, count)

    for each in photographs:
        side = {"split": rng.choice(["train", "validation", "test"])}
        Patient.objects.filter(pk=each.patient_id).update(**side, split_given=rng.random() < 0.1)
    queue_photographs(actor=None, project=project, ids=[each.pk for each in some(20)])
    for first, second in (some(2) for _ in range(2)):
        first.near_copies.add(second)
        keep_together(first, second)
    for each in some(3):
        FileName.objects.create(photograph=each, camera=each.camera, name=f"again-{each.name}")
    Photograph.objects.filter(pk__in=[each.pk for each in some(2)]).update(modality="mask")
    Sighting.objects.bulk_create(Sighting(project=project, photograph=each) for each in some(3))
    for each in some(6):
        known = Details(each.name, patient=f"P{rng.randrange(30)}", eye="left")
        update_details(
            actor=None, project=project, photograph_id=each.pk, details=known, replace=False
        )
    project.patients.create(identifier="P30", key="p30", group=30, split="test")  # Only screened.
    erasure = Erasure.objects.create(project=project, photographs=[], files=[])
    erased = [Patient(identifier="P31", key="p31")]
    add_to_blocklist(erasure, patients=erased, fingerprints={}, sketches={}, file_names=[])
    cohort_named(project, "Known")
    study.configure(graded_fields=["macula", ""])


def details_sheet(photographs, rng):
    sides = ["", "", "", "", "train,", "test,", ",known", ",new"]
    rows = []
    for each in rng.sample(photographs, len(photographs) * 3 // 4):
        number = rng.randrange(34)
        patient = rng.choice([f"P{number}"] * 5 + [f"p {number}", f"P{number} (1)", "", ""])
        side = rng.choice(sides) if not patient else sides[number % 8] * (number > 31)
        facts = [["", "2026-01-02"], ["", "", "R", "L"], ["", "macula", "disc"], ["", 50, 60]]
        rows.append([each.name, patient, side or ",", *map(rng.choice, facts)])
    return sheet(["patient", "split", "cohort", "visit", "eye", "field", "age"], rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_sheets_of_details_give_what_they_give_row_by_row(study, desk, seed, monkeypatch):
    rng, photographs = random.Random(seed), add_named(study.project, 48)
    entangle(study, photographs, rng)
    first, second = (details_sheet(photographs, rng) for _ in range(2))
    flags = ["--replace"] * (seed % 2)
    one_by_one = []

    def outcomes():
        one_by_one.clear()
        said = desk.details(first).said, desk.details(second, *flags).said
        return [*said, *register()]

    def refuse(*arguments):
        raise Entangled

    monkeypatch.setattr(
        details, "update_details", lambda **row: one_by_one.append(row) or update_details(**row)
    )
    with undone():
        together, entangled = outcomes(), len(one_by_one)
    monkeypatch.setattr(DetailsBatch, "take", refuse)
    for ours, theirs in zip(together, outcomes(), strict=True):
        assert ours == theirs
    assert 0 < entangled < len(one_by_one) - 15


def import_grades(study, desk, photographs):
    desk.grades(grades_sheet((each, "", MILD) for each in photographs))
    assert Grade.objects.count() == len(photographs)


def import_ids(study, desk, photographs):
    desk.details(sheet(["patient", "age"], [[p.name, f"P{p.pk // 2}", 50] for p in photographs]))
    assert not Patient.objects.filter(identifier="").exists()


def limit_fields(study, desk, photographs):
    study.configure(graded_fields=["macula"])
    assert set(desk.stored("state").values()) == {"set_aside"}


def queries_of(action):
    with CaptureQueriesContext(connection) as queries:
        action()
    return len([query for query in queries if "SAVEPOINT" not in query["sql"]])


@pytest.mark.parametrize(
    ("action", "most"), [(import_grades, 44), (import_ids, 35), (limit_fields, 26)]
)
def test_more_photographs_take_no_more_queries(study, desk, action, most):
    def queries(count):
        with undone():
            photographs = add_named(study.project, count)
            queue_photographs(actor=None, project=study.project, ids=[p.pk for p in photographs])
            return queries_of(lambda: action(study, desk, photographs))

    assert queries(4) == queries(60) <= most


def test_more_labels_take_no_more_queries_to_withdraw_and_restore(study):
    def queries(count):
        with undone():
            add_graded(
                study.project, [({study.alice.user: MILD, study.bob.user: MILD}, None)] * count
            )
            withdrawing = queries_of(lambda: study.configure(policy="triple"))
            assert not study.project.photographs.labelled().exists()
            restoring = queries_of(lambda: study.configure(policy="double"))
            assert study.project.photographs.labelled().count() == count
            return withdrawing, restoring

    assert queries(2) == queries(60) == (26, 30)


def test_an_interrupted_import_of_grades_keeps_whole_steps_and_carries_on(study, desk, monkeypatch):
    text = grades_sheet((each, "", MILD) for each in add_named(study.project, 5))
    steps, remember = iter([True, False]), grades.remember_labels

    def interrupt(labels):
        if not next(steps, True):
            raise KeyboardInterrupt
        remember(labels)

    monkeypatch.setattr(grades, "CHUNK", 2)
    monkeypatch.setattr(grades, "remember_labels", interrupt)
    with suppress(KeyboardInterrupt):
        desk.grades(text)
    audited = AuditEntry.objects.filter(action="grades.imported")
    assert Grade.objects.count() == audited.count() == len(desk.answers()) == 2
    assert "3 added; 2 already there" in desk.grades(text).said


def test_a_job_finishes_a_large_change_of_the_graded_fields(study, monkeypatch):
    monkeypatch.setattr(project_settings, "CHUNK", 2)
    photographs = study.project.photographs
    ids = [each.pk for each in add_pool(study.project, 16)]
    photographs.update(field="disc")
    photographs.filter(pk__in=ids[8:]).update(field="macula")
    queue_photographs(actor=None, project=study.project, ids=ids[:3])
    read(study, "alice", lambda pk: None)

    configure_project(actor=None, project=study.project, graded_fields=["macula"])
    assert photographs.by_state()["set_aside"] == 3
    run_jobs()
    assert photographs.filter(field="disc").by_state() == {"queued": 1, "set_aside": 7}

    configure_project(actor=None, project=study.project, graded_fields=["disc"])
    study.configure(graded_fields=[])
    assert photographs.by_state() == {"queued": 1, "pool": 15}
