"""What became of every photograph that a camera's import brought in."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Q

from annotation.models import Camera, Photograph, Split
from annotation.models.photographs import PhotographQuerySet
from annotation.projects import cohorts
from annotation.projects.cohorts import Reference
from annotation.protocols.question_types.base import holds
from learning.reports.paper.schemas import Exclusion, FlowStep, SetFlow
from learning.reports.samples import Sample
from learning.reports.schemas import FlowColumn
from learning.reports.sets import JudgedSet
from learning.training.dataset import FINDING, counted
from learning.training.outputs import to_retake
from learning.training.provenance import count_identities
from learning.versions.gate import tested
from methods.decisions.places import Level, any_in
from methods.decisions.recommendations import Point
from methods.learners.examples import REFERABLE

State = Photograph.State

UNUSED = {
    State.SET_ASIDE: "Set aside, or of a field that is not graded",
    State.POOL: "Not queued",
    State.QUEUED: "Still being read",
    State.EXCLUDED: "Excluded, as three graders all differed",
    State.FINAL: "Ahead of the random order, or of the rest of its eye",
}
"""Why a photograph in each state has no label that counts."""


class Side(NamedTuple):
    """A camera's photographs on one side of the split, or in one cohort."""

    name: str
    photographs: PhotographQuerySet
    graded: PhotographQuerySet
    """Those whose labels count."""
    examined: PhotographQuerySet


def flow(camera: Camera) -> list[FlowColumn]:
    """A column for each side of the split and each cohort, and their total."""
    columns = [_column(camera, side) for side in sides_of(camera)]
    counts = FlowColumn.model_fields.keys() - {"name"}
    total = {count: sum(getattr(column, count) for column in columns) for count in counts}
    return [*columns, FlowColumn(name="All", **total)]


def set_flow(judged: JudgedSet, sample: Sample) -> SetFlow:
    """Every photograph is placed by one query, so the counts add up though grading goes on."""
    among, scored = set(judged.among.values_list("pk", flat=True)), set(sample.ids.tolist())
    columns = ("pk", "state", "patient__group", "patient__split", "patient__cohort__name")
    rows = [
        (pk, state, patient, f"Cohort {cohort}" if split == Split.COHORT else Split(split).label)
        for pk, state, patient, split, cohort in judged.camera.photographs.values_list(*columns)
    ]
    sides = {side for pk, _, _, side in rows if pk in among}
    imported, eligible = set(), set()
    elsewhere, unused = Counter[str](), Counter[str]()
    for pk, state, patient, side in rows:
        imported.add(patient)
        if side not in sides and pk not in scored:
            elsewhere[str(side)] += 1
            continue
        eligible.add(patient)
        if pk not in scored:
            unused[_why_unused(judged, pk, state)] += 1

    eyes = sample.as_screened(Level.EYE)
    unknown, analysed = np.isnan(eyes.truth), eyes.known()
    unfinished = ~sample.finished(Level.EYE)
    ungradable = any_in(sample.units[Level.EYE], to_retake(sample.truth) == 1)
    reasons = np.select(
        [unfinished, ungradable],
        ["Only partly graded", "Ungradable, in whole or in part"],
        "Undecided, or incompletely answered",
    )
    in_set = len(scored) + unused.total()
    steps = [
        FlowStep(
            label=f"Imported for {judged.camera}",
            patients=len(imported),
            photographs=in_set + elsewhere.total(),
            excluded=_exclusions(elsewhere),
        ),
        FlowStep(
            label=judged.label,
            patients=len(eligible),
            photographs=in_set,
            excluded=_exclusions(unused),
        ),
        FlowStep(
            label=f"{'Examined' if sample.examined else 'Graded'} and scored",
            patients=sample.patients,
            photographs=len(scored),
            eyes=len(unknown),
            excluded=_exclusions(Counter(reasons[unknown].tolist())),
        ),
        FlowStep(label="Analysed", patients=analysed.patients, eyes=len(analysed.truth)),
    ]
    retaken = sample.retaken(Level.EYE) & eyes.called[Point.SENSITIVE] & ~unknown
    return SetFlow(steps=steps, retakes=int(retaken.sum()))


def _why_unused(judged: JudgedSet, pk: int, state: str) -> str:
    if pk in judged.truths:
        return "No result from the model"
    if judged.reference == Reference.EXAMINATION and state not in (State.SET_ASIDE, State.EXCLUDED):
        return "Not examined"
    return UNUSED[State(state)]


def _exclusions(reasons: Counter[str]) -> list[Exclusion]:
    return [Exclusion(reason=reason, count=count) for reason, count in reasons.most_common()]


def sides_of(camera: Camera) -> Iterator[Side]:
    for split in (Split.TRAIN, Split.VALIDATION, Split.TEST):
        photographs = camera.photographs.filter(patient__split=split)
        counting = tested(camera) if split == Split.TEST else counted(camera) & photographs
        yield Side(str(split.label), photographs, counting, photographs.none())
    for cohort in cohorts.cohorts_of(camera):
        yield Side(
            cohort.name,
            camera.photographs.filter(patient__split=Split.COHORT, patient__cohort=cohort),
            cohorts.judged(cohort, camera, Reference.CONSENSUS),
            cohorts.judged(cohort, camera, Reference.EXAMINATION),
        )


def _column(camera: Camera, side: Side) -> FlowColumn:
    name, photographs, counting, examined = side
    states = {
        "set_aside": State.SET_ASIDE,
        "not_queued": State.POOL,
        "being_read": State.QUEUED,
        "graders_all_differed": State.EXCLUDED,
        "graded": State.FINAL,
    }
    counts = photographs.aggregate(
        patients=Count("patient__group", distinct=True),
        imported=Count("pk"),
        **{key: Count("pk", filter=Q(state=state)) for key, state in states.items()},
    )
    target = next(each for each in camera.project.protocol.targets if each.name == REFERABLE)
    unknown = counting.filter(**{FINDING: "unknown"}).values_list("consensus__answers", flat=True)
    ungradable = [holds(target.unknown_if, answers) for answers in unknown]
    return FlowColumn(
        name=name,
        **counts,
        **count_identities(photographs),
        out_of_turn=counts["graded"] - counting.count(),
        ungradable=sum(ungradable),
        undecided=len(ungradable) - sum(ungradable),
        referable=counting.filter(**{FINDING: "yes"}).count(),
        not_referable=counting.filter(**{FINDING: "no"}).count(),
        examined=examined.count(),
    )
