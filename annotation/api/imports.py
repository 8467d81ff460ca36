"""Importing a ZIP or a sheet: upload it, preview it as often as needed, and run it."""

from dataclasses import fields
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers, status
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import access_managed_project
from annotation.api.import_shapes import (
    ImportOptionsSerializer,
    ImportResultSerializer,
    ImportSerializer,
    NewImportSerializer,
)
from annotation.api.replies import View, validated
from annotation.importing.background import discard, run_import, start_import
from annotation.importing.options import Options
from annotation.importing.report import Outcome
from annotation.models import Import, User


def own_imports(user: User, slug: str) -> QuerySet[Import]:
    """A report can tell what a sheet's grades are, so other managers do not see it."""
    return access_managed_project(user, slug).imports.filter(user=user).select_related("job")


def _options(given: dict[str, Any]) -> Options:
    return Options(**{each.name: given[each.name] for each in fields(Options)})


class ImportsView(View):
    parser_classes = [MultiPartParser]

    @extend_schema(request=NewImportSerializer, responses={202: ImportSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start an import of a ZIP of photographs, or of a sheet of grades or details."""
        project = access_managed_project(self.user, slug)
        given = validated(NewImportSerializer, request)
        upload = start_import(
            actor=self.user,
            project=project,
            kind=given["kind"],
            options=_options(given),
            sheet=given.get("sheet"),
            archive=given.get("archive"),
            names=given.get("names"),
            within=given["within"],
        )
        return Response(ImportSerializer(upload).data, status.HTTP_202_ACCEPTED)


class ImportView(View):
    @extend_schema(responses=ImportSerializer)
    def get(self, request: Request, slug: str, id: UUID) -> Response:
        """Progress, and then the report. Only whoever started an import can see it."""
        upload = get_object_or_404(own_imports(self.user, slug).defer("results"), pk=id)
        return Response(ImportSerializer(upload).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, slug: str, id: UUID) -> Response:
        """Stop the import, and delete its upload and report. What it has stored stays."""
        uploads = own_imports(self.user, slug).filter(pk=id)
        get_object_or_404(uploads.defer("results"))
        discard(uploads)
        return Response(status=status.HTTP_204_NO_CONTENT)


class RunView(View):
    parser_classes = [JSONParser, MultiPartParser]

    @extend_schema(request=ImportOptionsSerializer, responses={202: ImportSerializer})
    def post(self, request: Request, slug: str, id: UUID) -> Response:
        """Go through the upload again. These options replace all of the earlier ones."""
        upload = get_object_or_404(own_imports(self.user, slug), pk=id)
        given = validated(ImportOptionsSerializer, request)
        upload = run_import(upload=upload, options=_options(given), sheet=given.get("sheet"))
        return Response(ImportSerializer(upload).data, status.HTTP_202_ACCEPTED)


class ResultPages(LimitOffsetPagination):
    default_limit = 500
    max_limit = 5000


class ResultsView(View):
    @extend_schema(
        parameters=[
            OpenApiParameter("outcome", enum=Outcome.values),
            OpenApiParameter("limit", int),
            OpenApiParameter("offset", int),
        ],
        responses=inline_serializer(
            "ImportResults",
            {
                "count": serializers.IntegerField(),
                "next": serializers.URLField(allow_null=True),
                "previous": serializers.URLField(allow_null=True),
                "results": ImportResultSerializer(many=True),
            },
        ),
    )
    def get(self, request: Request, slug: str, id: UUID) -> Response:
        """What became of each file, and of each row that was not used."""
        results = get_object_or_404(own_imports(self.user, slug), pk=id).results
        if outcome := request.query_params.get("outcome"):
            results = [result for result in results if result["outcome"] == outcome]
        pages = ResultPages()
        return pages.get_paginated_response(pages.paginate_queryset(results, request, self))
