"""A patient's page. Its address holds the server's own number, and never the patient's id."""

from django import forms
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path

from annotation.models import Eye, Membership
from annotation.photographs.patients import people_with_id
from annotation.photographs.visits import show_patient
from frontend.pages import Request, manager_page
from learning.screening.of_patient import show_screenings_of


class SearchForm(forms.Form):
    patient = forms.CharField(label="Patient id", max_length=110)


@manager_page
def find_patient(request: Request, member: Membership) -> HttpResponseBase:
    form = SearchForm(request.GET or None)
    found = people_with_id(member.project, form.cleaned_data["patient"]) if form.is_valid() else []
    if len(found) == 1:
        return redirect("patient", member.project.slug, found[0].pk)
    context = {"form": form, "patients": found}
    return TemplateResponse(request, "frontend/photographs/patient/search.html", context)


@manager_page
def patient_page(request: Request, member: Membership, patient_id: int) -> HttpResponseBase:
    found = get_object_or_404(member.project.patients, pk=patient_id)
    labels = "labels" in request.GET or not member.grader
    record = show_patient(member, found, labels=labels)
    rows = [(visit, {eye.side: eye for eye in visit.eyes}) for visit in record.visits]
    context = {
        "record": record,
        "patient": record.patient,
        "labels": labels,
        "course": [(visit, [*map(eyes.get, Eye.values)]) for visit, eyes in rows],
        "has_course": len(rows) > 1 and any(eye.finding for v, _ in rows for eye in v.eyes),
        "screenings": show_screenings_of(member, found),
    }
    return TemplateResponse(request, "frontend/photographs/patient/patient.html", context)


urlpatterns = [
    path("photographs/patients/", find_patient, name="patients"),
    path("photographs/patients/<int:patient_id>/", patient_page, name="patient"),
]
