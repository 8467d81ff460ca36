"""One camera's page: its learning curve, readings spent, label errors, rounds and models."""

from django import forms
from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.blinding.amending import undisclosed_to
from annotation.errors import Refusal
from annotation.models import Camera, Membership
from annotation.projects.cameras import readings_spent
from frontend.charts.learning_curve import learning_curve_chart
from frontend.pages import Request, manager_page, page_of
from learning.analysis import learning_curve
from learning.rounds.lifecycle import new_labels, pace_of
from learning.training import label_errors

ROUNDS_SHOWN = 10


class SendForm(forms.Form):
    count = forms.IntegerField()


@manager_page
def camera_page(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    camera = get_object_or_404(member.project.cameras, pk=camera_id)
    rounds = camera.rounds.select_related("version").prefetch_related("jobs")
    rounds = rounds.defer("version__trained_on", "version__doubts")
    pace, version = pace_of(camera), camera.versions.first()
    spent = readings_spent(camera, member)
    context = {
        **_curve(camera, renew=True),
        "pace": pace,
        "new_labels": new_labels(camera, rounds.first(), at_most=pace or 0),
        "spent": spent,
        "readings": sum(each.readings for each in spent),
        "labels": camera.photographs.labelled().exclude(undisclosed_to(member)).count(),
        "doubted": version and label_errors.likely_label_errors(version),
        "outcomes": label_errors.outcomes(camera),
        "strong": label_errors.STRONG,
        "most_at_once": label_errors.MOST_AT_ONCE,
        "page": page_of(request, rounds, ROUNDS_SHOWN),
    }
    return TemplateResponse(request, "frontend/learning/camera/camera.html", context)


@manager_page
def curve_card(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    """The curve alone, which polls for itself while its versions are scored again."""
    camera = get_object_or_404(member.project.cameras, pk=camera_id)
    return TemplateResponse(
        request, "frontend/learning/camera/curve.html", _curve(camera, renew=False)
    )


@require_POST
@manager_page
def send_doubted(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    camera, form = get_object_or_404(member.project.cameras, pk=camera_id), SendForm(request.POST)
    if not form.is_valid():
        raise Refusal("Say how many labels to send, as a whole number.")
    sent = label_errors.send_for_rereading(
        actor=request.user, camera=camera, count=form.cleaned_data["count"]
    )
    messages.success(request, f"Sent {sent} photograph{pluralize(sent)} for another blind read.")
    return redirect("camera", member.project.slug, camera.pk)


def _curve(camera: Camera, *, renew: bool) -> dict[str, object]:
    if not (curve := learning_curve.curve_today(camera, renew=renew)):
        return {"camera": camera}
    return {
        "camera": camera,
        "curve": curve,
        "version": curve.version,
        "verdict": curve.verdict,
        "chart": curve.points and learning_curve_chart(curve.points),
        "worthwhile": learning_curve.WORTHWHILE,
    }


urlpatterns = [
    path("cameras/<int:camera_id>/", camera_page, name="camera"),
    path("cameras/<int:camera_id>/curve/", curve_card, name="camera-curve"),
    path("cameras/<int:camera_id>/send-doubted/", send_doubted, name="send-doubted"),
]
