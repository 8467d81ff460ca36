"""The demo's study: drawn pictures from two made-up cameras, part graded by scripts."""

import csv
import io
import random
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, product
from pathlib import Path
from typing import Literal

from django.db import transaction
from tqdm import tqdm

from annotation.accounts.members import add_user, set_roles
from annotation.grading.assignment import next_assignment
from annotation.grading.submission import submit_grade
from annotation.models import Membership, Project, Role, Split
from annotation.photographs.storing import Details, add_photograph, camera_named
from annotation.projects.settings import create_project
from annotation.protocols.files import built_in_source
from annotation.protocols.schema import Answers
from imaging.render import Facts, as_jpeg, examine
from imaging.synthetic import LOOKS, draw_fundus

SLUG = "demo"
NEWCOMERS = {"demo": list(Role), "colleague": [Role.GRADER, Role.ADJUDICATOR]}
PATIENTS_PER_CAMERA = 50
GRADED, HALF_READ, DISPUTES_LEFT = 110, 12, 4
SLIP_RATE = 0.08
WIDTH = 1100
EYES: tuple[Literal["right", "left"], ...] = ("right", "left")
VISITORS = {"healthy": 0, "proliferative": 4}
SPLITS_IN_TURN = 3 * [Split.TEST] + [Split.VALIDATION] + 6 * [Split.TRAIN]
LEFT_TO_GRADE = 12


@dataclass(frozen=True)
class DemoCase:
    seed: int
    look: str
    patient: str
    eye: Literal["left", "right"]
    dr: int
    dme: bool
    gradable: bool

    @property
    def name(self) -> str:
        return f"{self.patient}-{self.eye}.jpg"

    def jpeg(self, width: int) -> bytes:
        image = draw_fundus(
            seed=self.seed,
            dr=self.dr,
            dme=self.dme,
            eye=self.eye,
            look=self.look,
            gradable=self.gradable,
            size=width,
        )
        return as_jpeg(image)

    def draw(self) -> tuple[io.BytesIO, Facts]:
        file = io.BytesIO(self.jpeg(WIDTH))
        return file, examine(file)

    def answers(self, slip: int = 0) -> Answers:
        if not self.gradable:
            return {"gradable": "no", "reason": "blur", "visible_disease": "no"}
        dr = min(max(self.dr + slip, 0), 4)
        return {"gradable": "yes", "dr": str(dr), "dme": "yes" if self.dme else "no", "other": "no"}


@transaction.atomic
def build_demo() -> Project:
    """Make the demo's study in one transaction, so that an interrupted start leaves none of it."""
    rng = random.Random(0)
    project = create_project(
        actor=None,
        slug=SLUG,
        name="Synthetic study",
        protocol_source=built_in_source("icdr"),
        seed=1,
        validation_share=0.15,
        test_share=0.25,
    )
    for name, roles in NEWCOMERS.items():
        _join(project, name, roles)
    truth = _add_pictures(project, _cases(rng))
    first, second = (_join(project, f"script-{letter}", [Role.GRADER]) for letter in "ab")
    _read(first, GRADED + HALF_READ, truth, rng)
    _read(second, GRADED, truth, rng)
    disputes = project.readings.filter(slot=0).count()
    _read(_join(project, "script-c", [Role.ADJUDICATOR]), disputes - DISPUTES_LEFT, truth, None)
    return project


def draw_visits(folder: Path) -> None:
    """For each camera, both eyes of a few patients who are not in the study, to try screening."""
    for look in LOOKS:
        (folder / look).mkdir(parents=True, exist_ok=True)
    for seed, (look, (name, dr), eye) in enumerate(product(LOOKS, VISITORS.items(), EYES), 10_000):
        case = DemoCase(seed, look, name, eye, dr, dme=False, gradable=True)
        (folder / look / case.name).write_bytes(case.jpeg(WIDTH))


def first_cameras_cases() -> list[DemoCase]:
    return _cases(random.Random(0))[: PATIENTS_PER_CAMERA * len(EYES)]


def write_for_import(cases: list[DemoCase], folder: Path, width: int) -> None:
    """Write the pictures as a clinic would send them, with a sheet of patients and one of grades.

    The sheet gives the split, so that every picture which is left to grade is one for training:
    an ungraded test patient would keep the graded ones after them out of a report.
    """
    pictures = folder / "photographs"
    pictures.mkdir(parents=True, exist_ok=True)
    for case in tqdm(cases, disable=None, leave=False):
        (pictures / case.name).write_bytes(case.jpeg(width))
    splits = dict(zip(sorted({case.patient for case in cases}), cycle(SPLITS_IN_TURN)))
    training = [case for case in cases if splits[case.patient] == Split.TRAIN]
    ungraded = [case for case in training if case.dr < 4][:LEFT_TO_GRADE]  # None is urgent.
    patients = [
        {"file": case.name, "patient": case.patient, "eye": case.eye, "split": splits[case.patient]}
        for case in cases
    ]
    grades = [{"file": case.name, **case.answers()} for case in cases if case not in ungraded]
    _write_sheet(pictures / "patients.csv", patients)
    _write_sheet(folder / "grades.csv", grades)


def _write_sheet(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, dict.fromkeys(column for row in rows for column in row))
        writer.writeheader()
        writer.writerows(rows)


def _cases(rng: random.Random) -> list[DemoCase]:
    cases: list[DemoCase] = []
    for number, (look, _) in enumerate(product(LOOKS, range(PATIENTS_PER_CAMERA)), 1):
        severity = rng.choices(range(5), weights=[42, 16, 24, 14, 4])[0]
        for eye in EYES:
            dr = max(severity - (rng.random() < 0.2), 0)
            dme, gradable = dr >= 2 and rng.random() < 0.4, rng.random() > 0.03
            cases.append(
                DemoCase(len(cases), look, f"synthetic-{number:03}", eye, dr, dme, gradable)
            )
    return cases


def _add_pictures(project: Project, cases: list[DemoCase]) -> dict[int, DemoCase]:
    truth = {}
    with ThreadPoolExecutor(2) as threads:
        drawn = zip(cases, threads.map(DemoCase.draw, cases), strict=True)
        for case, (file, facts) in tqdm(drawn, total=len(cases), disable=None, leave=False):
            details = Details(
                name=case.name,
                patient=case.patient,
                eye=case.eye,
                attributes={"visual_acuity": "6/18" if case.dme else "6/6"},
            )
            camera = camera_named(project, case.look.capitalize())
            photograph, _ = add_photograph(
                actor=None, camera=camera, file=file, facts=facts, details=details
            )
            truth[photograph.pk] = case
    return truth


def _join(project: Project, name: str, roles: list[Role]) -> Membership:
    user = add_user(actor=None, name=name, admin=Role.MANAGER in roles)
    return set_roles(actor=None, project=project, user=user, roles=roles)


def _read(
    member: Membership, count: int, truth: dict[int, DemoCase], rng: random.Random | None
) -> None:
    """Grade through the real queue. With `rng`, the script is now and then one grade off."""
    for _ in range(count):
        assignment = next_assignment(member)
        assert assignment is not None
        slip = rng.choice([-1, 1]) if rng and rng.random() < SLIP_RATE else 0
        answers = truth[assignment.request.photograph_id].answers(slip)
        submit_grade(assignment=assignment, answers=answers)
