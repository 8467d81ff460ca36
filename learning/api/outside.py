"""Outside models. Their predictions come in through imports/, and their reports from reports/."""

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.views import ManagerView
from learning.api.versions import JudgementSerializer
from learning.models import OutsideModel
from learning.outside.judging import stand_in
from learning.outside.lookup import cameras_of, outside_models
from learning.versions.gate import run_gate


class OutsideModelSerializer(serializers.ModelSerializer[OutsideModel]):
    targets = serializers.ListField(child=serializers.CharField())
    calls_only = serializers.ListField(child=serializers.CharField(), help_text="Of the targets.")
    thresholds = serializers.DictField(child=serializers.FloatField(), help_text="Its maker's.")
    judged_on_everyone = serializers.BooleanField(help_text="Or else on test patients alone.")
    cameras = serializers.SerializerMethodField()

    class Meta:
        model = OutsideModel
        fields = [
            *("id", "name", "revision", "created_at", "cameras"),
            *("targets", "calls_only", "thresholds", "test_only", "judged_on_everyone"),
        ]

    def get_cameras(self, model: OutsideModel) -> list[str]:
        return [camera.slug for camera in cameras_of(model)]


class OutsideModelsView(ManagerView):
    @extend_schema(responses=OutsideModelSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The newest revision of each outside model."""
        return Response(OutsideModelSerializer(outside_models(self.project), many=True).data)


class JudgeOutsideView(ManagerView):
    @extend_schema(request=None, responses=JudgementSerializer)
    def post(self, request: Request, slug: str, outside_id: int, camera: str) -> Response:
        """Put it before the gate on one camera. This counts as a look at the test set."""
        model = get_object_or_404(outside_models(self.project), pk=outside_id)
        judgement = run_gate(actor=self.user, version=stand_in(model, self.camera))
        return Response(JudgementSerializer(judgement).data)


ALL = "projects/<slug:slug>/outside-models/"
urlpatterns = [
    path(ALL, OutsideModelsView.as_view(), name="outside-models"),
    path(
        f"{ALL}<int:outside_id>/cameras/<str:camera>/gate/",
        JudgeOutsideView.as_view(),
        name="outside-gate",
    ),
]
