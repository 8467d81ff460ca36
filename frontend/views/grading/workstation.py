"""The grading and adjudication page. It holds no patient data: its scripts ask the API."""

from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path

from annotation.grading.policies import Stage
from annotation.models import Assignment, Membership
from frontend.pages import Request, member_page


@member_page
def workstation(request: Request, member: Membership, stage: Stage) -> HttpResponseBase:
    """Open to any member: a reader study needs no role, and an empty queue says why it is."""
    if member.trainee:
        return redirect("certification", member.project.slug)
    return workstation_page(request, stage, "frontend/grading/workstation.html")


def workstation_page(request: Request, stage: Stage, name: str, **more: object) -> TemplateResponse:
    context = {"stage": stage, "skip_reasons": Assignment.SkipReason.choices}
    return TemplateResponse(request, name, context | more)


urlpatterns = [
    path("grade/", workstation, {"stage": Stage.GRADING}, name="grade"),
    path("adjudicate/", workstation, {"stage": Stage.ADJUDICATION}, name="adjudicate"),
]
