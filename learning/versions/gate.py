"""A project's gate, and judging a model version by it on the test set."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Case, Exists, OuterRef, Q, Value, When
from django.template.defaultfilters import pluralize

from annotation import audit
from annotation.blinding.amending import end_managers_amending, undisclosed_to_a_manager
from annotation.errors import Refusal
from annotation.grading.consensus import locked
from annotation.grading.requests import picked, reached_by_draw
from annotation.models import Camera, Photograph, Project, Split, User
from annotation.models.photographs import PhotographQuerySet
from learning.embeddings.store import Ensemble
from learning.models import Gate, Look, ModelVersion
from learning.outside.judging import drawn_in_order, set_thresholds
from learning.sources.judging import judge_within_groups
from learning.training.dataset import PLACE, counted, disclosed_labels
from learning.versions.predictions import predict
from learning.versions.schemas import GateJudgement, RecommendedEyes
from methods.decisions.gate import Verdict, judge
from methods.decisions.places import Level, Places, first_rows, truth_in
from methods.decisions.recommendations import Lack


def gate_of(project: Project) -> Gate:
    return Gate.objects.filter(project=project).first() or Gate(project=project)


@transaction.atomic
def change_gate(*, actor: User | None, project: Project, **settings: Any) -> Gate:
    gate = gate_of(project)
    changes = {key: value for key, value in settings.items() if getattr(gate, key) != value}
    was = {key: getattr(gate, key) for key in changes}
    vars(gate).update(changes)
    try:
        gate.full_clean()
    except ValidationError as error:
        field, (problem, *_) = next(iter(error.message_dict.items()))
        raise Refusal(f"{field.replace('_', ' ').capitalize()}: {problem}") from None
    if gate.lower_bound >= gate.sensitivity:
        raise Refusal("The floor for the lower bound must be below the sensitivity.")
    if changes:
        gate.save()
        audit.record(actor, "gate.configured", project, was=was, **changes)
    return gate


def tested(camera: Camera) -> PhotographQuerySet:
    """The test photographs that describe the clinic, less eyes that are only partly graded."""
    return _in_graded_eyes(camera, counted(camera).filter(patient__split=Split.TEST))


def judged_on(version: ModelVersion, camera: Camera | None = None) -> PhotographQuerySet:
    """The test photographs or, for a model that owes nothing to the others, those of every side.

    The camera defaults to the version's own.
    """
    camera = camera or version.camera
    if version.judged_on_everyone:
        return _in_graded_eyes(camera, drawn_in_order(camera))
    return tested(camera)


def _in_graded_eyes(camera: Camera, photographs: PhotographQuerySet) -> PhotographQuerySet:
    same_eye = Photograph.objects.filter(
        **{name: OuterRef(name) for name in ("patient", "visit", "eye")}
    )
    unread = same_eye.filter(
        camera=camera, state__in=[Photograph.State.POOL, Photograph.State.QUEUED]
    )
    # The double negative hides the camera's index, which SQLite would scan for each row.
    amendable = same_eye.filter(~Q(~Q(camera=camera)), undisclosed_to_a_manager(camera.project))
    graded = Q(eye="") | (~Exists(unread) & ~Exists(amendable))
    # No patient has the number 0. But with no term about them, SQLite would ask all this of every
    # label before it has looked at the patient's split.
    return photographs.filter(Q(patient__number=0) | graded)


def judge_on_test(version: ModelVersion) -> GateJudgement:
    """The gate's judgement on today's test eyes. Whoever shows it must record the look."""
    gate, photographs = gate_of(version.camera.project), judged_on(version)
    predictions = predict(version, photographs)
    if not len(predictions) and photographs.exists():
        raise Refusal(
            f"Model {version.number}'s networks have not embedded the test photographs. "
            "Make a report on it, which does that, and try again."
        )
    eyes = predictions.at(Level.EYE)
    truth = truth_in(eyes.units, predictions.screener.rules.due(predictions.truth))
    pooled = GateJudgement(
        **vars(judge(gate.criteria, truth, eyes.cleared, eyes.groups)),
        eyes=[
            _tally(name, truth[eyes.recommendations == name])
            for name in predictions.screener.rules.labels
        ],
        lacks=dict(Counter(Lack(lack) for lack in eyes.lacks if lack)),
        without_vectors=max(0, photographs.count() - len(predictions)),
    )
    ids = predictions.ids[eyes.rows]
    return judge_within_groups(pooled, version.camera, ids, truth, eyes.cleared, eyes.groups)


def run_gate(*, actor: User | None, version: ModelVersion) -> GateJudgement:
    """Judge the version on today's test eyes. A look is recorded only if the answer changed."""
    end_managers_amending(version.camera.project)
    set_thresholds(version, gate_of(version.camera.project))
    judgement = judge_on_test(version)
    is_void = version.stale if version.outside else version.camera.lost_labels_of(version.judged_at)
    if judgement != version.judgement or is_void:
        with transaction.atomic():
            record_look(version, actor=actor, purpose="gate", judgement=judgement)
            audit.record(
                actor,
                "model.judged",
                version.camera.project,
                **version.audited_as,
                verdict=judgement.verdict,
            )
    return judgement


