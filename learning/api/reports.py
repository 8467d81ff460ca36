"""Reports and comparisons, under /api/v1/."""

from typing import Any

from django.http import HttpResponse
from django.template.loader import render_to_string
from django.urls import path
from django.utils.text import slugify
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation import audit
from annotation.access import access_managed_project, access_membership
from annotation.api.views import View, validated
from annotation.errors import Conflict
from annotation.export.responses import attachment
from annotation.models import User
from annotation.photographs.storing import find_camera
from jobs.models import Status
from learning.api.fields import StoredJSONField
from learning.models import Report
from learning.reports.requests import PREVALENCE, access_report, chosen, reports_of, start_report


class ReportSummarySerializer(serializers.ModelSerializer[Report]):
    camera = serializers.CharField(source="version.camera.slug")
    version = serializers.IntegerField(source="version.number")
    against = serializers.IntegerField(source="against.number", allow_null=True)
    outside = serializers.CharField(
        source="version.outside.name", allow_null=True, help_text="If so, `version` is 0."
    )
    against_outside = serializers.CharField(source="against.outside.name", allow_null=True)
    status = serializers.ChoiceField(Status.choices, source="job.status")
    error = serializers.CharField(source="job.error")
    stale = serializers.BooleanField(help_text="The split or the camera has since changed.")

    class Meta:
        model = Report
        fields = [
            *("id", "camera", "version", "against", "prevalence", "created_at"),
            *("outside", "against_outside", "status", "error", "stale"),
        ]


class ReportSerializer(ReportSummarySerializer):
    body = StoredJSONField(allow_null=True, help_text="The figures, once it is done.")

    class Meta(ReportSummarySerializer.Meta):
        fields = [*ReportSummarySerializer.Meta.fields, "body"]


class ReportWishesSerializer(serializers.Serializer[Any]):
    camera = serializers.CharField()
    version = serializers.IntegerField(default=None, help_text="By default, the newest.")
    against = serializers.IntegerField(default=None, help_text="A version to compare it with.")
    outside = serializers.CharField(default="", help_text="An outside model, for `version`.")
    against_outside = serializers.CharField(default="", help_text="The same, for `against`.")
    prevalence = serializers.FloatField(default=PREVALENCE, help_text="For PPV, from 0 to 1.")


def _managed_report(user: User, slug: str, report_id: int) -> Report:
    access_managed_project(user, slug)
    return access_report(access_membership(user, slug), report_id)


def finished_report(user: User, slug: str, report_id: int) -> Report:
    report = _managed_report(user, slug, report_id)
    if report.body is None:
        raise Conflict("The report has not been made yet.")
    return report


def record_download(user: User, report: Report) -> str:
    """Audit it, and return the start of the file's name."""
    camera, model = report.version.camera, slugify(report.version.title)
    audit.record(user, "report.downloaded", camera.project, **report.version.audited_as)
    return f"{camera.project.slug}-{camera.slug}-{model}-report-{report.pk}"


class ReportsView(View):
    @extend_schema(
        operation_id="projects_reports_list", responses=ReportSummarySerializer(many=True)
    )
    def get(self, request: Request, slug: str) -> Response:
        """The project's reports and comparisons, newest first."""
        reports = reports_of(access_managed_project(self.user, slug)).defer("body")
        return Response(ReportSummarySerializer(reports, many=True).data)

    @extend_schema(request=ReportWishesSerializer, responses={202: ReportSummarySerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Make a version's report or, with `against`, a paired comparison. Either is a look."""
        project = access_managed_project(self.user, slug)
        asked = validated(ReportWishesSerializer, request)
        camera = find_camera(project, asked["camera"])
        against, outside = asked["against"], asked["against_outside"]
        report = start_report(
            actor=self.user,
            version=chosen(camera, asked["version"], asked["outside"]),
            against=chosen(camera, against, outside) if outside or against is not None else None,
            prevalence=asked["prevalence"],
        )
        return Response(ReportSummarySerializer(report).data, status.HTTP_202_ACCEPTED)


class ReportView(View):
    @extend_schema(responses=ReportSerializer)
    def get(self, request: Request, slug: str, report_id: int) -> Response:
        """A report's progress, and then its figures."""
        return Response(ReportSerializer(_managed_report(self.user, slug, report_id)).data)


class ReportFileView(View):
    @extend_schema(responses={(200, "text/html"): OpenApiTypes.STR})
    def get(self, request: Request, slug: str, report_id: int) -> HttpResponse:
        """The report as one printable file that needs no server. 409 until it is done."""
        report = finished_report(self.user, slug, report_id)
        name = f"{record_download(self.user, report)}.html"
        context = {"report": report, "project": report.version.camera.project, "printable": True}
        page = render_to_string("frontend/learning/report/file.html", context)
        return attachment(name, "text/html; charset=utf-8", page)


ONE = "projects/<slug:slug>/reports/<int:report_id>/"
urlpatterns = [
    path("projects/<slug:slug>/reports/", ReportsView.as_view(), name="reports"),
    path(ONE, ReportView.as_view(), name="report"),
    path(f"{ONE}report.html", ReportFileView.as_view(), name="report-file"),
]
