"""A project's front page: the next step, its figures, and each camera's model and rounds."""

from typing import NamedTuple

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from annotation.blinding.amending import end_amending
from annotation.models import Assignment, Membership
from frontend.charts.overview import pace_chart, progress_segments
from frontend.pages import Request, go_back, manager_page, member_page
from learning.overview.figures import grading_figures
from learning.overview.next_step import Action, Step, next_step
from learning.overview.project import CameraCard, Overview
from learning.rounds.lifecycle import cancel_round, round_under_way, start_round

MOST_AT_ONCE = 5000
"""With more labels than this, the page comes first and then fetches the figures about them."""
BUTTONS = {
    Action.ACKNOWLEDGE: ("See the findings", "urgent"),
    Action.IMPORT: ("Import photographs", "import"),
    Action.PROMOTE: ("Review and promote", "model"),
    Action.JUDGE: ("Go to the test", "model"),
    Action.TRAIN: ("Train now", "run-round"),
    Action.START_SCREENING: ("Go to screening", "screenings"),
    Action.ADD_PEOPLE: ("Add people", "people"),
    Action.UNBLOCK: ("See which", "gallery"),
    Action.ADJUDICATE: ("Start adjudicating", "adjudicate"),
    Action.GRADE: ("Start grading", "grade"),
    Action.WAIT_FOR_GRADERS: ("See who grades", "people"),
    Action.HOLD_OUT: ("Choose their share", "settings"),
    Action.IMPORT_MORE: ("Import photographs", "import"),
    Action.SCREEN: ("Go to screening", "screenings"),
    Action.QUALIFY: ("Go to practice and test", "certification"),
    Action.EXPORT: ("Go to exports", "export"),
}


class Button(NamedTuple):
    label: str
    address: str


@member_page
def overview(request: Request, member: Membership) -> HttpResponseBase:
    project = Overview(member)
    graded = member.project.assignments.filter(user=member.user, state=Assignment.State.GRADED)
    context = {"overview": project, "graded": graded.count(), **_next_step(project)}
    if member.manager and project.progress.total:
        context["segments"] = progress_segments(project.progress)
        if project.progress.labelled <= MOST_AT_ONCE:
            context |= _figures(member)
    return TemplateResponse(request, "frontend/projects/overview.html", context)


@manager_page
def figures(request: Request, member: Membership) -> HttpResponseBase:
    return TemplateResponse(request, "frontend/projects/overview/figures.html", _figures(member))


def _figures(member: Membership) -> dict[str, object]:
    measured = grading_figures(member)
    return {"figures": measured, "pace_chart": pace_chart(measured.pace)}


def _next_step(project: Overview) -> dict[str, object]:
    step = next_step(project)
    return {"step": step, "button": _button(step, project.viewer.project.slug)}


def _button(step: Step, slug: str) -> Button | None:
    if step.action not in BUTTONS:
        return None
    label, route = BUTTONS[step.action]
    subject = {"model": step.version, "run-round": step.camera}.get(route)
    address = reverse(route, args=[slug, subject.pk] if subject else [slug])
    return Button(label, f"{address}?stranded=on" if step.action == Action.UNBLOCK else address)


@require_POST
@member_page
def finish_amending(request: Request, member: Membership) -> HttpResponseBase:
    end_amending(member)
    messages.success(request, "Your grades stand as they are, and are now counted.")
    return go_back(request, member)


@manager_page
def camera_card(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    """The card alone, which polls for itself while a round runs, and then renews what changed."""
    camera = get_object_or_404(member.project.cameras, pk=camera_id)
    card = CameraCard(camera, member)
    context: dict[str, object] = {"card": card, "alone": True}
    if not card.running:
        project = Overview(member)
        context |= {"progress": project.progress, **_next_step(project)}
        context["segments"] = progress_segments(project.progress)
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
        messages.success(request, f"{round} is cancelled. What it had analysed is kept.")
    return redirect("project", member.project.slug)


urlpatterns = [
    path("", overview, name="project"),
    path("figures/", figures, name="project-figures"),
    path("finish-amending/", finish_amending, name="finish-amending"),
    path("cameras/<int:camera_id>/card/", camera_card, name="camera-card"),
    path("cameras/<int:camera_id>/run-round/", run_round, name="run-round"),
    path("cameras/<int:camera_id>/cancel-round/", stop_round, name="cancel-round"),
]
