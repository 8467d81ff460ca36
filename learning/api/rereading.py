"""Having one person's work read again."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.views import CountSerializer, Shape, changes, query_parameters
from learning.api.corrections import CorrectionView, PreviewSerializer
from learning.corrections.rereading import Rereading


class SinceSerializer(Shape):
    since = serializers.DateField(required=False, help_text="Only their work from this day on.")


class ReadAgainView(CorrectionView):
    """The person may have left the project."""

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.person = get_object_or_404(self.project.memberships, user=kwargs["user_id"]).user

    @extend_schema(parameters=[SinceSerializer], responses=PreviewSerializer)
    def get(self, request: Request, slug: str, user_id: int) -> Response:
        """What reading their work again would touch."""
        since = query_parameters(SinceSerializer, request)
        return self.show(Rereading(self.project, self.person, **since).preview())

    @extend_schema(parameters=[SinceSerializer], request=SinceSerializer, responses=CountSerializer)
    def post(self, request: Request, slug: str, user_id: int) -> Response:
        """Withdraw their grades and rulings, and queue others' in their place. There is no undo."""
        # A date that was misspelt or misplaced must not widen it to all of their work.
        since = query_parameters(SinceSerializer, request) | changes(SinceSerializer, request)
        count = Rereading(self.project, self.person, **since).carry_out(actor=self.user)
        return Response({"count": None if self.member.grader else count})


urlpatterns = [
    path(
        "projects/<slug:slug>/members/<int:user_id>/read-again/",
        ReadAgainView.as_view(),
        name="read-again",
    )
]
