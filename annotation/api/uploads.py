"""One photograph in one request."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import access_managed_project
from annotation.api.replies import View, validated
from annotation.importing.listing import DETAILS
from annotation.importing.report import Outcome
from annotation.importing.uploads import import_upload


def _text(help_text: str, longest: int = 100) -> serializers.CharField:
    return serializers.CharField(
        default="", allow_blank=True, max_length=longest, help_text=help_text
    )


class UploadSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(allow_empty_file=True)
    camera = serializers.CharField(max_length=50, help_text="Made on first use.")
    patient = _text("Without it, the photograph is put on a side of the split on its own.")
    eye = _text("right or left; also R, L, OD and OS.")
    visit = _text("A date or any label.")
    field = _text("Which part of the retina, in your own words.", 50)
    split = _text("train, validation or test. By default, the patient's.")
    name = _text("The file's name with its folders, for sheets to refer to.", 500)
    attributes = serializers.JSONField(default=dict, help_text="An object of texts.")

    def validate_attributes(self, given: Any) -> dict[str, str]:
        return serializers.DictField(child=serializers.CharField()).run_validation(given)


class UploadedSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    outcome = serializers.ChoiceField(Outcome.choices)
    message = serializers.CharField(help_text="Completes a sentence that begins with the name.")


class PhotographsView(View):
    parser_classes = [MultiPartParser]

    @extend_schema(
        request=UploadSerializer, responses={201: UploadedSerializer, 200: UploadedSerializer}
    )
    def post(self, request: Request, slug: str) -> Response:
        """Store a photograph. A picture that the project has already is answered with 200."""
        project = access_managed_project(self.user, slug)
        given = validated(UploadSerializer, request)
        photograph, result = import_upload(
            actor=self.user,
            project=project,
            upload=given["file"],
            name=given["name"] or given["file"].name,
            texts={subject: given[subject] for subject in DETAILS},
            attributes=given["attributes"],
        )
        reply = {"id": photograph.pk, "outcome": result.outcome, "message": result.message}
        created = result.outcome == Outcome.ADDED
        return Response(reply, status.HTTP_201_CREATED if created else status.HTTP_200_OK)
