"""Starting and cancelling rounds, by hand or once enough new labels have come in."""

import logging
from typing import Any

import pydantic
from django.conf import settings as django_settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q
from django.forms import model_to_dict

from annotation import audit
from annotation.blinding.amending import (
    end_managers_amending,
    undisclosed_to_a_manager,
    undisclosed_to_anybody,
)
from annotation.errors import Conflict, Refusal
from annotation.grading.consensus import locked
from annotation.grading.policies import Stage
from annotation.models import Camera, Grade, Photograph, Project, Supply, User
from annotation.typed_json import as_json
from inference.finetuning.settings import Settings
from jobs.dispatch import enqueue, stop
from jobs.models import STOPPED, UNFINISHED, Job, Queue, Status
from learning.embeddings.store import Ensemble
from learning.models import ModelVersion, Plan, ProjectPlan, Round
from learning.outside.lookup import picking_model
from learning.rounds.presets import PRESETS
from learning.versions.predictions import files_are_intact
from methods.learners.patch_model import PatchModel
from methods.learners.registry import DEFAULT_LEARNER, LEARNERS, learner_named
from methods.selection.pace import labels_between_rounds
from methods.selection.strategies.registry import STRATEGIES

logger = logging.getLogger(__name__)

SETTLED_LABELS = 500


def plan_of(project: Project) -> ProjectPlan:
    """Until somebody changes it, a project's plan follows the default preset."""
    plan = ProjectPlan.objects.filter(project=project).first()
    plan = plan or ProjectPlan(project=project, follows_default_preset=True)
    if plan.follows_default_preset:
        vars(plan).update(PRESETS[django_settings.DEFAULT_PRESET].settings)
    return plan


@transaction.atomic
def change_plan(*, actor: User | None, project: Project, **settings: Any) -> ProjectPlan:
    """Unless it is given, the learner follows the recipes to patch features and back."""
    plan = plan_of(project)
    if "recipes" in settings and "learner" not in settings:
        if ProjectPlan(recipes=settings["recipes"]).keeps_patches:
            settings["learner"] = PatchModel.kind
        elif plan.learner == PatchModel.kind:
            settings["learner"] = DEFAULT_LEARNER
    if settings.get("pick_by"):
        settings["pick_by"] = picking_model(project, settings["pick_by"]).slug
    was = {key: getattr(plan, key) for key in settings}
    for key, value in settings.items():
        setattr(plan, key, value)
    if changed := [key for key in settings if getattr(plan, key) != was[key]]:
        _validate(plan)
        plan.follows_default_preset = False
        plan.save()
        before = {key: as_json(was[key]) for key in changed}
        after = {key: as_json(getattr(plan, key)) for key in changed}
        audit.record(actor, "plan.changed", project, was=before, **after)
    return plan


def round_under_way(camera: Camera) -> Round | None:
    """The newest unfinished round. An earlier one may still be training too."""
    return camera.rounds.filter(jobs__status__in=UNFINISHED).first()


def round_picking(camera: Camera) -> Round | None:
    """The round that has yet to queue its batch. There is at most one."""
    return camera.rounds.filter(jobs__task="learning.select", jobs__status__in=UNFINISHED).first()


def overtaken_by(round: Round) -> Round | None:
    """A later round that will train on newer labels, or has done so."""
    later = round.camera.rounds.filter(number__gt=round.number).order_by("number")
    alive = [*UNFINISHED, Status.DONE]
    return later.filter(jobs__task="learning.train", jobs__status__in=alive).first()


