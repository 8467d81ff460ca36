"""Shapes and marks as a COCO file."""

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from annotation.access import access_managed_project
from annotation.api.exports import ExportSerializer
from annotation.api.views import View, query_parameters
from annotation.lesions.coco import Exif
from annotation.lesions.coco_export import LEVELS, coco_response


class CocoQuery(ExportSerializer):
    camera = serializers.CharField(required=False, max_length=50)
    level = serializers.ChoiceField(
        list(LEVELS), required=False, help_text="`grade` gives each grade, with its marks."
    )
    exif = serializers.ChoiceField(
        Exif.values,
        required=False,
        help_text="By default `applied`. With `ignored`, pixels are as each file stores them.",
    )


class CocoView(View):
    @extend_schema(parameters=[CocoQuery], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        """The labels' or the grades' shapes, in the pixels of the imported files."""
        project = access_managed_project(self.user, slug)
        given = query_parameters(CocoQuery, request)
        return coco_response(actor=self.user, project=project, given=given)
