"""Outside models: judging them, and asking for their reports and comparisons."""

from typing import Any

from django import forms
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from annotation.errors import Refusal
from annotation.models import Camera, Membership
from frontend.pages import Request, manager_page
from frontend.views.learning.versions import gate_context, of_camera
from learning.models import ModelVersion, OutsideModel
from learning.outside.judging import stand_in
from learning.outside.lookup import cameras_of, outside_models
from learning.outside.reporting import describe
from learning.reports.requests import PREVALENCE, chosen, reports_of, start_report
from learning.versions.gate import run_gate

OUTSIDE = "outside:"
"""It stands before a name in the choice of what to compare with. A version is just its number."""


class ReportForm(forms.Form):
    against = forms.RegexField(rf"^(\d{{1,9}}|{OUTSIDE}.+)$", required=False)
    percent = forms.FloatField(required=False)


@manager_page
def outside_models_page(request: Request, member: Membership) -> HttpResponseBase:
    stand_ins = ModelVersion.with_outside.filter(outside__project=member.project)
    versions = {(each.outside_id, each.camera_id): each for each in stand_ins}
    models = [
        (model, describe(model), [(c, versions.get((model.pk, c.pk))) for c in cameras_of(model)])
        for model in outside_models(member.project)
    ]
    return TemplateResponse(request, "frontend/learning/outside/list.html", {"models": models})


@manager_page
def outside_model_page(
    request: Request, member: Membership, outside_id: int, camera_id: int
) -> HttpResponseBase:
    model, camera = _access(member, outside_id, camera_id)
    version = ModelVersion.with_outside.filter(outside=model, camera=camera).first()
    others = [each for each in outside_models(member.project) if each.slug != model.slug]
    context: dict[str, Any] = {
        **of_camera(camera),
        **gate_context(member.project, version),
        "model": model,
        "card": describe(model, version),
        "judge_url": reverse("outside-gate", args=[member.project.slug, model.pk, camera.pk]),
        "percent": round(100 * PREVALENCE),
        "rivals": [
            *((n, f"Model {n}") for n in camera.versions.values_list("number", flat=True)),
            *((f"{OUTSIDE}{m.slug}", m) for m in others if cameras_of(m).contains(camera)),
        ],
        "reports": reports_of(member.project)
        .filter(version__camera=camera, version__outside__slug=model.slug)
        .defer("body")[:10],
    }
    return TemplateResponse(request, "frontend/learning/outside/model.html", context)


@require_POST
@manager_page
def judge(
    request: Request, member: Membership, outside_id: int, camera_id: int
) -> HttpResponseBase:
    run_gate(actor=request.user, version=stand_in(*_access(member, outside_id, camera_id)))
    return redirect("outside-model", member.project.slug, outside_id, camera_id)


@require_POST
@manager_page
def make_report(
    request: Request, member: Membership, outside_id: int, camera_id: int
) -> HttpResponseBase:
    (model, camera), form = _access(member, outside_id, camera_id), ReportForm(request.POST)
    if not form.is_valid():
        raise Refusal("Choose a model, and give the prevalence as a number of percent.")
    number, _, name = form.cleaned_data["against"].partition(OUTSIDE)
    percent = form.cleaned_data["percent"]
    report = start_report(
        actor=request.user,
        version=stand_in(model, camera),
        against=chosen(camera, int(number) if number else None, name) if number or name else None,
        prevalence=PREVALENCE if percent is None else percent / 100,
    )
    return redirect("report", member.project.slug, report.pk)


def _access(member: Membership, outside_id: int, camera_id: int) -> tuple[OutsideModel, Camera]:
    model = get_object_or_404(outside_models(member.project), pk=outside_id)
    return model, get_object_or_404(member.project.cameras, pk=camera_id)


ONE = "outside-models/<int:outside_id>/cameras/<int:camera_id>/"
urlpatterns = [
    path("outside-models/", outside_models_page, name="outside-models"),
    path(ONE, outside_model_page, name="outside-model"),
    path(f"{ONE}gate/", judge, name="outside-gate"),
    path(f"{ONE}make-report/", make_report, name="outside-report"),
]
