"""Having the scores computed that the gallery filters and sorts by."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.views import ManagerView, Shape
from learning.analysis.gallery_scores import StoredScores


class ScoringSerializer(Shape):
    waiting = serializers.BooleanField(help_text="A worker is scoring. Ask again.")
    models = serializers.DictField(
        child=serializers.IntegerField(), help_text="By camera, the model whose scores are listed."
    )


class ScoreAllView(ManagerView):
    @extend_schema(request=None, responses={200: ScoringSerializer, 202: ScoringSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Score each camera's photographs with its newest model, as far as that is not done."""
        scores = StoredScores(self.project)
        waiting = bool(scores.bring_up_to_date(actor=self.user))
        reply = {"waiting": waiting, "models": {v.camera.slug: v.number for v in scores.versions}}
        return Response(reply, status.HTTP_202_ACCEPTED if waiting else status.HTTP_200_OK)


urlpatterns = [
    path("projects/<slug:slug>/photographs/score/", ScoreAllView.as_view(), name="score-all")
]
