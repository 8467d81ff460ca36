"""What holds of exports whatever the labels are, and whatever is done to them."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from django.db import transaction
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from annotation.errors import Refusal
from annotation.grading.imported import ImportedLabel, record_labels
from annotation.grading.managing import refer_to_adjudicator, reopen_photograph
from annotation.grading.policies import Policy
from annotation.grading.rereading import read_again, restore
from annotation.models import Role, Split
from annotation.photographs.storing import Details, update_details
from annotation.projects.cameras import rename_camera
from learning.erasure.erasing import erase_patient
from tests.support.cast import MILD, MODERATE, NORMAL, UNGRADABLE, Study, reusing_pictures
from tests.support.examples import examples
from tests.support.exporting import labelled, lines, pages
from tests.support.importing import Desk

ANSWERS = [NORMAL, MILD, MODERATE, UNGRADABLE]
SHARING_FIXTURES = [HealthCheck.function_scoped_fixture]

MIRRORED = [
    ("consensus", {}),
    ("consensus", {"split": "test", "resolution": "imported"}),
    ("consensus", {"level": "eye"}),
    ("consensus", {"level": "patient", "resolution": ["final", "pending"]}),
    ("grades", {"pseudonyms": "true"}),
]


def relabel(study, photograph):
    study.import_grades(photograph.pk, MILD)


def rule(study, photograph):
    refer_to_adjudicator(actor=None, photograph=photograph)
    study.carol.grade(MODERATE)


def reopen(study, photograph):
    reopen_photograph(actor=None, photograph=photograph)


def give_up_rereading(study, photograph):
    if photograph.consensus:
        request = read_again(study.project, photograph)
        yield
        restore(study.project, request, photograph.consensus)


def add_field(study, photograph):
    patient = photograph.patient
    study.add(patient=patient.identifier, split=None, eye=photograph.eye, visit=photograph.visit)


def describe(**details):
    def change(study, photograph):
        which = {"project": study.project, "photograph_id": photograph.pk}
        update_details(actor=None, details=Details("", **details), replace=True, **which)

    return change


def rename(study, photograph):
    rename_camera(actor=None, camera=photograph.camera, name=f"{photograph.camera}x")


def erase(study, photograph):
    erase_patient(actor=None, project=study.project, photograph=photograph.pk, linked="keep")


CHANGES = [relabel, rule, reopen, give_up_rereading, add_field, rename, erase]
CHANGES += [describe(visit="later"), describe(patient="trained")]


def ids_in(row):
    return set(row["photograph"] if isinstance(row["photograph"], list) else [row["photograph"]])


class Mirror:
    """A script's copy, kept as docs/exporting.md says."""

    def __init__(self, person, table, query):
        self.person, self.table, self.query = person, table, query
        self.rows, self.as_of = pages(person, table, **query)

    def catch_up(self):
        query = self.query | {"changed_since": self.as_of, "page_size": 3}
        changed, self.as_of = pages(self.person, self.table, **query)
        named = set().union(*map(ids_in, changed))
        self.rows = [row for row in self.rows if not ids_in(row) & named]
        self.rows += [row for row in changed if "withdrawn" not in row["resolution"]]
        whole = lines(self.person, self.table, **self.query)
        assert sorted(self.rows, key=str) == sorted(whole, key=str)
        return changed


STEPS = st.lists(st.tuples(st.sampled_from(CHANGES), st.integers(0, 3)), min_size=3, max_size=5)
EVERY_CHANGE = [(change, 0) for change in CHANGES if change is not erase] + [(erase, 1)]
INTO_TRAINING = [(CHANGES[-1], 1), (give_up_rereading, 0), (add_field, 2), (reopen, 0)]


@settings(max_examples=examples(25), suppress_health_check=SHARING_FIXTURES)
@example(steps=EVERY_CHANGE, mirrored=MIRRORED)
@example(steps=INTO_TRAINING, mirrored=MIRRORED)
@given(steps=STEPS, mirrored=st.sampled_from([[each] for each in MIRRORED]))
@pytest.mark.slow
def test_a_script_that_asks_only_for_changes_keeps_a_true_copy(study, steps, mirrored):
    with transaction.atomic(), reusing_pictures():
        for answers, eye in zip(ANSWERS, ["left", "left", "right"], strict=False):
            labelled(study, answers, patient="held", eye=eye, split=Split.TEST)
        labelled(study, UNGRADABLE, patient="trained")
        mirrors = [Mirror(study.maria, *each) for each in mirrored]
        for change, index in steps:
            photographs = list(study.project.photographs.order_by("pk"))
            if photographs:
                with suppress(Refusal):
                    for _ in change(study, photographs[index % len(photographs)]) or ():
                        [mirror.catch_up() for mirror in mirrors]
                [mirror.catch_up() for mirror in mirrors]
        assert mirrors[0].catch_up() == []
        transaction.set_rollback(True)


def test_a_change_of_policy_is_told_as_a_withdrawal(study):
    study.configure(policy=Policy.SINGLE)
    study.add()
    study.alice.grade()
    mirror = Mirror(study.maria, "consensus", {})
    study.configure(policy=Policy.DOUBLE)
    assert [row["resolution"] for row in mirror.catch_up()] == ["withdrawn"]


TEXTS = st.from_regex(r"[=+@-]?0?[0-9a-zé][0-9a-z ,;\"'|]{0,4}x", fullmatch=True)
PHOTOGRAPHS = st.fixed_dictionaries(
    {
        "visit": st.sampled_from(["", "2024-02-03", "=baseline"]),
        "eye": st.sampled_from(["", "left", "right"]),
        "field_name": st.sampled_from(["", "disc"]),
        "camera": st.sampled_from(["eidon", "nidek"]),
        "side": st.sampled_from(
            [{"split": each} for each in Split if each != Split.COHORT]
            + [{"split": Split.COHORT, "cohort": "Leeds 2025"}]
        ),
        "answers": st.sampled_from(ANSWERS),
        "graders": st.lists(st.sampled_from(["Ng", "=Roy", "O'Hara"]), min_size=1, unique=True),
    }
)


@pytest.mark.parametrize(
    ("table", "suffix"), [("consensus", "csv"), ("consensus", "xlsx"), ("grades", "csv")]
)
@settings(max_examples=examples(15), suppress_health_check=SHARING_FIXTURES)
@given(rows=st.dictionaries(TEXTS, PHOTOGRAPHS, min_size=2, max_size=4))
def test_an_export_imports_into_another_project_as_it_was(db, table, suffix, rows):
    def exported(study):
        found = lines(study.maria, table)
        return sorted((row | {"photograph": 0, "graded_at": 0} for row in found), key=str)

    with tempfile.TemporaryDirectory() as path, transaction.atomic(), reusing_pictures():
        first, second = (Study(slug, roles={"maria": [Role.MANAGER]}) for slug in "ab")
        for patient, row in rows.items():
            details = {name: row[name] for name in ("visit", "eye", "field_name", "camera")}
            photograph = first.add(name=f"{patient}.jpg", patient=patient, **details, **row["side"])
            labels = [
                ImportedLabel(row["answers"], list(row["answers"]), who) for who in row["graders"]
            ]
            record_labels(first.project, photograph.pk, labels)
        desk = Desk(Path(path), second.project)
        folder = desk.folder(*(f"{patient}.jpg" for patient in rows))
        content = first.maria.get(f"{table}.{suffix}").getvalue()
        for done in desk.photographs(folder, sheet=content, camera=""), desk.grades(content):
            assert not done.failed, done.said
        assert exported(second) == exported(first) != []
        transaction.set_rollback(True)
