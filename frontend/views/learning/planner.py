"""The planner: how much grading a camera still needs, with figures that a manager can vary."""

from django import forms
from django.http import QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import path
from django.utils.text import capfirst

from annotation.models import Membership, Project
from frontend.forms import PercentField, reword_labels
from frontend.pages import Request, manager_page
from learning.planning.assumptions import INPUTS, Input
from learning.planning.planner import forecast_study


class PlannerForm(forms.Form):
    def __init__(self, project: Project, data: QueryDict) -> None:
        super().__init__(data)
        self.fields["camera"] = forms.ModelChoiceField(
            project.cameras.all(), to_field_name="slug", required=False, empty_label="A new camera"
        )
        self.fields |= {each.name: _field(each) for each in INPUTS}
        reword_labels(self, project.protocol)


def _field(input: Input) -> forms.Field:
    if input.is_share:
        limits = {"least": input.least * 100, "most": input.most * 100}
        return PercentField(label=f"{input.label} (%)", required=False, **limits)
    return forms.FloatField(
        label=input.label, required=False, min_value=input.least, max_value=input.most
    )


@manager_page
def planner(request: Request, member: Membership) -> HttpResponseBase:
    form, forecast = PlannerForm(member.project, request.GET), None
    if form.is_valid():
        forecast = forecast_study(member.project, form.cleaned_data["camera"], form.cleaned_data)
        for each in forecast.assumptions:
            form.fields[each.input.name].widget.attrs["placeholder"] = each.text.rstrip("%")
            form[each.input.name].help_text = capfirst(each.source)
    context = {"form": form, "forecast": forecast}
    return TemplateResponse(request, "frontend/learning/planner/planner.html", context)


@manager_page
def forecast_card(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    """The camera's page fetches it, so that counting a large pool does not hold that page up."""
    camera = get_object_or_404(member.project.cameras, pk=camera_id)
    context = {"camera": camera, "forecast": forecast_study(member.project, camera, {})}
    return TemplateResponse(request, "frontend/learning/planner/card.html", context)


urlpatterns = [
    path("planner/", planner, name="planner"),
    path("cameras/<int:camera_id>/forecast/", forecast_card, name="camera-forecast"),
]
