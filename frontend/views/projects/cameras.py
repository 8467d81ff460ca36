"""A project's cameras, and what the field mask does to their photographs."""

from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import include, path

from annotation.models import Membership
from frontend.pages import Request, manager_page, page_of
from frontend.views.photographs.field_masks import camera_samples
from learning.overview.project import CameraCard

CAMERAS_SHOWN = 6


@manager_page
def cameras(request: Request, member: Membership) -> HttpResponseBase:
    page = page_of(request, member.project.cameras.all(), CAMERAS_SHOWN)
    cards = [(CameraCard(camera), camera_samples(member, camera)) for camera in page]
    return TemplateResponse(
        request, "frontend/projects/cameras.html", {"page": page, "cards": cards}
    )


urlpatterns = [
    path("cameras/", cameras, name="cameras"),
    path("", include("frontend.views.photographs.field_masks")),
]