def start_round(
    *, actor: User | None, camera: Camera, strategy: str | None = None, automatic: bool = False
) -> Round:
    with locked(camera.project_id) as project:
        if running := round_picking(camera):
            raise Conflict(f"{running} is still under way.")
        plan = model_to_dict(plan_of(project), exclude=["id", "project", "follows_default_preset"])
        plan["strategy"] = strategy or plan["strategy"]
        round = Round(camera=camera, number=camera.rounds.count() + 1, **plan)
        round.automatic = automatic
        round.last_label = camera.photographs.aggregate(id=Max("consensus", default=0))["id"]
        _validate(round)
        round.save()
        if not automatic:  # It comes unasked, so it leaves out what a manager can still amend.
            end_managers_amending(project)
        _enqueue_steps(round)
        action = "round.started_itself" if automatic else "round.started"
        audit.record(actor, action, project, camera=camera.slug, number=round.number)
    return round


def _enqueue_steps(round: Round) -> None:
    jobs: list[Job] = []
    for step in _steps(round):
        job = enqueue(
            f"learning.{step}",
            after=jobs[-1] if jobs else None,
            lock=f"round:{round.camera_id}" if step == "select" else "",
            queue=Queue.LONG if step == "train" and round.keeps_patches else None,
            round_id=round.pk,
        )
        jobs.append(job)
    round.jobs.add(*jobs)


def _steps(round: Round) -> list[str]:
    """Ridge trains first, and picks the batch. A patch model trains after the batch."""
    if not round.keeps_patches:
        if round.automatic and _has_settled_model(round) and _can_pick(round):
            return ["select", "embed", "train"]
        return [*(["tune"] if round.fine_tune else []), "embed", "train", "select"]
    after_the_batch = ["features", "train", "shortlist"]
    if not _has_picked(round.camera):
        return ["embed", "first_shortlist", "select", *after_the_batch]
    # Embedding first would put the batch behind whatever the long worker is busy with.
    busy = Job.objects.filter(queue=Queue.LONG, status__in=UNFINISHED).exists()
    if (round.automatic or busy) and _can_pick(round):
        return ["select", *after_the_batch, "embed"]
    return ["embed", "select", *after_the_batch]


def _has_picked(camera: Camera) -> bool:
    return camera.rounds.filter(notes__has_key="select").exists()


def _has_settled_model(round: Round) -> bool:
    """Whether the last model has so many labels that a refit is slow, and changes little."""
    version = None if round.fine_tune else newest_version(round)
    return version is not None and version.evaluation.train.photographs >= SETTLED_LABELS


def newest_version(round: Round) -> ModelVersion | None:
    """The camera's newest model for the round's embeddings.

    A damaged one is passed over, since only a training after this batch can replace it.
    """
    for version in round.camera.versions.defer("trained_on", "borrowed", "doubts").iterator():
        if version.recipes == round.model_recipes and files_are_intact(version):
            return version
    return None


def _can_pick(round: Round) -> bool:
    """Whether a batch's worth of the pool is embedded already, or all of a smaller pool."""
    pool = round.camera.photographs.training().in_pool()
    embedded = Ensemble(round.camera, round.pool_recipes).embedded
    enough = pool.filter(embedded)[: round.batch_size].count() == round.batch_size
    return enough or not pool.filter(~embedded).exists()


@transaction.atomic
def cancel_round(*, actor: User | None, round: Round) -> None:
    if round.finished:
        raise Conflict(f"{round} has already ended.")
    stop(round.jobs.all(), Status.CANCELLED)
    camera = round.camera
    audit.record(actor, "round.cancelled", camera.project, camera=camera.slug, number=round.number)


def _validate(plan: Plan) -> None:
    if plan.learner not in LEARNERS:
        raise Refusal(f"There is no learner “{plan.learner}”. Choose from: {', '.join(LEARNERS)}.")
    if plan.strategy not in STRATEGIES:
        raise Refusal(
            f"There is no strategy “{plan.strategy}”. Choose from: {', '.join(STRATEGIES)}."
        )
    try:
        plan.clean_fields(exclude=["version", "notes"])
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from None
    try:
        Settings.model_validate(plan.fine_tune)
    except pydantic.ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors())
        raise Refusal(f"The fine-tuning settings are wrong. {' '.join(faults)}") from None
    _validate_patches(plan)


