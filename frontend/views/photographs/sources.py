"""A camera's sources, splitting it by them, and moving photographs to another camera."""

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.errors import Refusal
from annotation.models import Membership
from annotation.photographs.gallery import PhotographFilter
from frontend.pages import Request, manager_page
from frontend.views.photographs.gallery import chosen_ids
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
        return _moved(request, member, moves)
    carried = [("key", key), *(("to", name) for name in typed)]
    context = {"camera": camera, "moves": moves, "carried": carried}
    return TemplateResponse(request, f"{TEMPLATES}/move.html", context)


@require_POST
@manager_page
def move_these(request: Request, member: Membership) -> HttpResponseBase:
    """The gallery's photographs: first where to, then what that touches, and then the move."""
    ids, project, to = chosen_ids(request, member), member.project, request.POST.get("to")
    carried = [(name, value) for name in ("ticked", "all") for value in request.POST.getlist(name)]
    context = {"count": len(ids), "carried": carried, "to": to}
    try:
        if to is not None and "confirmed" in request.POST:
            move = move_photographs(actor=request.user, project=project, ids=ids, to=to)
            if (chosen := PhotographFilter(request.GET, member=member)).tells_labels:
                chosen.disclosure.reveal(ids)  # Their camera now tells what the filter matched.
            return _moved(request, member, [move])
        if to is not None:
            context["moves"] = [preview_move(project=project, ids=ids, to=to)]
            carried.append(("to", to))
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return TemplateResponse(request, f"{TEMPLATES}/move.html", context)


def _moved(request: Request, member: Membership, moves: list[Move]) -> HttpResponseBase:
    messages.success(request, " ".join(f"Moved {move}." for move in moves) + " No grade is lost.")
    return redirect("cameras", member.project.slug)


urlpatterns = [
    path("cameras/<int:camera_id>/sources/", sources, name="camera-sources"),
    path("cameras/<int:camera_id>/split/", split, name="split-camera"),
    path("photographs/move/", move_these, name="move-these"),
]
