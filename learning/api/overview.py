"""A project at a glance, as its overview page has it."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.views import EstimateSerializer, ManagerView, Shape, estimate
from learning.overview.figures import grading_figures
from learning.overview.next_step import Action, next_step
from learning.overview.project import Overview


class NextStepSerializer(Shape):
    action = serializers.ChoiceField(list(Action))
    title = serializers.CharField()
    reason = serializers.CharField()
    camera = serializers.CharField(source="camera.slug", allow_null=True)
    version = serializers.IntegerField(source="version.pk", allow_null=True)


class ProjectProgressSerializer(Shape):
    total = serializers.IntegerField(help_text="Of the counts below, less those set aside.")
    labelled = serializers.IntegerField()
    excluded = serializers.IntegerField()
    in_dispute = serializers.IntegerField()
    queued = serializers.IntegerField()
    amendable = serializers.IntegerField(help_text="You can still amend your grade of these.")
    not_queued = serializers.IntegerField()
    set_aside = serializers.IntegerField()


class DayOfReadingsSerializer(Shape):
    date = serializers.DateField()
    readings = serializers.IntegerField()


class GradingPaceSerializer(Shape):
    days = DayOfReadingsSerializer(many=True)
    seconds = estimate(help_text="The median time for a grade.")


class LabelClassSerializer(Shape):
    value = serializers.CharField()
    name = serializers.CharField(source="label")
    photographs = serializers.IntegerField()
    share = estimate()


class BalanceSerializer(Shape):
    findings = LabelClassSerializer(many=True, help_text="Of the main target.")
    scale = serializers.CharField(help_text="The protocol's first, if it has one.")
    grades = LabelClassSerializer(many=True, help_text="On that scale.")


class GraderAgreementSerializer(Shape):
    kappa = estimate(help_text="On the main target.")
    same_finding = estimate()
    weighted_kappa = estimate(help_text="On the protocol's first scale.")
    adjudication_rate = estimate()


class ModelFigureSerializer(Shape):
    name = serializers.CharField()
    estimate = EstimateSerializer()
    of = serializers.CharField(help_text="What its n counts.")
    pass_mark = serializers.FloatField(allow_null=True)


class CameraAtAGlanceSerializer(Shape):
    camera = serializers.CharField(source="camera.slug")
    photographs = serializers.IntegerField(source="total")
    labelled = serializers.IntegerField()
    model = serializers.IntegerField(source="version.number", allow_null=True, help_text="Newest.")
    standing = serializers.CharField(allow_null=True)
    figures = ModelFigureSerializer(many=True)
    screens_with = serializers.IntegerField(source="promotion.version.number", allow_null=True)


class AtAGlanceSerializer(Shape):
    next_step = NextStepSerializer()
    progress = ProjectProgressSerializer()
    pace = GradingPaceSerializer()
    balance = BalanceSerializer(allow_null=True, help_text="Null until five patients are labelled.")
    agreement = GraderAgreementSerializer()
    cameras = CameraAtAGlanceSerializer(many=True)


class OverviewView(ManagerView):
    @extend_schema(responses=AtAGlanceSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """The next step, progress, pace, class balance, agreement and each camera's model."""
        overview = Overview(self.member)
        reply = {
            "next_step": next_step(overview),
            "progress": overview.progress,
            "cameras": overview.cards,
            **vars(grading_figures(self.member)),
        }
        return Response(AtAGlanceSerializer(reply).data)


urlpatterns = [path("projects/<slug:slug>/overview/", OverviewView.as_view(), name="overview")]
