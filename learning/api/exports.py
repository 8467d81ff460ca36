"""A camera's predictions and embeddings, under /api/v1/."""

from typing import Any

from django.http.response import HttpResponseBase
from django.urls import include, path, re_path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.exports import FILES, SUFFIX, ExportSerializer, FileQuery
from annotation.api.views import ManagerView, Shape, query_parameters
from annotation.export.formats import FORMATS
from annotation.export.responses import attachment, for_excel
from annotation.export.selection import Selection
from learning.exports.computing import computing, stop_computing
from learning.exports.embeddings import EmbeddingsExport
from learning.exports.predictions import PredictionsExport


class PredictionsQuery(FileQuery):
    version = serializers.IntegerField(
        required=False, min_value=1, help_text="The model's number. By default, the newest."
    )


class ComputingSerializer(Shape):
    detail = serializers.CharField()
    done = serializers.IntegerField()
    total = serializers.IntegerField(help_text="0 until a worker has begun.")
    version = serializers.IntegerField(
        allow_null=True, help_text="Send it when you ask again, as a round may train a newer model."
    )


class CameraExportView(ManagerView):
    query: type[Shape]

    def export(self, options: dict[str, Any]) -> PredictionsExport | EmbeddingsExport:
        raise NotImplementedError

    def get(self, request: Request, **address: str) -> HttpResponseBase:
        export = self.export(options := query_parameters(self.query, request))
        if job := computing(export.wanted, actor=self.user):
            version = export.wanted.version
            reply = {
                "detail": "A worker is computing what the export lacks. Ask again in a moment.",
                "done": job.done,
                "total": job.total,
                "version": version.number if version else None,
            }
            return Response(reply, status.HTTP_202_ACCEPTED, headers={"Retry-After": "2"})
        file = attachment(export.file_name, export.content_type, export.download())
        return for_excel(file) if options.get("excel") else file

    def delete(self, request: Request, **address: str) -> Response:
        """Stop the computing that the same address has started. What is done so far is kept."""
        export = self.export(query_parameters(self.query, request))
        stop_computing(export.wanted, actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


PREDICTIONS: list[Any] = [
    PredictionsQuery,
    OpenApiParameter("suffix", location="path", enum=list(FORMATS)),
]


@extend_schema_view(
    get=extend_schema(parameters=PREDICTIONS, responses={**FILES, 202: ComputingSerializer}),
    delete=extend_schema(parameters=PREDICTIONS, responses={204: None}),
)
class PredictionsView(CameraExportView):
    """A model's probabilities for every photograph, or 202 while a worker computes them."""

    query = PredictionsQuery

    def export(self, options: dict[str, Any]) -> PredictionsExport:
        return PredictionsExport(
            actor=self.user,
            camera=self.camera,
            selection=Selection.among(options),
            number=options.get("version"),
            format=self.kwargs["suffix"],
        )


@extend_schema_view(
    get=extend_schema(
        parameters=[ExportSerializer],
        responses={
            (200, EmbeddingsExport.content_type): OpenApiTypes.BINARY,
            202: ComputingSerializer,
        },
    ),
    delete=extend_schema(parameters=[ExportSerializer], responses={204: None}),
)
class EmbeddingsView(CameraExportView):
    """Every photograph's embedding in a NumPy archive, or 202 while a worker computes them."""

    query = ExportSerializer

    def export(self, options: dict[str, Any]) -> EmbeddingsExport:
        selection = Selection.among(options)
        return EmbeddingsExport(actor=self.user, camera=self.camera, selection=selection)


files = [
    re_path(f"^predictions{SUFFIX}", PredictionsView.as_view(), name="predictions-file"),
    path("embeddings.npz", EmbeddingsView.as_view(), name="embeddings-file"),
]
urlpatterns = [path("projects/<slug:slug>/cameras/<str:camera>/", include(files))]
