"""A reader's calls: taking an assignment, seeing its pictures, and grading it.

Rule: a grading reply is the same whichever reading this is and whyever the photograph was picked.
It holds no id or address but the assignment's own.
"""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, PolymorphicProxySerializer, extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import access_assignment, access_membership
from annotation.api.views import View, cleaned, validated
from annotation.blinding.disclosure import Disclosure
from annotation.compiled import compiled_once
from annotation.grading import submission
from annotation.grading.assignment import next_assignment, why_nothing
from annotation.grading.earlier_visits import earlier_pictures
from annotation.grading.eyes import fields_read
from annotation.grading.policies import Stage
from annotation.grading.submission import amendable_until
from annotation.grading.waiting import progress_of
from annotation.lesions.adjudicating import compare_shapes
from annotation.models import Assignment, Grade, Photograph, ReadingRequest, User
from annotation.photographs.field_masks import shown_marks
from annotation.photographs.renditions import SIZES, picture_response

MAX_COMPANIONS = 16


class MarkSerializer(serializers.Serializer[Any]):
    x = serializers.FloatField(min_value=0, max_value=1)
    y = serializers.FloatField(min_value=0, max_value=1)


class GradeSerializer(serializers.Serializer[Any]):
    answers = serializers.DictField()
    comment = serializers.CharField(max_length=2000, allow_blank=True, default="")
    marks = serializers.ListField(child=MarkSerializer(), max_length=200, default=list)

    def to_representation(self, grade: Any) -> dict[str, Any]:
        fields = super().to_representation(grade)
        return fields | {"marks": shown_marks(grade)} if isinstance(grade, Grade) else fields


class CompanionSerializer(serializers.Serializer[Any]):
    picture = serializers.CharField()
    eye = serializers.CharField()
    field = serializers.CharField()


class EarlierSerializer(serializers.Serializer[Any]):
    picture = serializers.CharField()
    field = serializers.CharField()
    months_before = serializers.IntegerField(help_text="Rounded to the nearest.")


class AssignmentSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    stage = serializers.ChoiceField(Stage.choices)
    picture = serializers.CharField(help_text="Add ?size=thumbnail or ?size=full for other sizes.")
    eye = serializers.CharField()
    field = serializers.CharField()
    attributes = serializers.DictField(help_text="Those that the protocol names.")
    protocol_version = serializers.IntegerField()
    visit = CompanionSerializer(many=True, help_text="The visit's other photographs.")
    other_fields = CompanionSerializer(
        many=True, required=False, help_text="If the eye is graded: what else the answers cover."
    )
    earlier = EarlierSerializer(
        many=True, required=False, help_text="If the protocol allows: the eye's earlier visits."
    )
    grades = GradeSerializer(many=True, required=False, help_text="For an adjudicator.")
    shapes = serializers.DictField(
        required=False, help_text="For an adjudicator, by question: how the graders' shapes match."
    )
    grade = GradeSerializer(required=False, help_text="One's own, once given.")
    amendable_until = serializers.DateTimeField(required=False)


def describe(assignment: Assignment) -> dict[str, Any]:
    request = assignment.request
    photograph, named = request.photograph, request.version.protocol.attributes
    picture = reverse("api:assignment-picture", args=[assignment.pk])
    fields = fields_read(request)
    if fields:
        shown = [(each.eye, each.field) for each in _shown_with(request, fields)]
    else:
        shown = _eyes_and_fields(photograph.pk, photograph.patient_id, photograph.visit)
    others = [
        {"picture": f"{picture}{number}/", "eye": eye, "field": field}
        for number, (eye, field) in enumerate(shown, 1)
    ]
    reply = {
        "id": assignment.pk,
        "stage": assignment.stage,
        "picture": picture,
        "eye": photograph.eye,
        "field": photograph.field,
        "attributes": {key: value for key, value in photograph.attributes.items() if key in named},
        "protocol_version": request.version.number,
        "visit": others[len(fields) :],
    }
    if request.eye_pass_id:
        reply["other_fields"] = others[: len(fields)]
    if request.version.protocol.earlier_visits:
        reply["earlier"] = [
            {
                "picture": reverse("api:assignment-earlier", args=[assignment.pk, number]),
                "field": each.photograph.field,
                "months_before": each.months_before,
            }
            for number, each in enumerate(earlier_pictures(assignment), 1)
        ]
    if assignment.stage == Stage.ADJUDICATION:
        grades = Disclosure.show_to_adjudicator(assignment)
        reply["grades"] = GradeSerializer(grades, many=True).data
        if shapes := compare_shapes(request.version.protocol, [each.answers for each in grades]):
            reply["shapes"] = shapes
    if until := amendable_until(assignment):
        # Chosen here and not by a query, so that a list of assignments can prefetch its grades.
        latest = max(assignment.reading.grades.all(), key=lambda grade: grade.revision)
        reply["grade"] = GradeSerializer(latest).data
        reply["amendable_until"] = until
    return reply


def companions(photograph: Photograph) -> QuerySet[Photograph]:
    return photograph.same_visit()[:MAX_COMPANIONS]


def _shown_with(request: ReadingRequest, fields: list[Photograph]) -> list[Photograph]:
    return [*fields, *(each for each in companions(request.photograph) if each not in fields)]


@compiled_once
def _eyes_and_fields(photograph: int, patient: int, visit: str) -> QuerySet[Any, tuple[str, str]]:
    others = companions(Photograph(pk=photograph, patient_id=patient, visit=visit))
    return others.values_list("eye", "field")