def _validate_patches(plan: Plan) -> None:
    if learner_named(plan.learner).reads_patches != plan.keeps_patches:
        raise Refusal(
            f"The learner “{plan.learner}” cannot read patch features. Choose a preset or "
            f"backbones without them, or the learner “{PatchModel.kind}”."
            if plan.keeps_patches
            else f"The learner “{plan.learner}” needs patch features. Choose the preset “lesions”, "
            "or end one backbone's line with the word patches."
        )
    if len(plan.recipes) - len(plan.pool_recipes) > 1:
        raise Refusal("Only one backbone can give patch features.")
    if plan.keeps_patches and not plan.pool_recipes:
        raise Refusal("Patch features need a pooled backbone beside them, to embed the pool.")
    if plan.keeps_patches and plan.fine_tune:
        raise Refusal(
            "A model that reads patch features cannot be fine-tuned. Turn fine-tuning off, or "
            "choose the preset “paper”."
        )


def pace_of(camera: Camera) -> int | None:
    """After how many new labels its next round starts by itself.

    0 is never, and None is not until a manager has run the first.
    """
    plan = plan_of(camera.project)
    if plan.labels_per_round is not None:
        return plan.labels_per_round
    # A fine-tune takes hours, nothing is picked where everything is graded, and a project that
    # only collects labels wants no networks at all.
    if plan.fine_tune or camera.project.supply == Supply.EVERYTHING:
        return 0
    return labels_between_rounds(plan.batch_size) if _has_picked(camera) else None


def start_due_rounds() -> None:
    """The periodic sweep. It takes no lock and writes nothing until a round is due."""
    begun = Exists(Round.objects.filter(camera=OuterRef("pk")))
    by_default = Q(begun, project__plan__labels_per_round=None)
    cameras = Camera.objects.filter(Q(project__plan__labels_per_round__gt=0) | by_default)
    for camera in cameras.filter(project__archived_at=None).select_related("project"):
        if not (pace := pace_of(camera)) or not _is_due(camera, pace):
            continue
        try:
            with locked(camera.project_id):
                if _is_due(camera, pace):  # A manager or another server may have been first.
                    start_round(actor=None, camera=camera, automatic=True)
        except Refusal as refusal:
            logger.warning("A round of %s is due, but cannot start: %s", camera, refusal)


def new_labels(camera: Camera, last: Round | None, *, at_most: int) -> int:
    """How many count towards the round after `last`. The `camera_labels` index holds just these.

    A photograph whose grade a manager can still amend counts whether or not its graders agreed.
    """
    photographs, amendable = camera.photographs.in_study(), undisclosed_to_a_manager(camera.project)
    labels = photographs.filter(consensus__gt=last.last_label if last else 0).exclude(amendable)
    if last and last.status in STOPPED:
        # Those that came while it ran would undo a manager's cancelling, or repeat the failure.
        labels = labels.filter(consensus__created_at__gt=last.job.finished_at)
    final = labels.exclude(state=Photograph.State.EXCLUDED).values("pk")
    undisclosed = photographs.filter(amendable)
    if last:
        read = Grade.objects.filter(reading__stage=Stage.GRADING, revision=0)
        since = read.filter(created_at__gt=last.created_at)
        undisclosed = undisclosed.filter(
            Exists(since.filter(reading__request__photograph=OuterRef("pk")))
        )
    return final.union(undisclosed.values("pk"), all=True)[:at_most].count()


def _is_due(camera: Camera, pace: int) -> bool:
    last = camera.rounds.prefetch_related("jobs").first()
    if last and last.picking:
        return False
    count = new_labels(camera, last, at_most=pace)
    if last and count and count < pace and camera.project.supply == Supply.BATCH:
        # Graders get nothing beyond the batch, so once it is read the rest would never come.
        # Waiting for a dispute would tell its graders, who can still amend, that there is one.
        queued = camera.photographs.filter(state=Photograph.State.QUEUED)
        return not queued.exclude(undisclosed_to_anybody(camera.project)).exists()
    return count == pace
