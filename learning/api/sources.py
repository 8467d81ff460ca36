"""A camera's sources, splitting it by them, and moving photographs to another camera."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.gallery import IdsSerializer
from annotation.api.views import ManagerView, Shape, estimate, validated
from annotation.models import Membership
from learning.api.corrections import PreviewSerializer, preview_fields
from learning.sources.moving import Move, move_photographs, preview_move
from learning.sources.survey import answer_of, ask_for_survey, show_sources, split_camera
from methods.decisions.gate import Verdict
from methods.decisions.shortcuts import Factor


class ShortcutGroupSerializer(Shape):
    name = serializers.CharField()
    prevalence = estimate(help_text="Of referable photographs.")
    referable_patients = serializers.IntegerField(help_text="Among the eyes that were judged.")
    other_patients = serializers.IntegerField()
    auroc = estimate()
    sensitivity = estimate()
    specificity = estimate()
    verdict = serializers.ChoiceField(list(map(str, Verdict)), allow_null=True)
    more_referable_patients = serializers.IntegerField()
    more_other_patients = serializers.IntegerField()


class ShortcutSerializer(Shape):
    factor = serializers.ChoiceField(list(map(str, Factor)), help_text="What predicts the label.")
    p = serializers.FloatField()
    groups = ShortcutGroupSerializer(many=True)


class CameraSourceSerializer(Shape):
    number = serializers.IntegerField()
    name = serializers.CharField(source="source.name")
    photographs = serializers.IntegerField(source="count")
    patients = serializers.IntegerField(source="source.patients")
    told_by = serializers.ListField(source="source.told_by", child=serializers.CharField())
    signs = serializers.DictField(source="source.descriptions", child=serializers.CharField())
    samples = serializers.ListField(child=serializers.IntegerField(), help_text="Photographs' ids.")


class SurveySerializer(Shape):
    waiting = serializers.BooleanField(help_text="Ask again in a moment.")
    key = serializers.CharField(allow_null=True, help_text="A split must quote it.")
    sources = CameraSourceSerializer(many=True)
    unplaced = serializers.IntegerField(allow_null=True, help_text="Photographs in no source.")
    shortcuts = ShortcutSerializer(many=True)


class SourceCameraSerializer(Shape):
    number = serializers.IntegerField(help_text="The source's.")
    to = serializers.CharField(help_text="The name of a new or an existing camera.")


class SplitSerializer(Shape):
    key = serializers.CharField()
    moves = SourceCameraSerializer(many=True, help_text="Sources that are not listed stay.")
    dry_run = serializers.BooleanField(default=False, help_text="Only say what it would touch.")


class MoveWishesSerializer(IdsSerializer):
    to = serializers.CharField(help_text="The name of a new or an existing camera.")
    dry_run = serializers.BooleanField(default=False, help_text="Only say what it would touch.")


class MoveSerializer(PreviewSerializer):
    camera = serializers.CharField()
    is_new = serializers.BooleanField()
    remasked = serializers.IntegerField(help_text="Those that get another field mask.")
    graded = serializers.IntegerField(allow_null=True, help_text="Null if you also grade.")


def move_fields(move: Move, viewer: Membership) -> dict[str, Any]:
    return preview_fields(move.preview, viewer) | {
        "camera": move.camera.slug,
        "is_new": move.is_new,
        "remasked": move.remasked,
        "graded": None if viewer.grader else move.graded,
    }


class SourcesView(ManagerView):
    @extend_schema(responses=SurveySerializer)
    def get(self, request: Request, slug: str, camera: str) -> Response:
        """The sources within the camera, and whatever predicts its labels. A worker finds them."""
        enquiry = ask_for_survey(self.camera)
        survey = answer_of(enquiry)
        reply = {
            "waiting": enquiry.waiting,
            "key": survey and survey.key,
            "sources": show_sources(self.member, survey),
            "unplaced": survey and survey.unplaced,
            "shortcuts": survey.shortcuts if survey else [],
        }
        return Response(SurveySerializer(reply).data)


class SplitView(ManagerView):
    @extend_schema(request=SplitSerializer, responses=MoveSerializer(many=True))
    def post(self, request: Request, slug: str, camera: str) -> Response:
        """Move sources to cameras of their own."""
        chosen, wishes = self.camera, validated(SplitSerializer, request)
        names = {each["number"]: each["to"] for each in wishes.pop("moves")}
        moves = split_camera(actor=self.user, camera=chosen, names=names, **wishes)
        return Response([move_fields(each, self.member) for each in moves])


class MoveView(ManagerView):
    @extend_schema(request=MoveWishesSerializer, responses=MoveSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Move these to another camera, with their grades and their place in the queue."""
        wishes = validated(MoveWishesSerializer, request)
        if wishes.pop("dry_run"):
            move = preview_move(project=self.project, **wishes)
        else:
            move = move_photographs(actor=self.user, project=self.project, **wishes)
        return Response(move_fields(move, self.member))


urlpatterns = [
    path(
        "projects/<slug:slug>/cameras/<str:camera>/sources/", SourcesView.as_view(), name="sources"
    ),
    path("projects/<slug:slug>/cameras/<str:camera>/split/", SplitView.as_view(), name="split"),
    path("projects/<slug:slug>/photographs/move/", MoveView.as_view(), name="move"),
]
