"""Urgent findings, which wait for a manager to acknowledge them."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation import findings
from annotation.api.gallery import LabelSerializer
from annotation.api.managing import CountSerializer, ManagerView, Paged, Shape
from annotation.queue.managing import acknowledge_finding


class FindingSerializer(Shape):
    id = serializers.IntegerField()
    photograph = serializers.IntegerField()
    patient = serializers.CharField()
    answers = serializers.DictField()
    amended = serializers.BooleanField()
    grader = serializers.CharField(allow_null=True, help_text="Null while you may adjudicate it.")
    day = serializers.DateField()
    consensus = LabelSerializer(allow_null=True)
    acknowledged_by = serializers.CharField(allow_null=True)
    acknowledged_at = serializers.DateTimeField(allow_null=True)


class FindingsView(ManagerView, Paged):
    @extend_schema(responses=FindingSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """Those that wait come first. If you also grade, see `urgent/unseen/` too."""
        return self.page(findings.visible_to(self.member), FindingSerializer, self.show)

    def show(self, shown: list[Any]) -> list[dict[str, Any]]:
        nameless = findings.show(self.member, shown)
        return [
            {
                "id": each.pk,
                "photograph": each.photograph_id,
                "patient": each.photograph.patient.identifier,
                "answers": each.grade.answers,
                "amended": each.amended,
                "grader": None if each.photograph_id in nameless else each.grade.reading.reader,
                "day": each.grade.created_at.date(),
                "consensus": each.photograph.consensus,
                "acknowledged_by": each.acknowledged_by,
                "acknowledged_at": each.acknowledged_at,
            }
            for each in shown
        ]


class UnseenView(ManagerView):
    @extend_schema(responses=CountSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """How many wait on photographs that you may still be asked to grade."""
        return Response({"count": findings.waiting_unseen(self.member).count()})

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, slug: str) -> Response:
        """Give up grading those photographs, so that their findings are listed."""
        findings.reveal(self.member)
        return Response(status=status.HTTP_204_NO_CONTENT)


class AcknowledgeView(ManagerView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, slug: str, finding_id: int) -> Response:
        """Take a finding off the list."""
        finding = get_object_or_404(findings.visible_to(self.member), pk=finding_id)
        acknowledge_finding(actor=self.user, finding=finding)
        return Response(status=status.HTTP_204_NO_CONTENT)
