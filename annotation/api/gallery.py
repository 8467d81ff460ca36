"""Listing photographs, and queueing them."""

from typing import Any

from django_filters import BooleanFilter, DateFilter, NumberFilter
from django_filters.utils import translate_validation
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api import imports
from annotation.api.views import (
    CountSerializer,
    ManagerView,
    Paged,
    Shape,
    query_parameters,
    validated,
)
from annotation.blinding.disclosure import ShownPhotograph
from annotation.grading.managing import ask_again, queue_photographs
from annotation.models import Consensus, Membership, Photograph
from annotation.models.photographs import SetAsideReason
from annotation.photographs.gallery import PhotographFilter
from annotation.projects.staffing import stranded

MOST_IDS = 10_000
HINTS = {
    "answer": "Such as dr:2.",
    "target": "Such as referable:yes.",
    "camera": "Its slug.",
    "patient": "The whole id, in any spelling.",
    "value": "Of `attribute`: a text, a comparison such as >=60, or a range such as 40-60.",
    "sort": "By default, the order of import.",
}
TYPES = {
    BooleanFilter: OpenApiTypes.BOOL,
    DateFilter: OpenApiTypes.DATE,
    NumberFilter: OpenApiTypes.NUMBER,
}
FILTERS = [
    OpenApiParameter(
        name,
        TYPES.get(type(each), OpenApiTypes.STR),
        description=HINTS.get(name, each.label),
        enum=[value for value, _ in each.extra.get("choices", ())] or None,
    )
    for name, each in PhotographFilter.base_filters.items()
]


class LabelSerializer(serializers.ModelSerializer[Consensus]):
    class Meta:
        model = Consensus
        fields = ["resolution", "answers", "covers", "targets"]


class PhotographSerializer(Shape):
    id = serializers.IntegerField()
    file = serializers.CharField()
    camera = serializers.CharField()
    patient = serializers.CharField()
    visit = serializers.CharField()
    eye = serializers.CharField()
    field = serializers.CharField()
    near_copies = serializers.ListField(child=serializers.IntegerField())
    blind = serializers.BooleanField(help_text="You may still be asked to grade it.")
    state = serializers.ChoiceField(Photograph.State.choices, allow_null=True)
    set_aside = serializers.ChoiceField(
        SetAsideReason.choices,
        allow_null=True,
        help_text="Why it is out of the pool, if so.",
    )
    split = serializers.CharField(allow_null=True, help_text="Null while you may read its patient.")
    gold = serializers.BooleanField(allow_null=True)
    consensus = LabelSerializer(allow_null=True)


class MatchSerializer(PhotographSerializer):
    score = serializers.FloatField(
        allow_null=True, help_text="A model's, if you filter or sort by score."
    )


class LabelsQuery(Shape):
    labels = serializers.BooleanField(
        default=False,
        help_text="A manager who also grades must ask for labels, and then cannot regrade these.",
    )


class IdsSerializer(Shape):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62), max_length=MOST_IDS
    )


def choice_of(member: Membership, request: Request) -> PhotographFilter:
    chosen = PhotographFilter(request.query_params, member=member)
    if not chosen.is_valid():
        raise translate_validation(chosen.errors)
    return chosen


def wants_labels(member: Membership, request: Request) -> bool:
    return query_parameters(LabelsQuery, request)["labels"] or not member.grader


def photograph_fields(shown: ShownPhotograph) -> dict[str, Any]:
    photograph = shown.photograph
    return {
        "id": photograph.pk,
        "file": photograph.name,
        "camera": photograph.camera.slug,
        "patient": photograph.patient.identifier,
        "visit": photograph.visit,
        "eye": photograph.eye,
        "field": photograph.field,
        "near_copies": [copy.pk for copy in photograph.near_copies.all()],
        "blind": shown.hidden,
        "state": None if shown.hidden else photograph.state,
        "set_aside": photograph.set_aside_reason or None,
        "split": photograph.patient.split if shown.open_split else None,
        "gold": photograph.gold if shown.with_label else None,
        "consensus": shown.consensus,
    }


class PhotographsView(ManagerView, Paged, imports.UploadView):
    @extend_schema(
        operation_id="projects_photographs_list",
        parameters=[*FILTERS, LabelsQuery],
        responses=MatchSerializer(many=True),
    )
    def get(self, request: Request, slug: str) -> Response:
        """The gallery. Filters on progress leave out those that you may still be asked to read."""
        chosen = choice_of(self.member, request)
        labels = wants_labels(self.member, request)

        def show(ids: list[int]) -> list[dict[str, Any]]:
            matches = chosen.show(ids, labels=labels)
            return [photograph_fields(each) | {"score": each.score} for each in matches]

        return self.page(chosen.qs.values_list("pk", flat=True), MatchSerializer, show)


class QueueView(ManagerView):
    @extend_schema(request=IdsSerializer, responses=CountSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Put these at the front of the queue. The count is null if you also grade."""
        ids = validated(IdsSerializer, request)["ids"]
        own = list(self.project.photographs.filter(pk__in=ids).values_list("pk", flat=True))
        count = queue_photographs(actor=self.user, project=self.project, ids=own)
        return Response({"count": None if self.member.grader else count})


class OfferStrandedView(ManagerView):
    @extend_schema(operation_id="projects_stranded_ask_again", request=None, responses={204: None})
    def post(self, request: Request, slug: str) -> Response:
        """Offer the photographs that cannot be finished to those who skipped them."""
        for photograph in stranded(self.project):
            ask_again(actor=self.user, photograph=photograph)
        return Response(status=status.HTTP_204_NO_CONTENT)
