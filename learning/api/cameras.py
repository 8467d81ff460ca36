"""Each camera's progress, and what its grading has cost and bought."""

from typing import Any

from django.urls import include, path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.views import CountSerializer, ManagerView, Paged, Shape, estimate, validated
from annotation.blinding.amending import count_by_state, undisclosed_to
from annotation.models import Camera, Membership, Photograph
from annotation.projects.cameras import readings_spent, rename_camera
from learning.analysis import learning_curve
from learning.api.corrections import CorrectionView, DryRunSerializer
from learning.corrections.renaming import preview_renaming
from learning.training import label_errors
from learning.training.dataset import referable_held_out_patients


class SpentSerializer(Shape):
    on = serializers.CharField()
    grades = serializers.IntegerField()
    adjudications = serializers.IntegerField()


class CameraSerializer(Shape):
    slug = serializers.CharField(read_only=True, help_text="It follows the name.")
    name = serializers.CharField(max_length=50)
    photographs = serializers.DictField(
        child=serializers.IntegerField(),
        read_only=True,
        help_text="By state, or under `amendable` while you can still amend your grade.",
    )
    referable_held_out_patients = serializers.IntegerField(read_only=True)
    spent = SpentSerializer(many=True, read_only=True)


class CurvePointSerializer(Shape):
    number = serializers.IntegerField(help_text="The model version's.")
    labels = serializers.IntegerField()
    auroc = estimate(help_text="On validation, unless `out_of_fold`.")
    out_of_fold = serializers.BooleanField(help_text="It is on the random training labels.")
    gain = estimate(help_text="Of the newest version over this one.")


class OutlookSerializer(Shape):
    outlook = serializers.ChoiceField(list(learning_curve.Outlook))
    needs = serializers.CharField(help_text="What it would take to tell.")
    left = serializers.CharField(help_text="Whether that many are left to grade.")
    gain = estimate(help_text="From the last doubling of the labels.")


class CurveSerializer(Shape):
    waiting = serializers.BooleanField(help_text="A worker is scoring the versions. Ask again.")
    points = CurvePointSerializer(many=True)
    verdict = OutlookSerializer(allow_null=True, help_text="Whether more grading still pays.")


class DoubtsSerializer(Shape):
    ready = serializers.IntegerField()
    without_readers = serializers.IntegerField()
    outcomes = serializers.DictField(child=serializers.IntegerField(), help_text="Of those sent.")


class SendDoubtedSerializer(Shape):
    count = serializers.IntegerField(min_value=1, max_value=label_errors.MOST_AT_ONCE)


def camera_fields(camera: Camera, viewer: Membership) -> dict[str, Any]:
    by_state = count_by_state(camera.photographs.all(), undisclosed_to(viewer))
    return {
        "slug": camera.slug,
        "name": camera.name,
        "photographs": dict.fromkeys(Photograph.State.values, 0) | dict(by_state),
        "referable_held_out_patients": referable_held_out_patients(camera),
        "spent": readings_spent(camera, viewer),
    }


class CamerasView(ManagerView, Paged):
    @extend_schema(responses=CameraSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The project's cameras."""
        cameras = self.project.cameras.all()
        return self.page(
            cameras,
            CameraSerializer,
            lambda page: [camera_fields(each, self.member) for each in page],
        )


class RenameSerializer(DryRunSerializer):
    name = serializers.CharField(max_length=50)


class CameraView(CorrectionView):
    @extend_schema(request=RenameSerializer, responses=CameraSerializer)
    def put(self, request: Request, slug: str, camera: str) -> Response:
        """Rename a camera."""
        renamed, given = self.camera, validated(RenameSerializer, request)
        if given.pop("dry_run"):
            return self.show(preview_renaming(camera=renamed, **given))
        rename_camera(actor=self.user, camera=renamed, **given)
        renamed.refresh_from_db()
        return Response(CameraSerializer(camera_fields(renamed, self.member)).data)


class CurveView(ManagerView):
    @extend_schema(responses=CurveSerializer)
    def get(self, request: Request, slug: str, camera: str) -> Response:
        """The learning curve."""
        if curve := learning_curve.curve_today(self.camera, renew=True):
            return Response(CurveSerializer(curve).data)
        return Response({"waiting": False, "points": [], "verdict": None})


class DoubtsView(ManagerView):
    @extend_schema(responses=DoubtsSerializer)
    def get(self, request: Request, slug: str, camera: str) -> Response:
        """How many training labels the newest model strongly doubts."""
        version = self.camera.versions.first()
        doubted = (
            label_errors.likely_label_errors(version)
            if version
            else label_errors.LabelErrors([], 0)
        )
        counts = {"ready": len(doubted.ready), "without_readers": doubted.without_readers}
        return Response({**counts, "outcomes": label_errors.outcomes(self.camera)})

    @extend_schema(request=SendDoubtedSerializer, responses=CountSerializer)
    def post(self, request: Request, slug: str, camera: str) -> Response:
        """Send the most doubted for another blind read."""
        sent = label_errors.send_for_rereading(
            actor=self.user, camera=self.camera, **validated(SendDoubtedSerializer, request)
        )
        return Response({"count": sent})


cameras = [
    path("", CamerasView.as_view(), name="cameras"),
    path("<str:camera>/", CameraView.as_view(), name="camera"),
    path("<str:camera>/curve/", CurveView.as_view(), name="curve"),
    path("<str:camera>/doubts/", DoubtsView.as_view(), name="doubts"),
]
urlpatterns = [path("projects/<slug:slug>/cameras/", include(cameras))]
