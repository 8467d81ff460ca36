"""Model versions, under /api/v1/: the gate, promotion, rolling back and bundles."""

from typing import Any

from django.http import FileResponse
from django.http.response import HttpResponseBase
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import access_managed_project
from annotation.api.views import View, query_parameters, validated
from annotation.models import User
from annotation.photographs.storing import find_camera
from annotation.typed_json import as_json
from inference.model_file import BundleFormat
from learning.api.fields import FIELD_MAPPING
from learning.api.sources import ShortcutSerializer
from learning.models import Gate, ModelVersion, Promotion
from learning.training.provenance import presumes_patients
from learning.versions.downloads import fetch_bundle, file_name
from learning.versions.gate import change_gate, gate_of, next_step_for_gate, run_gate
from learning.versions.lookup import find_version, looks_at, versions_of, warnings
from learning.versions.promotion import (
    LONGEST_REASON,
    has_passed,
    promote,
    promoted,
    roll_back,
    version_standing,
)
from learning.versions.schemas import GateJudgement
from methods.decisions.gate import Verdict


class GateSerializer(serializers.ModelSerializer[Gate]):
    class Meta:
        model = Gate
        fields = [
            *("sensitivity", "specificity", "lower_bound", "referable_patients"),
            *("aimed_sensitivity", "aimed_specificity"),
        ]


class GateRateSerializer(serializers.Serializer[Any]):
    value = serializers.FloatField()
    low = serializers.FloatField()
    high = serializers.FloatField()
    n = serializers.IntegerField(help_text="Eyes. The interval allows for fellow eyes.")


class GateEyesSerializer(serializers.Serializer[Any]):
    recommendation = serializers.CharField()
    referable = serializers.IntegerField()
    other = serializers.IntegerField()
    unknown = serializers.IntegerField()


class JudgementSerializer(serializers.Serializer[Any]):
    verdict = serializers.ChoiceField(list(map(str, Verdict)))
    criteria = serializers.DictField(help_text="The gate's settings at the time.")
    sensitivity = GateRateSerializer(allow_null=True)
    specificity = GateRateSerializer(allow_null=True)
    patients = serializers.IntegerField()
    referable_patients = serializers.IntegerField()
    more_referable_patients = serializers.IntegerField()
    more_patients = serializers.IntegerField(allow_null=True, help_text="At this prevalence.")
    eyes = GateEyesSerializer(many=True)
    lacks = serializers.DictField(child=serializers.IntegerField(), help_text="Eyes, by lack.")
    without_vectors = serializers.IntegerField(help_text="Photographs left out for that reason.")
    shortcuts = ShortcutSerializer(many=True, default=list)

    def to_representation(self, judgement: GateJudgement) -> dict[str, Any]:
        return super().to_representation(as_json(judgement))


class ModelVersionSerializer(serializers.ModelSerializer[ModelVersion]):
    camera = serializers.CharField(source="camera.slug")
    stale = serializers.BooleanField()
    standing = serializers.SerializerMethodField(help_text="As things are now.")
    passed = serializers.SerializerMethodField(help_text="Whether its standing is passed.")
    judged_at = serializers.DateTimeField(allow_null=True)
    promoted = serializers.SerializerMethodField()
    gate = JudgementSerializer(source="judgement", allow_null=True, help_text="Its latest answer.")

    class Meta:
        model = ModelVersion
        fields = [
            *("id", "camera", "number", "created_at"),
            *("promoted", "standing", "passed", "gate", "judged_at", "stale", "holds_erased"),
        ]

    def get_standing(self, version: ModelVersion) -> str:
        return version_standing(version).value

    def get_passed(self, version: ModelVersion) -> bool:
        return has_passed(version)

    def get_promoted(self, version: ModelVersion) -> bool:
        return promoted(version.camera) == version


class PromotionSerializer(serializers.ModelSerializer[Promotion]):
    gate = JudgementSerializer(source="judgement")

    class Meta:
        model = Promotion
        fields = ["actor", "created_at", "reason", "rolled_back_at", "gate"]


class ModelVersionDetailSerializer(ModelVersionSerializer):
    serializer_field_mapping = FIELD_MAPPING

    labels = serializers.IntegerField(source="evaluation.train.photographs")
    warnings = serializers.SerializerMethodField()
    looks = serializers.SerializerMethodField(help_text="At the camera's test set, by purpose.")
    promotions = PromotionSerializer(many=True)
    next_step = serializers.SerializerMethodField(help_text="If the gate asked for more patients.")
    patients_presumed = serializers.SerializerMethodField(
        help_text="Whether photographs without a patient id each count as a patient."
    )

    class Meta(ModelVersionSerializer.Meta):
        fields = [
            *ModelVersionSerializer.Meta.fields,
            *("warnings", "looks", "promotions", "operating_points", "rules", "evaluation"),
            *("labels", "digest", "recipes", "settings", "seed", "code_version"),
            *("next_step", "patients_presumed"),
        ]

    def get_warnings(self, version: ModelVersion) -> list[str]:
        return list(warnings(version))

    def get_next_step(self, version: ModelVersion) -> str:
        return next_step_for_gate(version)

    def get_patients_presumed(self, version: ModelVersion) -> bool:
        return presumes_patients(version, at=version.judged_at)

    def get_looks(self, version: ModelVersion) -> dict[str, int]:
        return looks_at(version.camera)


