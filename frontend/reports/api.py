"""A report's tables and figures as files, under /api/v1/."""

from typing import Any

from django.http import Http404, HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.views import View, cleaned
from annotation.export.responses import attachment
from frontend.reports.files import files_of, zipped
from learning.api.reports import ONE, finished_report, record_download


class ReportFileSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    content_type = serializers.CharField()


class ReportFileOptionsSerializer(serializers.Serializer[Any]):
    excel = serializers.BooleanField(default=False, help_text="Start CSV with a byte-order mark.")


class ReportFilesView(View):
    @extend_schema(
        operation_id="projects_reports_files_list", responses=ReportFileSerializer(many=True)
    )
    def get(self, request: Request, slug: str, report_id: int) -> Response:
        """The report's text, tables and figures. 409 until it is done."""
        files = files_of(finished_report(self.user, slug, report_id))
        return Response(ReportFileSerializer(list(files), many=True).data)


class ReportPartView(View):
    @extend_schema(
        parameters=[ReportFileOptionsSerializer], responses={(200, "*/*"): OpenApiTypes.STR}
    )
    def get(self, request: Request, slug: str, report_id: int, file_name: str) -> HttpResponse:
        """One table as CSV, one figure as SVG, or some text."""
        report = finished_report(self.user, slug, report_id)
        options = cleaned(ReportFileOptionsSerializer(data=request.query_params))
        if not (file := next((each for each in files_of(report) if each.name == file_name), None)):
            raise Http404("The report has no such file.")
        name = f"{record_download(self.user, report)}-{file.name}"
        return attachment(name, file.content_type, file.content(**options))


class ReportArchiveView(View):
    @extend_schema(
        parameters=[ReportFileOptionsSerializer],
        responses={(200, "application/zip"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, slug: str, report_id: int) -> HttpResponse:
        """All of the report's files in one zip."""
        report = finished_report(self.user, slug, report_id)
        options = cleaned(ReportFileOptionsSerializer(data=request.query_params))
        name = f"{record_download(self.user, report)}.zip"
        return attachment(name, "application/zip", zipped(files_of(report), **options))


urlpatterns = [
    path(f"{ONE}files/", ReportFilesView.as_view(), name="report-files"),
    path(f"{ONE}files/<str:file_name>", ReportPartView.as_view(), name="report-part"),
    path(f"{ONE}files.zip", ReportArchiveView.as_view(), name="report-archive"),
]
