"""The consensus labels, for managers and their scripts."""

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import access_managed_project
from annotation.api.replies import View
from annotation.export import FORMATS, export_consensus

CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}


class ByPhotograph(CursorPagination):
    ordering = "pk"
    page_size = 500
    page_size_query_param = "page_size"
    max_page_size = 5000


class ConsensusPageView(View):
    @extend_schema(
        operation_id="projects_consensus_list",
        parameters=[OpenApiParameter("cursor"), OpenApiParameter("page_size", int)],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, slug: str) -> Response:
        """Final labels under `results`, with the following page's address under `next`."""
        table = export_consensus(actor=self.user, project=access_managed_project(self.user, slug))
        pages = ByPhotograph()
        records = pages.paginate_queryset(table.records, request, self) or []
        return pages.get_paginated_response([table.row(record) for record in records])


class ConsensusFileView(View):
    @extend_schema(
        parameters=[OpenApiParameter("suffix", location="path", enum=list(FORMATS))],
        responses={(200, kind): OpenApiTypes.STR for kind in CONTENT_TYPES.values()},
    )
    def get(self, request: Request, slug: str, suffix: str) -> StreamingHttpResponse:
        """Every final label, one photograph to a line."""
        table = export_consensus(actor=self.user, project=access_managed_project(self.user, slug))
        disposition = content_disposition_header(True, f"{slug}-consensus.{suffix}")
        return StreamingHttpResponse(
            FORMATS[suffix](table),
            CONTENT_TYPES[suffix],
            headers={"Content-Disposition": disposition, "Cache-Control": "no-store"},
        )
