"""Finding a patient by their id, and their visits and screenings."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import include, path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.gallery import (
    LabelsQuery,
    PhotographSerializer,
    photograph_fields,
    wants_labels,
)
from annotation.api.views import ManagerView, Paged, Shape, query_parameters
from annotation.photographs.patients import people_with_id
from annotation.photographs.visits import MOST_PHOTOGRAPHS, Trend, Visit, show_patient
from learning.api.screenings import SignOffSerializer
from learning.screening.of_patient import show_screenings_of


class PatientQuery(Shape):
    patient = serializers.CharField(
        max_length=110, default="", help_text="The whole id, in any spelling."
    )


class PatientSerializer(Shape):
    id = serializers.IntegerField(help_text="The server's own number, which addresses take.")
    patient = serializers.CharField(source="unambiguous_id")
    birth_date = serializers.CharField()
    issuer = serializers.CharField()


class DifferenceSerializer(Shape):
    question = serializers.CharField()
    before = serializers.CharField()
    after = serializers.CharField()


class EyeChangeSerializer(Shape):
    since = serializers.CharField(help_text="The visit that it is compared with.")
    trend = serializers.ChoiceField(list(Trend))
    differences = DifferenceSerializer(many=True)


class EyeAtVisitSerializer(Shape):
    eye = serializers.CharField(source="side")
    finding = serializers.CharField(allow_null=True, help_text="Of the main target.")
    answers = serializers.DictField(help_text="Rolled up from its fields.")
    change = EyeChangeSerializer(allow_null=True)
    photographs = PhotographSerializer(many=True)


class PatientVisitSerializer(Shape):
    visit = serializers.CharField()
    date = serializers.DateField(allow_null=True)
    eyes = EyeAtVisitSerializer(many=True)


class PatientScreeningSerializer(Shape):
    id = serializers.IntegerField(source="screening.pk")
    created_at = serializers.DateTimeField(source="screening.created_at")
    visit = serializers.CharField()
    recommendation = serializers.CharField(
        source="result.recommendation",
        allow_null=True,
        help_text="Null until it is done and, if you also read, until you have opened it.",
    )
    urgent = serializers.BooleanField(source="result.urgency", allow_null=True)
    sign_off = SignOffSerializer(
        source="result.sign_off", allow_null=True, help_text="A clinician's, if one is in force."
    )


class PatientRecordSerializer(PatientSerializer):
    patient = serializers.CharField()
    split = serializers.CharField(allow_null=True, help_text="Null while you may read them.")
    photographs = serializers.IntegerField(
        help_text=f"With more than {MOST_PHOTOGRAPHS}, `visits` is empty: use the gallery."
    )
    visits = PatientVisitSerializer(many=True)
    screenings = PatientScreeningSerializer(many=True)


def visit_fields(visit: Visit) -> dict[str, Any]:
    eyes = [
        vars(eye) | {"photographs": [*map(photograph_fields, eye.photographs)]}
        for eye in visit.eyes
    ]
    return {"visit": visit.label, "date": visit.day, "eyes": eyes}


class PatientsView(ManagerView, Paged):
    @extend_schema(
        operation_id="projects_patients_list",
        parameters=[PatientQuery],
        responses=PatientSerializer(many=True),
    )
    def get(self, request: Request, slug: str) -> Response:
        """The people who have this id. There is rarely more than one."""
        identifier = query_parameters(PatientQuery, request)["patient"]
        return self.page(people_with_id(self.project, identifier), PatientSerializer)


class PatientView(ManagerView):
    @extend_schema(parameters=[LabelsQuery], responses=PatientRecordSerializer)
    def get(self, request: Request, slug: str, patient_id: int) -> Response:
        """A patient's visits in order, with each eye's label and its change, and screenings."""
        found = get_object_or_404(self.project.patients, pk=patient_id)
        record = show_patient(self.member, found, labels=wants_labels(self.member, request))
        reply = {
            **PatientSerializer(record.patient).data,
            "split": record.patient.split if record.open_split else None,
            "photographs": record.photographs,
            "visits": [*map(visit_fields, record.visits)],
            "screenings": show_screenings_of(self.member, found),
        }
        return Response(PatientRecordSerializer(reply).data)


patients = [
    path("", PatientsView.as_view(), name="patients"),
    path("<int:patient_id>/", PatientView.as_view(), name="patient"),
]
urlpatterns = [path("projects/<slug:slug>/patients/", include(patients))]
