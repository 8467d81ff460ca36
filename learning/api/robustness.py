"""A version's robustness tests, under /api/v1/."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.views import ManagerView, Shape, validated
from jobs.models import Status
from learning.analysis.robustness import FEWEST, MOST, PHOTOGRAPHS, cancel_test, start_test
from learning.api.fields import FIELD_MAPPING
from learning.models import RobustnessTest
from learning.versions.lookup import find_version


class RobustnessWishesSerializer(Shape):
    at_most = serializers.IntegerField(
        default=PHOTOGRAPHS, min_value=FEWEST, max_value=MOST, help_text="Photographs."
    )


class RobustnessSerializer(serializers.ModelSerializer[RobustnessTest]):
    serializer_field_mapping = FIELD_MAPPING

    status = serializers.ChoiceField(Status.choices, source="job.status")
    done = serializers.IntegerField(source="job.done")
    total = serializers.IntegerField(source="job.total")
    error = serializers.CharField(source="job.error")

    class Meta:
        model = RobustnessTest
        fields = ["id", "at_most", "created_at", "status", "done", "total", "error", "result"]


class RobustnessView(ManagerView):
    @extend_schema(responses=RobustnessSerializer(many=True))
    def get(self, request: Request, slug: str, version_id: int) -> Response:
        """The version's robustness tests, newest first."""
        tests = find_version(self.project, version_id).robustness_tests.select_related("job")
        return Response(RobustnessSerializer(tests, many=True).data)

    @extend_schema(request=RobustnessWishesSerializer, responses={202: RobustnessSerializer})
    def post(self, request: Request, slug: str, version_id: int) -> Response:
        """Try the version on degraded test photographs, which is a look. 409 during another."""
        version = find_version(self.project, version_id)
        options = validated(RobustnessWishesSerializer, request)
        test = start_test(actor=self.user, version=version, **options)
        return Response(RobustnessSerializer(test).data, status.HTTP_202_ACCEPTED)


class CancelRobustnessView(ManagerView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, slug: str, version_id: int) -> Response:
        """Stop the test that is under way."""
        cancel_test(actor=self.user, version=find_version(self.project, version_id))
        return Response(status=status.HTTP_204_NO_CONTENT)


ALL = "projects/<slug:slug>/versions/<int:version_id>/robustness/"
urlpatterns = [
    path(ALL, RobustnessView.as_view(), name="robustness"),
    path(f"{ALL}cancel/", CancelRobustnessView.as_view(), name="robustness-cancel"),
]