class NextSerializer(serializers.Serializer[Any]):
    stage = serializers.ChoiceField(Stage.choices, default=None, allow_null=True)
    after = serializers.UUIDField(
        default=None, allow_null=True, help_text="The assignment on screen, to get the one ahead."
    )
    same_visit = serializers.BooleanField(
        default=False, help_text="Prefer what is queued of the visit on screen."
    )


class NothingSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField(allow_null=True)
    reason = serializers.CharField()


class SubmissionSerializer(GradeSerializer):
    seconds = serializers.FloatField(min_value=0, max_value=1e7, default=None, allow_null=True)


class ReceiptSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    answers = serializers.DictField()


class SkipSerializer(serializers.Serializer[Any]):
    reason = serializers.ChoiceField(Assignment.SkipReason.choices)
    comment = serializers.CharField(max_length=2000, allow_blank=True, default="")


class NextView(View):
    @extend_schema(
        request=NextSerializer,
        responses=PolymorphicProxySerializer(
            "NextReply", [AssignmentSerializer, NothingSerializer], None
        ),
    )
    def post(self, request: Request, slug: str) -> Response:
        """The assignment that you hold, or else a new one, or else why there is none."""
        member = access_membership(self.user, slug)
        options = validated(NextSerializer, request)
        if assignment := next_assignment(member, **options):
            return Response(describe(assignment))
        return Response({"id": None, "reason": why_nothing(member, options["stage"])})


class ProgressQuery(serializers.Serializer[Any]):
    stage = serializers.ChoiceField(Stage.choices, default=Stage.GRADING)


class OwnProgressSerializer(serializers.Serializer[Any]):
    today = serializers.IntegerField()
    left = serializers.IntegerField(
        allow_null=True, help_text="Null above 1,000 photographs, or if checks are mixed in."
    )


class ProgressView(View):
    @extend_schema(parameters=[ProgressQuery], responses=OwnProgressSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """How many you have read today, and how many are left that you may read."""
        member = access_membership(self.user, slug)
        query = cleaned(ProgressQuery(data=request.query_params))
        return Response(progress_of(member, **query)._asdict())


class RecentView(View):
    @extend_schema(responses=AssignmentSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """All of your grades that there is still time to amend, newest first."""
        recent = submission.recently_graded(access_membership(self.user, slug))
        recent = recent.select_related(
            "request__photograph", "request__protocol_version", "reading__request__photograph"
        ).prefetch_related("reading__grades")
        return Response([describe(assignment) for assignment in recent])


class ProtocolView(View):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str, number: int) -> Response:
        """One version of the project's protocol."""
        versions = access_membership(self.user, slug).project.protocol_versions
        return Response(get_object_or_404(versions, number=number).protocol.model_dump())


class AssignmentPictureView(View):
    @extend_schema(
        parameters=[OpenApiParameter("size", enum=list(SIZES), default="screen")],
        responses={(200, "image/jpeg"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, id: UUID) -> HttpResponse:
        """The photograph to grade. `X-Crop` gives its edges in the original's pixels."""
        photograph = access_assignment(self.user, id).request.photograph
        size = request.query_params.get("size", "screen")
        return picture_response(photograph, size, viewer=self.user)


class CompanionView(View):
    @extend_schema(
        operation_id="assignments_companion_retrieve",
        parameters=[OpenApiParameter("size", enum=list(SIZES), default="screen")],
        responses={(200, "image/jpeg"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, id: UUID, number: int) -> HttpResponse:
        """Another photograph of the same visit."""
        its_pass = access_assignment(self.user, id).request
        return _numbered(request, _shown_with(its_pass, fields_read(its_pass)), number, self.user)


class EarlierView(View):
    @extend_schema(
        parameters=[OpenApiParameter("size", enum=list(SIZES), default="screen")],
        responses={(200, "image/jpeg"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, id: UUID, number: int) -> HttpResponse:
        """The eye at an earlier visit, while you hold the assignment or can amend your grade."""
        earlier = earlier_pictures(access_assignment(self.user, id))
        return _numbered(request, [each.photograph for each in earlier], number, self.user)


def _numbered(request: Request, among: list[Photograph], number: int, viewer: User) -> HttpResponse:
    if not 1 <= number <= len(among):
        raise Http404
    size = request.query_params.get("size", "screen")
    return picture_response(among[number - 1], size, viewer=viewer)


class GradeView(View):
    @extend_schema(
        request=SubmissionSerializer, responses={201: ReceiptSerializer, 200: ReceiptSerializer}
    )
    def post(self, request: Request, id: UUID) -> Response:
        """Store your grade. It is safe to repeat: the same answers, comment and marks give 200."""
        grade, created = submission.submit_grade(
            assignment=access_assignment(self.user, id), **validated(SubmissionSerializer, request)
        )
        code = status.HTTP_201_CREATED if created else status.HTTP_200_OK
        return Response({"id": id, "answers": grade.answers}, code)


class AmendView(View):
    @extend_schema(request=GradeSerializer, responses=ReceiptSerializer)
    def post(self, request: Request, id: UUID) -> Response:
        """Correct your own grade. The earlier one stays in the history."""
        grade = submission.amend_grade(
            assignment=access_assignment(self.user, id), **validated(GradeSerializer, request)
        )
        return Response({"id": id, "answers": grade.answers})


class SkipView(View):
    @extend_schema(request=SkipSerializer, responses={204: None})
    def post(self, request: Request, id: UUID) -> Response:
        """Leave this photograph to somebody else."""
        submission.skip_assignment(
            assignment=access_assignment(self.user, id), **validated(SkipSerializer, request)
        )
        return Response(status=status.HTTP_204_NO_CONTENT)
