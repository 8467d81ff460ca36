"""Screening, under /api/v1/. Whoever is sent results is not asked to grade those pictures."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from django.core.exceptions import PermissionDenied, TooManyFilesSent
from django.http import HttpResponse
from django.urls import include, path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import access_as_manager, access_in_any_role
from annotation.api.views import ManagerView, Paged, Shape, View, validated
from annotation.errors import Refusal
from annotation.export.responses import attachment, for_excel
from annotation.photographs.patients import SharedId
from annotation.photographs.renditions import SIZES
from annotation.photographs.storing import find_camera
from jobs.models import Status
from learning.models import Promotion, Screening
from learning.models.screenings import Review
from learning.screening.correcting import correct_details
from learning.screening.intake import delete_screening, start_screening, wait_for_screening
from learning.screening.sending import send_to_graders
from learning.screening.showing import (
    check_may_see,
    export_screening,
    find_screening,
    history,
    may_send,
    screened_heatmap,
    screened_picture,
    screenings_for,
    show,
)
from learning.screening.uploads import MOST_BYTES, MOST_FILES, TOO_MUCH, describe
from learning.versions.promotion import Standing, promotion_standing
from methods.decisions.recommendations import NOTICE, Point

POINTS = [point.value for point in Point]


def _per_file(help_text: str) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        default=list,
        help_text=f"{help_text} Give it once for all files, or once for each in their order.",
    )


class ScreenSerializer(Shape):
    files = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),
        allow_empty=False,
        help_text=f"At most {MOST_FILES}.",
    )
    camera = serializers.CharField(max_length=50)
    point = serializers.ChoiceField(POINTS, default=Point.SENSITIVE.value)
    patient = _per_file("Without it, a file is a visit of its own.")
    visit = _per_file("A date or any label.")
    eye = _per_file("right or left; also R, L, OD and OS.")
    field = _per_file("Which part of the retina.")


class ScreenedSerializer(Shape):
    recommendation = serializers.CharField(
        help_text="One of the protocol's referrals, retake or routine."
    )
    urgent = serializers.BooleanField(
        source="urgency",
        allow_null=True,
        help_text="False rules nothing out. Null where something is lacking, or the model has "
        "seen no urgent case.",
    )
    lack = serializers.CharField(help_text="What would keep it from being cleared, or empty.")
    reason = serializers.CharField(help_text="The same in words.")
    referable_probability = serializers.FloatField(allow_null=True)
    probabilities = serializers.DictField(child=serializers.FloatField())


class SignedResultSerializer(Shape):
    recommendation = serializers.CharField()
    urgent = serializers.BooleanField()
    lack = serializers.CharField()
    probabilities = serializers.DictField(child=serializers.FloatField())


class SignOffSerializer(Shape):
    id = serializers.IntegerField()
    clinician = serializers.CharField(source="clinician.username")
    recommendation = serializers.CharField()
    urgent = serializers.BooleanField()
    comment = serializers.CharField()
    overrules = serializers.BooleanField(help_text="Whether it differs from the model's result.")
    result = SignedResultSerializer(help_text="The model's, as it was when it was signed.")
    created_at = serializers.DateTimeField()


class ScreenedVisitSerializer(ScreenedSerializer):
    """Its recommendation is always the model's. A clinician's is in `sign_off`."""

    id = serializers.IntegerField()
    patient = serializers.CharField(source="identifier")
    visit = serializers.CharField(source="label")
    awaits_model = serializers.BooleanField(
        help_text="Whether a late picture has yet to be screened, so that this may change."
    )
    review = serializers.ChoiceField(Review.choices)
    sign_off = SignOffSerializer(allow_null=True, help_text="The one in force.")


class ScreenedEyeSerializer(ScreenedSerializer):
    id = serializers.IntegerField()
    visit_id = serializers.IntegerField()
    patient = serializers.CharField(source="visit.identifier")
    visit = serializers.CharField(source="visit.label")
    eye = serializers.CharField(source="side")


class ScreenedImageSerializer(ScreenedSerializer):
    id = serializers.IntegerField()
    eye_id = serializers.IntegerField()
    file = serializers.CharField(source="name")
    patient = serializers.CharField(source="eye.visit.identifier")
    visit = serializers.CharField(source="eye.visit.label")
    eye = serializers.CharField(source="eye.side")
    field = serializers.CharField()
    unfamiliarity = serializers.FloatField(allow_null=True, help_text="Above 1 it is turned away.")
    error = serializers.CharField(help_text="Completes a sentence that begins with the name.")
    photograph = serializers.IntegerField(
        source="photograph_id", allow_null=True, help_text="For managers, once the project has it."
    )


class ScreeningModelSerializer(Shape):
    version = serializers.IntegerField(source="version.number")
    gate = serializers.SerializerMethodField(
        help_text=f"The model's standing now: {', '.join(Standing.values)}."
    )
    override_reason = serializers.CharField(source="promotion.reason")
    point = serializers.ChoiceField(POINTS)

    def get_gate(self, screening: Screening) -> str:
        return self._standing(screening.promotion).value

    @cached_property
    def _standing(self) -> Callable[[Promotion], Standing]:
        """A page of the history has many screenings, and few models."""
        return cache(promotion_standing)


class ScreeningHeadSerializer(Shape):
    id = serializers.IntegerField(source="screening.pk")
    status = serializers.ChoiceField(Status.choices, source="screening.job.status")
    error = serializers.CharField(source="screening.job.error")
    camera = serializers.CharField(source="screening.camera.slug")
    model = ScreeningModelSerializer(source="screening")
    actor = serializers.CharField(source="screening.actor")
    created_at = serializers.DateTimeField(source="screening.created_at")
    corrected_at = serializers.DateTimeField(source="screening.corrected_at", allow_null=True)
    notice = serializers.SerializerMethodField()

    @extend_schema_field(str)
    def get_notice(self, _: object) -> str:
        return NOTICE


class ScreeningSerializer(ScreeningHeadSerializer):
    """Its lists are empty until it is first done, and lack a late picture until it is again."""

    results = ScreenedImageSerializer(source="images", many=True)
    eyes = ScreenedEyeSerializer(many=True)
    visits = ScreenedVisitSerializer(many=True)
    warning = serializers.CharField(
        source="blindness_warning", help_text="If too few graders are left to grade it blind."
    )


class ScreeningLineSerializer(ScreeningHeadSerializer):
    """The counts are of visits. They are null for a reader who has not opened the screening."""

    photographs = serializers.IntegerField()
    patients = serializers.ListField(child=serializers.CharField())
    recommendations = serializers.DictField(child=serializers.IntegerField(), allow_null=True)
    urgent = serializers.IntegerField(allow_null=True)
    reviews = serializers.DictField(
        child=serializers.IntegerField(),
        allow_null=True,
        help_text=f"By {', '.join(Review.values)}.",
    )
    clinician_recommendations = serializers.DictField(
        source="decisions", child=serializers.IntegerField(), allow_null=True
    )
    clinician_urgent = serializers.IntegerField(source="decided_urgent", allow_null=True)


def _detail(help_text: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, help_text=help_text)


class CorrectedImageSerializer(Shape):
    """What is left out stays as it is, and empty text removes it."""

    id = serializers.IntegerField(min_value=1, max_value=2**63 - 1)
    patient = _detail("The patient's id.")
    visit = _detail("A date or any label.")
    eye = _detail("right or left; also R, L, OD and OS.")
    field = _detail("Which part of the retina.")


class CorrectScreeningSerializer(Shape):
    patient = _detail("For all of its images, unless `images` gives another.")
    visit = _detail("For all of its images, unless `images` gives another.")
    images = serializers.ListField(
        child=CorrectedImageSerializer(), default=list, max_length=MOST_FILES
    )


class SendScreenedSerializer(Shape):
    images = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        default=None,
        allow_null=True,
        max_length=MOST_FILES,
        help_text="Their ids. By default, all that were scored.",
    )


class SentScreenedSerializer(Shape):
    photographs = serializers.ListField(child=serializers.IntegerField())
    queued = serializers.IntegerField(help_text="Those that were not yet queued or graded.")
    complete = serializers.BooleanField(
        help_text="Whether all that the camera has screened has been sent. Only then do they count "
        "in validation and test."
    )
    left_out = serializers.IntegerField(help_text="Pictures whose details need correcting first.")
    warning = serializers.CharField(help_text="If too few graders are left to grade them blind.")


class ClinicView(View):
    """For the managers, operators and clinicians of the project in the address."""

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.member = access_in_any_role(self.user, kwargs["slug"])
        self.project = self.member.project
        check_may_see(self.member)


class ScreeningsView(ClinicView, Paged):
    parser_classes = [MultiPartParser]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        # Before signing in, since checking a session's CSRF token reads the whole upload.
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > MOST_BYTES:
            raise Refusal(TOO_MUCH)
        super().initial(request, *args, **kwargs)

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, TooManyFilesSent):
            exc = Refusal(TOO_MUCH)
        elif isinstance(exc, SharedId) and not self.member.manager:
            exc = Refusal("Several patients have this id. Ask a manager how to say which is meant.")
        return super().handle_exception(exc)

    @extend_schema(
        operation_id="projects_screenings_list", responses=ScreeningLineSerializer(many=True)
    )
    def get(self, request: Request, slug: str) -> Response:
        """The project's screenings, newest first. An operator gets those that they sent."""
        return self.page(
            screenings_for(self.member),
            ScreeningLineSerializer,
            lambda screenings: history(self.member, screenings),
        )

    @extend_schema(
        request=ScreenSerializer,
        responses=dict.fromkeys([200, 202, 503], ScreeningSerializer),
    )
    def post(self, request: Request, slug: str) -> Response:
        """Screen files with the camera's promoted model. Not an approved medical device.

        The reply is 200 with results, 202 while they take long, or 503 if the job has failed.
        """
        if not may_send(self.member):
            raise PermissionDenied("Only the project's operators and managers can do this.")
        given = validated(ScreenSerializer, request)
        camera = find_camera(self.project, given["camera"])
        uploads = describe(camera, given["files"], given)
        screening = start_screening(
            actor=self.user, camera=camera, uploads=uploads, point=given["point"]
        )
        wait_for_screening(screening)
        code: int = status.HTTP_503_SERVICE_UNAVAILABLE
        if screening.done or screening.waiting:
            code = status.HTTP_200_OK if screening.done else status.HTTP_202_ACCEPTED
        return Response(ScreeningSerializer(show(self.member, screening)).data, code)


