"""Rounds, under /api/v1/. Replies hold counts and figures, and nothing about single photographs."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import access_managed_project
from annotation.api.views import View, validated
from annotation.models import User
from annotation.photographs.storing import find_camera
from jobs.models import Status
from learning.api.fields import FIELD_MAPPING
from learning.models import ModelVersion, Round, Tuning
from learning.rounds.lifecycle import cancel_round, start_round
from methods.selection.strategies.registry import STRATEGIES


class VersionSerializer(serializers.ModelSerializer[ModelVersion]):
    serializer_field_mapping = FIELD_MAPPING

    stale = serializers.BooleanField()

    class Meta:
        model = ModelVersion
        fields = ["id", "number", "threshold", "evaluation", "stale"]


class LossesSerializer(serializers.Serializer[Any]):
    training = serializers.FloatField(allow_null=True)
    validation = serializers.FloatField()


class TuningSerializer(serializers.ModelSerializer[Tuning]):
    backbone = serializers.CharField(source="recipe.backbone")
    epoch = serializers.IntegerField(help_text="The one under way, or the last.")
    best_epoch = serializers.IntegerField(help_text="The one whose weights are kept.")
    losses = LossesSerializer(many=True, help_text="For each epoch, from 0: the start.")

    class Meta:
        model = Tuning
        fields = ["backbone", "finished", "epoch", "loss", "losses", "best_epoch"]


class RoundSerializer(serializers.ModelSerializer[Round]):
    camera = serializers.CharField(source="camera.slug")
    status = serializers.ChoiceField(Status.choices)
    step = serializers.CharField(
        help_text="tune, embed, first_shortlist, select, features, train or shortlist"
    )
    picking = serializers.BooleanField(help_text="Whether it has yet to queue its batch.")
    done = serializers.IntegerField(source="job.done")
    total = serializers.IntegerField(source="job.total")
    error = serializers.CharField(source="job.error")
    version = VersionSerializer(allow_null=True)
    tunings = TuningSerializer(many=True)

    class Meta:
        model = Round
        fields = [
            *("id", "camera", "number", "strategy", "created_at"),
            *("status", "step", "picking", "done", "total", "error", "notes", "tunings", "version"),
        ]


class StartSerializer(serializers.Serializer[Any]):
    camera = serializers.CharField()
    strategy = serializers.ChoiceField(list(STRATEGIES), default=None, allow_null=True)


def access_round(user: User, slug: str, id: int) -> Round:
    rounds = Round.objects.filter(camera__project=access_managed_project(user, slug))
    return get_object_or_404(rounds.prefetch_related("jobs"), pk=id)


class RoundsView(View):
    @extend_schema(operation_id="projects_rounds_list", responses=RoundSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The project's rounds, newest first."""
        rounds = Round.objects.filter(camera__project=access_managed_project(self.user, slug))
        rounds = rounds.select_related("camera__project", "version")
        rounds = rounds.prefetch_related("jobs", "tunings")
        return Response(RoundSerializer(rounds.order_by("-pk"), many=True).data)

    @extend_schema(request=StartSerializer, responses={202: RoundSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start a round. 409 until the camera's last one has queued its batch."""
        project = access_managed_project(self.user, slug)
        options = validated(StartSerializer, request)
        camera = find_camera(project, options["camera"])
        round = start_round(actor=self.user, camera=camera, strategy=options["strategy"])
        reply = RoundSerializer(access_round(self.user, slug, round.pk))
        return Response(reply.data, status.HTTP_202_ACCEPTED)


class RoundView(View):
    @extend_schema(responses=RoundSerializer)
    def get(self, request: Request, slug: str, id: int) -> Response:
        """A round's progress, and its model's figures."""
        return Response(RoundSerializer(access_round(self.user, slug, id)).data)


class CancelRoundView(View):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, slug: str, id: int) -> Response:
        """Stop a round. What it has embedded is kept, and so is a batch that it has queued."""
        cancel_round(actor=self.user, round=access_round(self.user, slug, id))
        return Response(status=status.HTTP_204_NO_CONTENT)


urlpatterns = [
    path("projects/<slug:slug>/rounds/", RoundsView.as_view(), name="rounds"),
    path("projects/<slug:slug>/rounds/<int:id>/", RoundView.as_view(), name="round"),
    path(
        "projects/<slug:slug>/rounds/<int:id>/cancel/",
        CancelRoundView.as_view(),
        name="round-cancel",
    ),
]
