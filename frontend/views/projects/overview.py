"""A project's front page: progress, the next step, and each camera's rounds."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.blinding.amending import (
    count_by_state,
    end_amending,
    undisclosed_to,
    undisclosed_to_a_manager,
)
from annotation.grading.assignment import readable_by
from annotation.grading.policies import Stage
from annotation.models import Assignment, Camera, Membership, Photograph, Reading, Split
from annotation.projects.staffing import shortages, stranded
from frontend.pages import Request, go_back, manager_page, member_page
from learning.models import ModelVersion, Round
from learning.outside.lookup import whole_study_note
from learning.rounds.held_out import HeldOutDraw
from learning.rounds.lifecycle import cancel_round, plan_of, round_under_way, start_round
from learning.training import evaluation
from learning.training.provenance import presumes_patients
from learning.versions.schemas import SplitFigures

ROUNDS_SHOWN = 20


@dataclass
class CameraCard:
    """What the page shows of one camera. Each part is fetched only if the template asks."""

    camera: Camera
    viewer: Membership | None = None
    """Without one, the counts are fit for any manager."""

    @cached_property
    def counts(self) -> Counter[str]:
        project, viewer = self.camera.project, self.viewer
        undisclosed = undisclosed_to(viewer) if viewer else undisclosed_to_a_manager(project)
        return count_by_state(self.camera.photographs.all(), undisclosed)

    @property
    def total(self) -> int:
        return self.counts.total() - self.counts[Photograph.State.SET_ASIDE]

    @cached_property
    def rounds(self) -> list[Round]:
        rounds = self.camera.rounds.select_related("version").prefetch_related("jobs")
        return list(rounds.defer("version__trained_on")[:ROUNDS_SHOWN])

    @property
    def running(self) -> list[Round]:
        """The unfinished rounds, newest first. One may start while another is still training."""
        return [round for round in self.rounds if not round.finished]

    @property
    def picking(self) -> bool:
        return any(round.picking for round in self.running)

    @cached_property
    def version(self) -> ModelVersion | None:
        return self.camera.versions.first()

    @cached_property
    def splits(self) -> list[tuple[Split, SplitFigures, str]]:
        """Each held-out split, with the newest version's figures on it and their caveats."""
        assert self.version
        return [
            (split, figures, " ".join(evaluation.caveats(self.version, split)))
            for split, figures in self.version.evaluation.held_out.items()
        ]

    @cached_property
    def presumes_patients(self) -> bool:
        return bool(self.version and presumes_patients(self.version))

    @property
    def mixed_definitions(self) -> str:
        return evaluation.mixed_definitions(self.version.evaluation) if self.version else ""

    @cached_property
    def held_out(self) -> HeldOutDraw:
        return HeldOutDraw(self.camera, plan_of(self.camera.project))

    @property
    def whole_study_note(self) -> str:
        return whole_study_note(self.camera)

    @property
    def has_held_out_pool(self) -> bool:
        return self.held_out.photographs.in_pool().exists()


@member_page
def overview(request: Request, member: Membership) -> HttpResponseBase:
    project = member.project
    disputes = project.readings.filter(state=Reading.State.OPEN, stage=Stage.ADJUDICATION)
    disputes = disputes.exclude(undisclosed_to(member, "request__photograph"))
    own = project.assignments.filter(user=member.user)
    context: dict[str, object] = {
        "cards": [CameraCard(camera, member) for camera in project.cameras.all()],
        "in_study": project.readings.filter(
            reader=member.user, stage=Stage.GRADING, state__in=Reading.UNFILLED
        ).exists(),
        "graded": own.filter(state=Assignment.State.GRADED).count(),
        "disputes": (disputes & readable_by(project, member.user)).count()
        + own.filter(state=Assignment.State.HELD, stage=Stage.ADJUDICATION).count(),
    }
    if member.manager:
        context |= {
            "shortages": list(shortages(project)),
            "stranded": stranded(project).count(),
            "all_disputes": disputes.count(),
            "has_labels": project.photographs.labelled().exclude(undisclosed_to(member)).exists(),
            "has_rounds": Round.objects.filter(camera__project=project).exists(),
        }
    return TemplateResponse(request, "frontend/projects/overview.html", context)


@require_POST
@member_page
def finish_amending(request: Request, member: Membership) -> HttpResponseBase:
    end_amending(member)
    messages.success(request, "Your grades stand as they are, and are now counted.")
    return go_back(request, member)


@manager_page
def camera_card(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    """The card alone, which polls for itself while a round runs."""
    camera = get_object_or_404(member.project.cameras, pk=camera_id)
    context = {"card": CameraCard(camera, member)}
    return TemplateResponse(request, "frontend/learning/camera_card.html", context)


@require_POST
@manager_page
def run_round(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    start_round(actor=request.user, camera=get_object_or_404(member.project.cameras, pk=camera_id))
    return redirect("project", member.project.slug)


@require_POST
@manager_page
def stop_round(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    if round := round_under_way(get_object_or_404(member.project.cameras, pk=camera_id)):
        cancel_round(actor=request.user, round=round)
        messages.success(request, f"{round} is cancelled. What it had embedded is kept.")
    return redirect("project", member.project.slug)


urlpatterns = [
    path("", overview, name="project"),
    path("finish-amending/", finish_amending, name="finish-amending"),
    path("cameras/<int:camera_id>/card/", camera_card, name="camera-card"),
    path("cameras/<int:camera_id>/run-round/", run_round, name="run-round"),
    path("cameras/<int:camera_id>/cancel-round/", stop_round, name="cancel-round"),
]
