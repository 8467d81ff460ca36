"""A trainee's practice and test, and a manager's view of each grader's standing.

The cases themselves come from `queue/next/`, and are answered like any other assignment.
"""

from functools import partial
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from django.urls import include, path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import access_assignment, access_membership
from annotation.api.quality import AccuracySerializer, OverruledSerializer
from annotation.api.views import (
    ManagerView,
    Paged,
    Shape,
    View,
    changes,
    estimate,
    query_parameters,
)
from annotation.certification.answers import show_feedback
from annotation.certification.cases import CaseBank
from annotation.certification.course import (
    Course,
    hand_in,
    practice_answer,
    rules_of,
    set_rules,
    start_practice,
    start_test,
)
from annotation.errors import Conflict
from annotation.models import CertificationRules, CertificationTest
from annotation.quality.report import ProjectQuality
from annotation.quality.standing import LENGTHS, standing_of


class RulesSerializer(serializers.ModelSerializer[CertificationRules]):
    shortage = serializers.SerializerMethodField(help_text="Why a newcomer could have no test.")

    class Meta:
        model = CertificationRules
        fields = ["practice_cases", "test_cases", "pass_mark", "every_answer", "shortage"]

    def get_shortage(self, rules: CertificationRules) -> str:
        return CaseBank(rules.project, rules).shortage()


class CertificationTestSerializer(serializers.ModelSerializer[CertificationTest]):
    sensitivity = estimate(read_only=True)
    specificity = estimate(read_only=True)

    class Meta:
        model = CertificationTest
        fields = [
            *("id", "state", "size", "pass_mark", "every_answer", "started_at", "ended_at"),
            *("sensitivity", "specificity"),
        ]


class CourseSerializer(Shape):
    trainee = serializers.BooleanField(source="member.trainee")
    practised = serializers.IntegerField()
    practice_due = serializers.IntegerField(help_text="How many more come before the test.")
    waiting = serializers.IntegerField(help_text="Cases that `queue/next/` has yet to give.")
    shortage = serializers.CharField(help_text="Why there can be no test, if there cannot.")
    tests = CertificationTestSerializer(many=True, help_text="Newest first.")


class FeedbackSerializer(OverruledSerializer):
    finding = serializers.CharField(help_text="On the main target: yes, no or unknown.")
    own_finding = serializers.CharField()
    all_right = serializers.BooleanField()
    verdict = serializers.CharField()


class ReviewQuery(Shape):
    test = serializers.IntegerField(default=None, help_text="Its id. Without it, your practice.")


class StandingQuery(Shape):
    target = serializers.CharField(default="target.referable")
    period = serializers.ChoiceField(LENGTHS, default=None)


class PeriodSerializer(Shape):
    start = serializers.DateField()
    grades = serializers.IntegerField()
    everyday = AccuracySerializer(help_text="Against the consensus.")
    gold = AccuracySerializer()


class GraderStandingSerializer(Shape):
    certification = CourseSerializer()
    period = serializers.CharField(source="length")
    periods = PeriodSerializer(many=True)
    withheld = serializers.IntegerField(help_text="Photographs left out to keep you blind.")


class CourseView(View):
    @extend_schema(responses=CourseSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """Your own practice and tests."""
        return Response(CourseSerializer(Course(access_membership(self.user, slug))).data)


class PracticeView(View):
    @extend_schema(request=None, responses=CourseSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Queue a set of practice cases for yourself, unless some wait already."""
        start_practice(member := access_membership(self.user, slug))
        return Response(CourseSerializer(Course(member)).data)


class StartTestView(View):
    @extend_schema(request=None, responses=CertificationTestSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Begin your test, unless it is under way."""
        test = start_test(access_membership(self.user, slug))
        return Response(CertificationTestSerializer(test).data)


class HandInView(View):
    @extend_schema(request=None, responses=CertificationTestSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """End your test and have it marked. A case that you have not answered is wrong."""
        test = hand_in(access_membership(self.user, slug))
        return Response(CertificationTestSerializer(test).data)


class FeedbackView(View):
    @extend_schema(responses=FeedbackSerializer)
    def get(self, request: Request, id: UUID) -> Response:
        """The right answer to a practice case that you have answered."""
        assignment = access_assignment(self.user, id)
        member = access_membership(self.user, assignment.project.slug)
        if not (shown := show_feedback(member, [practice_answer(assignment)])):
            raise Conflict("This photograph's label has been withdrawn, so it has no right answer.")
        return Response(FeedbackSerializer(shown[0]).data)


class ReviewView(Paged):
    @extend_schema(parameters=[ReviewQuery], responses=FeedbackSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """Your answers beside the right ones. You will not be given those shown again."""
        member = access_membership(self.user, slug)
        grades = Course(member).reviewable(query_parameters(ReviewQuery, request)["test"])
        return self.page(grades, FeedbackSerializer, partial(show_feedback, member))


class RulesView(ManagerView):
    @extend_schema(responses=RulesSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """What the project asks of its trainees."""
        return Response(RulesSerializer(rules_of(self.project)).data)

    @extend_schema(request=RulesSerializer, responses=RulesSerializer)
    def patch(self, request: Request, slug: str) -> Response:
        """Change that. A test that is under way keeps its rules."""
        given = changes(RulesSerializer, request)
        rules = set_rules(actor=self.user, project=self.project, **given)
        return Response(RulesSerializer(rules).data)


class StandingView(ManagerView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.grader = get_object_or_404(self.project.memberships, user=kwargs["user_id"])

    @extend_schema(parameters=[StandingQuery], responses=GraderStandingSerializer)
    def get(self, request: Request, slug: str, user_id: int) -> Response:
        """One person's tests, and their accuracy over time. They may have left the project."""
        asked, panel = query_parameters(StandingQuery, request), ProjectQuality(self.member)
        targets = {each.key: each for each in panel.targets}
        if not (target := targets.get(asked["target"])):
            raise serializers.ValidationError({"target": [f"Choose from: {', '.join(targets)}."]})
        standing = standing_of(self.grader, panel, target, asked["period"])
        more = {"certification": Course(self.grader), "withheld": panel.withheld}
        return Response(GraderStandingSerializer(vars(standing) | more).data)


project = [
    path("certification/", CourseView.as_view(), name="certification"),
    path("certification/practice/", PracticeView.as_view(), name="start-practice"),
    path("certification/test/", StartTestView.as_view(), name="start-test"),
    path("certification/hand-in/", HandInView.as_view(), name="hand-in"),
    path("certification/review/", ReviewView.as_view(), name="certification-review"),
    path("certification/rules/", RulesView.as_view(), name="certification-rules"),
    path("members/<int:user_id>/standing/", StandingView.as_view(), name="member-standing"),
]
urlpatterns = [
    path("projects/<slug:slug>/", include(project)),
    path("assignments/<uuid:id>/feedback/", FeedbackView.as_view(), name="feedback"),
]
