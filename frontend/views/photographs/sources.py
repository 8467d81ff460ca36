"""A camera's sources, splitting it by them, and moving photographs to another camera."""

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from annotation.errors import Refusal
from annotation.models import Membership
from frontend.pages import Request, manager_page
from frontend.views.corrections import came_from, carried, once_confirmed, reveal_matches
from frontend.views.photographs.gallery import chosen_ids
from learning.corrections.preview import Preview
from learning.sources.moving import Move, move_photographs, preview_move
from learning.sources.survey import answer_of, ask_for_survey, show_sources, split_camera

TEMPLATES = "frontend/photographs/sources"


@manager_page
def sources(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    camera = get_object_or_404(member.project.cameras, pk=camera_id)
    enquiry = ask_for_survey(camera, renew="HX-Request" not in request.headers)
    survey = answer_of(enquiry)
    context = {
        "camera": camera,
        "enquiry": enquiry,
        "survey": survey,
        "sources": show_sources(member, survey),
    }
    return TemplateResponse(request, f"{TEMPLATES}/sources.html", context)


@require_POST
@manager_page
def split(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    """The first press shows what the split touches, and the second makes it."""
    camera, key = (
        get_object_or_404(member.project.cameras, pk=camera_id),
        request.POST.get("key", ""),
    )
    typed = request.POST.getlist("to")
    names = {number: name for number, name in enumerate(typed, 1) if name.strip()}
    confirmed = "confirmed" in request.POST
    try:
        moves = split_camera(
            actor=request.user, camera=camera, key=key, names=names, dry_run=not confirmed
        )
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("camera-sources", member.project.slug, camera.pk)
    if confirmed:
        messages.success(request, _news(moves))
        return redirect("cameras", member.project.slug)
    previews = [(move.preview.action, move.preview.sentences(member)) for move in moves]
    context = {"camera": camera, "previews": previews, "carried": carried(request, "key", "to")}
    return TemplateResponse(request, f"{TEMPLATES}/move.html", context)


@require_POST
@manager_page
def move_these(request: Request, member: Membership) -> HttpResponseBase:
    """The gallery's photographs: first where to, then what that touches, and then the move."""
    ids, project, to = chosen_ids(request, member), member.project, request.POST.get("to")
    back, move = came_from(request, member), None
    try:
        move = None if to is None else preview_move(project=project, ids=ids, to=to)
        if move and not move.ids:
            raise Refusal(f"They are in {move.camera} already.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    if to is None or not (move and move.ids):
        context = {"count": len(ids), "carried": carried(request, "ticked", "all"), "back": back}
        return TemplateResponse(request, f"{TEMPLATES}/move.html", context | {"to": to})

    def act(preview: Preview) -> str:
        reveal_matches(request, member, preview)
        return _news(
            [move_photographs(actor=request.user, project=project, ids=preview.ids, to=to)]
        )

    cameras = reverse("cameras", args=[project.slug])
    return once_confirmed(request, member, move.preview, act, back=back, then=cameras)


def _news(moves: list[Move]) -> str:
    return " ".join(f"Moved {move}." for move in moves) + " No grade is lost."


urlpatterns = [
    path("cameras/<int:camera_id>/sources/", sources, name="camera-sources"),
    path("cameras/<int:camera_id>/split/", split, name="split-camera"),
    path("photographs/move/", move_these, name="move-these"),
]