class ScreeningView(ClinicView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if request.method not in SAFE_METHODS:
            access_as_manager(self.user, kwargs["slug"])

    @extend_schema(responses=ScreeningSerializer)
    def get(self, request: Request, slug: str, screening_id: int) -> Response:
        """Its status, and its results for each image, eye and visit."""
        screening = find_screening(self.member, screening_id)
        return Response(ScreeningSerializer(show(self.member, screening)).data)

    @extend_schema(request=CorrectScreeningSerializer, responses=ScreeningSerializer)
    def patch(self, request: Request, slug: str, screening_id: int) -> Response:
        """Correct its images' patient, visit, eye or field, and get the results that follow.

        Its eyes get new ids. A photograph that was sent from it is corrected too.
        """
        screening = find_screening(self.member, screening_id)
        for_all = dict(validated(CorrectScreeningSerializer, request))
        for_each = {image.pop("id"): image for image in for_all.pop("images")}
        correct_details(actor=self.user, screening=screening, for_all=for_all, for_each=for_each)
        return Response(ScreeningSerializer(show(self.member, screening)).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, slug: str, screening_id: int) -> Response:
        """Delete its files and results. What was sent to graders stays in the project."""
        delete_screening(actor=self.user, screening=find_screening(self.member, screening_id))
        return Response(status=status.HTTP_204_NO_CONTENT)


class ScreeningFileView(ClinicView):
    @extend_schema(
        parameters=[OpenApiParameter("excel", bool, description="Begin with a byte-order mark.")],
        responses={(200, "text/csv"): OpenApiTypes.STR},
    )
    def get(self, request: Request, slug: str, screening_id: int) -> HttpResponse:
        """Its results, one file to a line."""
        screening = find_screening(self.member, screening_id)
        lines = "".join(export_screening(member=self.member, screening=screening))
        file = attachment(f"{slug}-screening-{screening.pk}.csv", "text/csv; charset=utf-8", lines)
        return for_excel(file) if request.query_params.get("excel") == "true" else file


class ScreenedPictureView(ClinicView):
    @extend_schema(
        parameters=[OpenApiParameter("size", enum=list(SIZES))],
        responses={(200, "image/jpeg"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, slug: str, screening_id: int, image_id: int) -> HttpResponse:
        """The retinal field of one of its images."""
        screening = find_screening(self.member, screening_id)
        size = request.query_params.get("size", "screen")
        return screened_picture(self.user, screening, image_id, size)


class ScreenedHeatmapView(ClinicView):
    @extend_schema(
        parameters=[OpenApiParameter("size", enum=list(SIZES))],
        responses={(200, "image/jpeg"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, slug: str, screening_id: int, image_id: int) -> HttpResponse:
        """The same picture, with a patch-level model's evidence for `referable` drawn on it."""
        screening = find_screening(self.member, screening_id)
        size = request.query_params.get("size", "screen")
        return screened_heatmap(self.user, screening, image_id, size)


class SendScreenedView(ManagerView):
    @extend_schema(request=SendScreenedSerializer, responses=SentScreenedSerializer)
    def post(self, request: Request, slug: str, screening_id: int) -> Response:
        """Add its images to the project, at the front of the graders' queue."""
        screening = find_screening(self.member, screening_id)
        ids = validated(SendScreenedSerializer, request)["images"]
        sent = send_to_graders(actor=self.user, screening=screening, image_ids=ids)
        return Response(SentScreenedSerializer(sent).data)


screening = [
    path("", ScreeningView.as_view(), name="screening"),
    path("results.csv", ScreeningFileView.as_view(), name="screening-file"),
    path("images/<int:image_id>/picture/", ScreenedPictureView.as_view(), name="screened-picture"),
    path("images/<int:image_id>/heatmap/", ScreenedHeatmapView.as_view(), name="screened-heatmap"),
    path("send/", SendScreenedView.as_view(), name="screening-send"),
]
urlpatterns = [
    path("projects/<slug:slug>/screenings/", ScreeningsView.as_view(), name="screenings"),
    path("projects/<slug:slug>/screenings/<int:screening_id>/", include(screening)),
]
