"""A project's cameras, and what the field mask does to their photographs."""

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.cameras import mask_preview, rename_camera, safe_to_unmask
from annotation.models import Membership
from annotation.pictures import jpeg_response, record_view
from frontend.pages import Request, manager_page, page_of
from frontend.views.overview import CameraCard

CAMERAS_SHOWN = 6
SAMPLES = 4


@manager_page
def cameras(request: Request, member: Membership) -> HttpResponseBase:
    page = page_of(request, member.project.cameras.all(), CAMERAS_SHOWN)
    samples = safe_to_unmask(member).order_by("draw").values_list("pk", flat=True)
    cards = [(CameraCard(camera), samples.filter(camera=camera)[:SAMPLES]) for camera in page]
    return TemplateResponse(request, "frontend/cameras.html", {"page": page, "cards": cards})


@require_POST
@manager_page
def rename(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    camera = get_object_or_404(member.project.cameras, pk=camera_id)
    rename_camera(actor=request.user, camera=camera, name=request.POST.get("name", ""))
    messages.success(request, "Renamed. Imports, commands and scripts must now use the new name.")
    return redirect("cameras", member.project.slug)


@manager_page
def mask(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    photograph = get_object_or_404(safe_to_unmask(member), pk=photograph_id)
    record_view(request.user, photograph)
    return jpeg_response(mask_preview(photograph))


urlpatterns = [
    path("cameras/", cameras, name="cameras"),
    path("cameras/<int:camera_id>/rename/", rename, name="rename-camera"),
    path("photographs/<int:photograph_id>/mask/", mask, name="photograph-mask"),
]
