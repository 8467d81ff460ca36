"""How a project's rounds are run."""

from typing import Any

from django.forms import model_to_dict
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.views import ManagerView, changes, validated
from annotation.errors import Refusal
from learning.models import ProjectPlan
from learning.models.plans import BUILT_IN_STARTER, NO_STARTER
from learning.rounds.backbones import describe
from learning.rounds.lifecycle import plan_of
from learning.rounds.plan import choose_plan
from learning.rounds.presets import PRESETS, preset_of
from learning.starters.choosing import choose_starter, read_upload
from learning.starters.serving import starter_status
from methods.learners.registry import LEARNERS
from methods.selection.strategies.registry import STRATEGIES


class PlanSerializer(serializers.ModelSerializer[ProjectPlan]):
    preset = serializers.ChoiceField(list(PRESETS), allow_null=True)
    backbones = serializers.ListField(
        child=serializers.CharField(max_length=400), help_text="Only an admin can change these."
    )
    learner = serializers.ChoiceField(list(LEARNERS), help_text="It follows the backbones.")
    strategy = serializers.ChoiceField(list(STRATEGIES))
    fine_tune = serializers.DictField(help_text="Its settings. Empty for frozen networks.")

    class Meta:
        model = ProjectPlan
        fields = [
            *("preset", "backbones", "fine_tune", "strategy", "batch_size", "labels_per_round"),
            *("held_out_share", "held_out_goal", "learner", "pick_by"),
        ]


def plan_fields(plan: ProjectPlan) -> dict[str, Any]:
    named = {"preset": preset_of(plan), "backbones": [describe(each) for each in plan.recipes]}
    return model_to_dict(plan, PlanSerializer.Meta.fields) | named


class PlanView(ManagerView):
    @extend_schema(responses=PlanSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """The model, the strategy and the batches of the next rounds."""
        return Response(plan_fields(plan_of(self.project)))

    @extend_schema(request=PlanSerializer, responses=PlanSerializer)
    def patch(self, request: Request, slug: str) -> Response:
        """Change them. A round that is under way keeps its plan."""
        settings = changes(PlanSerializer, request)
        return Response(plan_fields(choose_plan(actor=self.user, project=self.project, **settings)))


class StarterChoiceSerializer(serializers.Serializer[Any]):
    start_from = serializers.ChoiceField([BUILT_IN_STARTER, NO_STARTER], required=False)
    bundle = serializers.FileField(required=False, help_text="In place of start_from.")


class StarterSerializer(serializers.Serializer[Any]):
    start_from = serializers.CharField(help_text="built-in, none, or an uploaded one's checksum.")
    serves = serializers.BooleanField(help_text="Whether the next round's model builds on it.")
    note = serializers.CharField(help_text="What it is, or why it does not serve.")
    heads = serializers.ListField(child=serializers.CharField(), help_text="Those that serve.")


class StarterView(ManagerView):
    parser_classes = [JSONParser, MultiPartParser]

    @extend_schema(responses=StarterSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """The starter that the next rounds' models build on."""
        plan = plan_of(self.project)
        status = starter_status(plan, self.project)
        fields = {
            "start_from": plan.start_from,
            "serves": bool(status.starter),
            "note": status.note,
            "heads": sorted(status.starter.model.heads) if status.starter else [],
        }
        return Response(StarterSerializer(fields).data)

    @extend_schema(request=StarterChoiceSerializer, responses=StarterSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Choose the built-in starter or none, or upload another site's bundle."""
        given = validated(StarterChoiceSerializer, request)
        if len(given) != 1:
            raise Refusal("Give either start_from or a bundle.")
        starter = given.get("start_from") or read_upload(given["bundle"])
        choose_starter(actor=self.user, project=self.project, starter=starter)
        return self.get(request, slug)


urlpatterns = [
    path("projects/<slug:slug>/plan/", PlanView.as_view(), name="plan"),
    path("projects/<slug:slug>/plan/starter/", StarterView.as_view(), name="plan-starter"),
]