class PromoteSerializer(serializers.Serializer[Any]):
    reason = serializers.CharField(
        default="", allow_blank=True, max_length=LONGEST_REASON, help_text="Overrides the gate."
    )


class RolledBackSerializer(serializers.Serializer[Any]):
    promoted = ModelVersionSerializer(allow_null=True, help_text="The one that takes over.")


class BundleChoiceSerializer(serializers.Serializer[Any]):
    format = serializers.ChoiceField(
        list(map(str, BundleFormat)),
        default=BundleFormat.SAFETENSORS.value,
        help_text="`onnx` screens without PyTorch.",
    )


class BundlePendingSerializer(serializers.Serializer[Any]):
    detail = serializers.CharField()


def access_version(user: User, slug: str, version_id: int) -> ModelVersion:
    return find_version(access_managed_project(user, slug), version_id)


class GateView(View):
    @extend_schema(responses=GateSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """What the project asks of a model, and what its thresholds aim at."""
        gate = gate_of(access_managed_project(self.user, slug))
        return Response(GateSerializer(gate).data)

    @extend_schema(request=GateSerializer, responses=GateSerializer)
    def patch(self, request: Request, slug: str) -> Response:
        """New aims take effect with the next round."""
        project = access_managed_project(self.user, slug)
        changes = validated(GateSerializer, request)
        gate = change_gate(actor=self.user, project=project, **changes)
        return Response(GateSerializer(gate).data)


class VersionsView(View):
    @extend_schema(
        operation_id="projects_versions_list",
        parameters=[OpenApiParameter("camera", str)],
        responses=ModelVersionSerializer(many=True),
    )
    def get(self, request: Request, slug: str) -> Response:
        """The project's model versions, newest first."""
        project = access_managed_project(self.user, slug)
        versions = versions_of(project).order_by("-pk")
        if camera := request.query_params.get("camera"):
            versions = versions.filter(camera=find_camera(project, camera))
        return Response(ModelVersionSerializer(versions, many=True).data)


class VersionView(View):
    @extend_schema(responses=ModelVersionDetailSerializer)
    def get(self, request: Request, slug: str, version_id: int) -> Response:
        """How a version was made, its operating points, and where it stands."""
        version = access_version(self.user, slug, version_id)
        return Response(ModelVersionDetailSerializer(version).data)


class JudgeView(View):
    @extend_schema(request=None, responses=JudgementSerializer)
    def post(self, request: Request, slug: str, version_id: int) -> Response:
        """Put the version before the gate. This counts as a look at the test set."""
        judgement = run_gate(actor=self.user, version=access_version(self.user, slug, version_id))
        return Response(JudgementSerializer(judgement).data)


class PromoteView(View):
    @extend_schema(request=PromoteSerializer, responses=PromotionSerializer)
    def post(self, request: Request, slug: str, version_id: int) -> Response:
        """Have its camera screen with it. 400 unless it passes the gate or a reason is given."""
        version = access_version(self.user, slug, version_id)
        reason = validated(PromoteSerializer, request)["reason"]
        promotion = promote(actor=self.user, version=version, reason=reason)
        return Response(PromotionSerializer(promotion).data)


class RollBackView(View):
    @extend_schema(request=None, responses=RolledBackSerializer)
    def post(self, request: Request, slug: str, version_id: int) -> Response:
        """Take the promoted version out of use. The one promoted before it takes over."""
        earlier = roll_back(actor=self.user, version=access_version(self.user, slug, version_id))
        return Response(RolledBackSerializer({"promoted": earlier}).data)


class BundleView(View):
    @extend_schema(
        parameters=[BundleChoiceSerializer],
        responses={
            (200, "application/octet-stream"): OpenApiTypes.BINARY,
            202: BundlePendingSerializer,
        },
    )
    def get(self, request: Request, slug: str, version_id: int) -> HttpResponseBase:
        """The version's bundle, or 202 while a worker makes it."""
        version = access_version(self.user, slug, version_id)
        format = BundleFormat(query_parameters(BundleChoiceSerializer, request)["format"])
        if file := fetch_bundle(actor=self.user, version=version, format=format):
            return FileResponse(file, as_attachment=True, filename=file_name(version, format))
        reply = {"detail": "The bundle is being made. Ask again in a moment."}
        return Response(reply, status.HTTP_202_ACCEPTED, headers={"Retry-After": "2"})


ONE = "projects/<slug:slug>/versions/<int:version_id>/"
urlpatterns = [
    path("projects/<slug:slug>/gate/", GateView.as_view(), name="gate"),
    path("projects/<slug:slug>/versions/", VersionsView.as_view(), name="versions"),
    path(ONE, VersionView.as_view(), name="version"),
    path(f"{ONE}gate/", JudgeView.as_view(), name="version-gate"),
    path(f"{ONE}promote/", PromoteView.as_view(), name="version-promote"),
    path(f"{ONE}roll-back/", RollBackView.as_view(), name="version-roll-back"),
    path(f"{ONE}bundle/", BundleView.as_view(), name="version-bundle"),
]
