"""One visit's result, its sign-offs and its FHIR report, under /api/v1/."""

from django.http import JsonResponse
from django.urls import include, path, reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.password_links import site_address
from annotation.api.views import Paged, Shape, validated
from annotation.errors import Refusal
from learning.api.screenings import (
    ClinicView,
    ScreenedEyeSerializer,
    ScreenedVisitSerializer,
    SignOffSerializer,
)
from learning.models import ScreenedVisit
from learning.screening.explaining import explain
from learning.screening.fhir import MEDIA_TYPE, diagnostic_report
from learning.screening.showing import awaiting_sign_off, find_screening, show_awaiting, show_visit
from learning.screening.signing import (
    LONGEST_COMMENT,
    check_may_sign,
    revision_of,
    sign_off,
    sign_offs_of,
)
from methods.decisions.recommendations import NOTICE


class AwaitingSerializer(ScreenedVisitSerializer):
    screening = serializers.IntegerField(source="screening_id")
    created_at = serializers.DateTimeField(source="screening.created_at")


class VisitResultSerializer(AwaitingSerializer):
    why = serializers.SerializerMethodField(help_text="The model's grounds, in sentences.")
    eyes = ScreenedEyeSerializer(many=True)
    revision = serializers.SerializerMethodField(help_text="To send with a sign-off.")
    sign_offs = serializers.SerializerMethodField(help_text="All that it has had, oldest first.")
    notice = serializers.CharField(default=NOTICE)

    def get_why(self, visit: ScreenedVisit) -> list[str]:
        return explain(visit)

    def get_revision(self, visit: ScreenedVisit) -> str:
        return revision_of(visit)

    @extend_schema_field(SignOffSerializer(many=True))
    def get_sign_offs(self, visit: ScreenedVisit) -> object:
        return SignOffSerializer(sign_offs_of(visit), many=True).data


class DecisionSerializer(Shape):
    revision = serializers.CharField(help_text="Of the result that the clinician was shown.")
    recommendation = serializers.CharField(required=False, help_text="By default, the model's.")
    urgent = serializers.BooleanField(
        default=None, allow_null=True, help_text="By default the model's, if it is still referred."
    )
    comment = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=LONGEST_COMMENT,
        help_text="The reason, which is needed to overrule the model.",
    )


class AwaitingView(ClinicView, Paged):
    @extend_schema(responses=AwaitingSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """For clinicians and managers: the visits that await sign-off, urgent ones first."""
        return self.page(
            awaiting_sign_off(self.member),
            AwaitingSerializer,
            lambda visits: show_awaiting(self.member, visits),
        )


class VisitView(ClinicView):
    @extend_schema(responses=VisitResultSerializer)
    def get(self, request: Request, slug: str, screening_id: int, visit_id: int) -> Response:
        """The model's result for a visit, with the clinicians' decisions."""
        visit = show_visit(self.member, find_screening(self.member, screening_id), visit_id)
        return Response(VisitResultSerializer(visit).data)


class SignOffView(ClinicView):
    @extend_schema(request=DecisionSerializer, responses={201: SignOffSerializer})
    def post(self, request: Request, slug: str, screening_id: int, visit_id: int) -> Response:
        """For clinicians: sign off the result, or overrule it. 409 if it has changed."""
        check_may_sign(self.member)
        screening = find_screening(self.member, screening_id)
        show_visit(self.member, screening, visit_id)
        decision = validated(DecisionSerializer, request)
        # A misspelt `recommendation` would sign off the very result that was to be overruled.
        if unknown := sorted(set(request.data) - set(DecisionSerializer().fields)):
            raise Refusal(f"A sign-off has no field “{unknown[0]}”.")
        signed = sign_off(member=self.member, screening=screening, visit_id=visit_id, **decision)
        return Response(SignOffSerializer(signed).data, status.HTTP_201_CREATED)


class FhirView(ClinicView):
    @extend_schema(responses={(200, MEDIA_TYPE): OpenApiTypes.OBJECT})
    def get(self, request: Request, slug: str, screening_id: int, visit_id: int) -> JsonResponse:
        """The result as a FHIR R4 DiagnosticReport."""
        visit = show_visit(self.member, find_screening(self.member, screening_id), visit_id)
        page = site_address(request) + reverse("visit-result", args=[slug, screening_id, visit_id])
        report = diagnostic_report(member=self.member, visit=visit, address=page)
        return JsonResponse(report, content_type=MEDIA_TYPE, headers={"Cache-Control": "no-store"})


visit = [
    path("", VisitView.as_view(), name="visit-result"),
    path("sign-off/", SignOffView.as_view(), name="sign-off"),
    path("fhir/", FhirView.as_view(), name="visit-fhir"),
]
urlpatterns = [
    path("projects/<slug:slug>/awaiting-sign-off/", AwaitingView.as_view(), name="sign-offs"),
    path(
        "projects/<slug:slug>/screenings/<int:screening_id>/visits/<int:visit_id>/", include(visit)
    ),
]
