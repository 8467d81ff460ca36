"""Model versions: which one each camera screens with, and how it came to."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import FileResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.models import Camera, Membership, Project
from frontend.forms import FormWithAdvanced, PercentField, reword_labels
from frontend.pages import Request, go_back, manager_page, page_of, refusals_shown_on
from inference.model_file import BundleFormat
from learning.models import ModelVersion, Promotion
from learning.rounds.backbones import describe
from learning.versions import promotion
from learning.versions.downloads import fetch_bundle, file_name
from learning.versions.gate import change_gate, gate_of, models_tried, run_gate
from learning.versions.lookup import find_version, looks_at, versions_of, warnings
from learning.versions.promotion import has_passed
from methods.decisions.recommendations import LACK_LABELS, Point
from methods.decisions.thresholds import ENOUGH_PATIENTS, OperatingPoint
from methods.learners.examples import URGENT


class GateForm(FormWithAdvanced):
    advanced = ("lower_bound", "aimed_sensitivity", "aimed_specificity")

    sensitivity = PercentField(label="Sensitivity needed (%)", least=50, most=99.9)
    specificity = PercentField(label="Specificity needed (%)", least=10, most=99.9)
    referable_patients = forms.IntegerField(label="Referable test patients needed", min_value=1)
    lower_bound = PercentField(
        label="Lowest plausible sensitivity (%)",
        most=99.9,
        help_text="The lower end of sensitivity's 95% interval must reach this.",
    )
    aimed_sensitivity = PercentField(
        label="Target sensitivity (%)",
        least=50,
        most=99.9,
        help_text="New models set their threshold to reach this. Keep it above the sensitivity "
        "needed: a model that aims at just that falls short about half the time.",
    )
    aimed_specificity = PercentField(
        label="Target specificity (%)",
        least=50,
        most=99.9,
        help_text="New models also have a second threshold, with fewer false alarms, set for this.",
    )


@manager_page
def models_page(request: Request, member: Membership) -> HttpResponseBase:
    project = member.project
    form = GateForm(request.POST or None, initial=forms.model_to_dict(gate_of(project)))
    reword_labels(form, project.protocol)
    if form.is_valid():
        with refusals_shown_on(form):
            changes = {name: form.cleaned_data[name] for name in form.changed_data}
            change_gate(actor=request.user, project=project, **changes)
            messages.success(request, "Saved the gate.")
            return redirect("models", project.slug)
    cameras = [
        of_camera(camera) | {"newest": versions_of(project).filter(camera=camera).first()}
        for camera in project.cameras.all()
    ]
    context = {"cameras": cameras, "form": form}
    return TemplateResponse(request, "frontend/learning/versions/cameras.html", context)


@manager_page
def camera_models(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    camera = get_object_or_404(member.project.cameras, pk=camera_id)
    promotions = Promotion.objects.filter(version__camera=camera).select_related("version")
    context = {
        **of_camera(camera),
        "page": page_of(request, versions_of(member.project).filter(camera=camera), 15),
        "promotions": promotions,
    }
    return TemplateResponse(request, "frontend/learning/versions/camera.html", context)


@manager_page
def version_page(request: Request, member: Membership, version_id: int) -> HttpResponseBase:
    version = find_version(member.project, version_id)
    context = {
        **of_camera(version.camera),
        **gate_context(member.project, version),
        "warnings": list(warnings(version)),
        "points": _points(version),
        "enough": ENOUGH_PATIENTS,
        "rules": version.rules,
        "backbones": list(map(describe, version.recipes)),
        "longest_reason": promotion.LONGEST_REASON,
    }
    return TemplateResponse(request, "frontend/learning/versions/version.html", context)


@require_POST
@manager_page
def judge(request: Request, member: Membership, version_id: int) -> HttpResponseBase:
    run_gate(actor=request.user, version=find_version(member.project, version_id))
    return redirect("model", member.project.slug, version_id)


@require_POST
@manager_page
def promote(request: Request, member: Membership, version_id: int) -> HttpResponseBase:
    version = find_version(member.project, version_id)
    promotion.promote(actor=request.user, version=version, reason=request.POST.get("reason", ""))
    messages.success(request, f"{version.camera} now screens with model {version.number}.")
    return redirect("model", member.project.slug, version_id)


@require_POST
@manager_page
def roll_back(request: Request, member: Membership, version_id: int) -> HttpResponseBase:
    version = find_version(member.project, version_id)
    earlier = promotion.roll_back(actor=request.user, version=version)
    now = f"screens with model {earlier.number} again" if earlier else "has no model to screen with"
    messages.success(request, f"Rolled back model {version.number}. {version.camera} {now}.")
    return go_back(request, member)


@manager_page
def download(request: Request, member: Membership, version_id: int) -> HttpResponseBase:
    version = find_version(member.project, version_id)
    wants_onnx = request.GET.get("format") == BundleFormat.ONNX
    format = BundleFormat.ONNX if wants_onnx else BundleFormat.SAFETENSORS
    if file := fetch_bundle(actor=request.user, version=version, format=format):
        return FileResponse(file, as_attachment=True, filename=file_name(version, format))
    template = "frontend/learning/versions/bundle.html"
    return TemplateResponse(request, template, {"version": version}, headers={"Refresh": "2"})


def gate_context(project: Project, version: ModelVersion | None) -> dict[str, Any]:
    """What the gate's card shows. An outside model has no version until it is first judged."""
    context: dict[str, Any] = {"version": version, "gate": gate_of(project)}
    if version and (judgement := version.judgement):
        labels = version.rules.labels
        context |= {
            "judgement": judgement,
            "passed": has_passed(version),
            "eyes": [
                (labels.get(row.recommendation, row.recommendation), row) for row in judgement.eyes
            ],
            "lacks": [(LACK_LABELS[lack], count) for lack, count in judgement.lacks.items()],
        }
    return context


def of_camera(camera: Camera) -> dict[str, Any]:
    in_force = promotion.promotions_in_force(camera).select_related("version")
    current, earlier, *_ = [*in_force[:2], None, None]
    looks = looks_at(camera)
    return {
        "camera": camera,
        "current": current,
        "earlier": earlier,
        "looks": looks,
        "all_looks": sum(looks.values()),
        "models_tried": models_tried(camera),
    }


def _points(version: ModelVersion) -> list[tuple[str, OperatingPoint, OperatingPoint]]:
    """Each target's label and two points, in the protocol's order."""
    labels = {target.name: target.label for target in version.camera.project.protocol.targets}
    sensitive, specific = (version.operating_points[point] for point in Point)
    labels |= {name: name for name in sensitive if name not in labels} | {URGENT: "Urgent"}
    return [(labels[name], sensitive[name], specific[name]) for name in labels if name in sensitive]


urlpatterns = [
    path("models/", models_page, name="models"),
    path("models/cameras/<int:camera_id>/", camera_models, name="camera-models"),
    path("models/<int:version_id>/", version_page, name="model"),
    path("models/<int:version_id>/gate/", judge, name="model-gate"),
    path("models/<int:version_id>/promote/", promote, name="model-promote"),
    path("models/<int:version_id>/roll-back/", roll_back, name="model-roll-back"),
    path("models/<int:version_id>/bundle/", download, name="model-bundle"),
]