def record_look(
    version: ModelVersion,
    *,
    actor: User | None,
    purpose: str,
    camera: Camera | None = None,
    judgement: GateJudgement | None = None,
) -> Look:
    """Record that the test patients of `camera` were used. It defaults to the version's own."""
    return version.looks.create(
        camera=camera or version.camera,
        purpose=purpose,
        actor=actor.username if actor else "",
        judgement=judgement,
    )


def record_first_look(version: ModelVersion, *, actor: User | None, purpose: str) -> None:
    """A model's scores are the same every time, so all looks for this purpose count as one."""
    with locked(version.camera.project_id):
        if not version.looks.filter(purpose=purpose).exists():
            record_look(version, actor=actor, purpose=purpose)


def models_tried(camera: Camera, *more: ModelVersion) -> int:
    """How many models its test set has judged. An outside one has a version for each camera."""
    tried = [(each.pk, each.outside_id) for each in more]
    tried += camera.looks.values_list("version", "version__outside")
    return len({("outside", outside) if outside else version for version, outside in tried})


def _tally(recommendation: str, truth: np.ndarray) -> RecommendedEyes:
    return RecommendedEyes(
        recommendation,
        referable=int(np.sum(truth == 1)),
        other=int(np.sum(truth == 0)),
        unknown=int(np.isnan(truth).sum()),
    )


def count_patients(photographs: PhotographQuerySet) -> int:
    return photographs.values("patient__group").distinct().count()


def left_to_grade(camera: Camera, split: Split, *, wanted: int) -> str:
    """Say whether `wanted` more are left to grade: photographs in training, or else patients."""
    photographs = camera.photographs.filter(patient__split=split)
    ungraded = Q(state__in=[Photograph.State.POOL, Photograph.State.QUEUED])
    ungraded |= undisclosed_to_a_manager(camera.project)
    if split == Split.TRAIN:
        unit, left, ahead = "training photograph", photographs.filter(ungraded).count(), 0
    else:
        unit, labelled = f"{split.label.lower()} patient", Q(state=Photograph.State.FINAL)
        kind = Case(
            When(ungraded, then=Value("left")),
            When(labelled & reached_by_draw(camera), then=Value("counted")),
            When(labelled, then=Value("ahead")),
        )
        patients = defaultdict(set)
        for name, group in photographs.values_list(kind, "patient__group"):
            patients[name].add(group)
        left = len(patients["left"])
        ahead = len(patients["ahead"] - patients["left"] - patients["counted"])
    if not left:
        return f"No {unit} is left to grade, so import more photographs."
    sentence = f"{left:,} {unit}{pluralize(left, ' is,s are')} left to grade."
    if ahead:
        sentence += (
            f" Another {ahead:,}, graded ahead of the random order, will count as it reaches them."
        )
    if left + ahead < wanted:
        sentence += " That is too few, so import more photographs as well."
    return sentence


def left_to_judge_on(version: ModelVersion, *, wanted: int) -> str:
    """Say whether `wanted` more patients are left to grade, of those that it is judged on."""
    camera = version.camera
    if not version.judged_on_everyone:
        return left_to_grade(camera, Split.TEST, wanted=wanted)
    if not (ungraded := camera.photographs.in_study().in_pool().count()):
        return "No patient is left to queue, so import more photographs."
    graded = disclosed_labels(camera).in_study().exclude(picked())
    if not (waiting := graded.exclude(pk__in=drawn_in_order(camera)).count()):
        return "Have more graded in the random order, on any side of the split."
    return (
        f"Graded photographs that do not count yet: {waiting:,}. They come after ungraded ones in "
        f"the random order, so first queue the ungraded ones ({ungraded:,}) from the gallery."
    )


def next_step_for_gate(version: ModelVersion) -> str:
    """What to do now, if the latest verdict asked for more patients."""
    judgement, photographs = version.judgement, judged_on(version)
    if not judgement or judgement.verdict != Verdict.MORE:
        return ""
    places = Places.of(photographs.values_list(*PLACE))
    unjudged = (
        len(first_rows(places.units(Level.EYE))) - judgement.eyes_judged if len(places) else 0
    )
    if unjudged <= 0:
        wanted = judgement.more_patients or judgement.more_referable_patients
        return left_to_judge_on(version, wanted=wanted)
    step = "Judge again"
    embedded = Ensemble(version.camera, version.recipes).embedded
    if not version.outside and photographs.exclude(embedded).exists():
        step = "Make a report, which embeds them, and judge again"
    eyes = f"{unjudged:,} more test eye{pluralize(unjudged, ' is,s are')}"
    return f"{eyes} graded than this verdict counts. {step} before grading more."
