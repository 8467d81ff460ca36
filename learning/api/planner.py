"""How much grading is left until a camera's gate can answer."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.views import ManagerView, Shape, estimate, query_parameters, sentences
from annotation.photographs.storing import find_camera
from learning.planning.assumptions import INPUTS, Origin
from learning.planning.planner import PoolVerdict, forecast_study


class PlannerQuery(Shape):
    camera = serializers.CharField(default="", help_text="Leave it out to plan for a new one.")

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {
            each.name: serializers.FloatField(required=False, help_text=f"{each.label}.")
            for each in INPUTS
        }


class CountRangeSerializer(Shape):
    """The median, and the range that holds 95% of outcomes."""

    value = serializers.IntegerField()
    low = serializers.IntegerField()
    high = serializers.IntegerField()


class HoursRangeSerializer(Shape):
    value = serializers.FloatField()
    low = serializers.FloatField()
    high = serializers.FloatField()


class DateRangeSerializer(Shape):
    """Null is more than a century away."""

    value = serializers.DateField(allow_null=True)
    low = serializers.DateField(allow_null=True)
    high = serializers.DateField(allow_null=True)


class AssumptionSerializer(Shape):
    name = serializers.CharField(source="input.name")
    value = serializers.FloatField()
    origin = serializers.ChoiceField(list(Origin))
    measurement = estimate()


class ForecastSerializer(Shape):
    pool = serializers.ChoiceField(list(PoolVerdict), source="verdict")
    headline = serializers.CharField()
    advice = serializers.CharField()
    caveats = sentences("Settings that stand in the way, or that the figures count on.")
    referable_patients_needed = serializers.IntegerField(source="needed", help_text="In test.")
    referable_patients_found = serializers.IntegerField(source="found")
    test_patients_in_pool = serializers.IntegerField(source="pool.test_patients")
    chance = serializers.FloatField(source="left.chance", help_text="That those hold the rest.")
    patients_to_import = CountRangeSerializer(
        source="left.patients_to_import", allow_null=True, help_text="Null if none goes to test."
    )
    test_patients = CountRangeSerializer(source="left.test_patients")
    photographs = CountRangeSerializer(source="left.photographs", help_text="Of every split.")
    readings = CountRangeSerializer(source="left.readings")
    hours = HoursRangeSerializer(source="left.hours")
    done_by = DateRangeSerializer(source="dates")
    assumptions = AssumptionSerializer(many=True)


class PlannerView(ManagerView):
    @extend_schema(parameters=[PlannerQuery], responses=ForecastSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """What is left to grade. A figure that you leave out is measured, or else assumed."""
        typed = query_parameters(PlannerQuery, request)
        camera = find_camera(self.project, name) if (name := typed.pop("camera")) else None
        return Response(ForecastSerializer(forecast_study(self.project, camera, typed)).data)


urlpatterns = [path("projects/<slug:slug>/planner/", PlannerView.as_view(), name="planner")]
