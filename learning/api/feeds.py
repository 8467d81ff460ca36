"""Feeds, which bring pictures by themselves, and their files that are not placed yet."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import include, path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.views import (
    LARGEST,
    CountSerializer,
    ManagerView,
    Paged,
    Shape,
    changes,
    query_parameters,
    validated,
)
from annotation.photographs.renditions import SIZES
from learning.arrivals import tray
from learning.arrivals.feeds import SETTINGS, feeds_of, hindrance_of, remove_feed, save_feed
from learning.models import Arrival, Feed


class FeedSerializer(serializers.ModelSerializer[Feed]):
    camera = serializers.CharField(max_length=50)
    on_their_way = serializers.IntegerField(read_only=True, help_text="Files not yet placed.")
    in_tray = serializers.IntegerField(read_only=True)
    hindrance = serializers.SerializerMethodField(help_text="What holds it up, or empty.")

    class Meta:
        model = Feed
        read_only_fields = ["received", "erased", "received_at"]
        fields = [
            *("id", "camera", *SETTINGS, *read_only_fields),
            *("on_their_way", "in_tray", "hindrance"),
        ]
        validators: list[object] = []  # `save_feed` checks what must be unique.
        extra_kwargs = {name: {"required": False} for name in ("ae_title", "address")}

    def get_hindrance(self, feed: Feed) -> str:
        return hindrance_of(feed)


class ArrivalDetailsSerializer(Shape):
    patient = serializers.CharField(required=False, allow_blank=True)
    visit = serializers.CharField(required=False, allow_blank=True, help_text="A date or a label.")
    eye = serializers.CharField(required=False, allow_blank=True, help_text="right or left.")
    field = serializers.CharField(required=False, allow_blank=True)


class ArrivalSerializer(serializers.ModelSerializer[Arrival]):
    details = ArrivalDetailsSerializer()
    kept = serializers.BooleanField(source="is_kept", help_text="If not, it can only be discarded.")

    class Meta:
        model = Arrival
        fields = ["id", "feed", "name", "received_at", "state", "reason", "details", "kept"]


class ArrivalQuerySerializer(Shape):
    state = serializers.ChoiceField(Arrival.State.choices, required=False)


class ChosenArrivalsSerializer(Shape):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=LARGEST),
        allow_null=True,
        max_length=500,
        help_text="Of files in the tray. Null is all of them.",
    )


class FeedsView(ManagerView):
    @extend_schema(operation_id="projects_feeds_list", responses=FeedSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The project's DICOM senders and watched folders."""
        return Response(FeedSerializer(feeds_of(self.project), many=True).data)

    @extend_schema(request=FeedSerializer, responses={201: FeedSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Name a DICOM sender, or a folder to watch."""
        given = validated(FeedSerializer, request)
        feed = save_feed(actor=self.user, feed=Feed(project=self.project), **given)
        counted = feeds_of(self.project).get(pk=feed.pk)
        return Response(FeedSerializer(counted).data, status.HTTP_201_CREATED)


class FeedView(ManagerView):
    @property
    def feed(self) -> Feed:
        return get_object_or_404(feeds_of(self.project), pk=self.kwargs["feed_id"])

    @extend_schema(responses=FeedSerializer)
    def get(self, request: Request, slug: str, feed_id: int) -> Response:
        """Its settings, and how it is doing."""
        return Response(FeedSerializer(self.feed).data)

    @extend_schema(request=FeedSerializer, responses=FeedSerializer)
    def patch(self, request: Request, slug: str, feed_id: int) -> Response:
        """Change or pause it. Files that are on their way follow the new settings."""
        save_feed(actor=self.user, feed=self.feed, **changes(FeedSerializer, request))
        return Response(FeedSerializer(self.feed).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, slug: str, feed_id: int) -> Response:
        """Remove it, once it holds no files. What it has placed stays."""
        remove_feed(actor=self.user, feed=self.feed)
        return Response(status=status.HTTP_204_NO_CONTENT)


class ArrivalsView(ManagerView, Paged):
    @extend_schema(parameters=[ArrivalQuerySerializer], responses=ArrivalSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The files that are not placed yet, oldest first. `state=tray` gives the tray."""
        chosen = query_parameters(ArrivalQuerySerializer, request)
        return self.page(tray.arrivals_of(self.project).filter(**chosen), ArrivalSerializer)


class ArrivalView(ManagerView):
    @extend_schema(request=ArrivalDetailsSerializer, responses={204: None})
    def patch(self, request: Request, slug: str, arrival_id: int) -> Response:
        """Give a file in the tray its missing details, and have it placed."""
        get_object_or_404(tray.arrivals_of(self.project), pk=arrival_id)
        texts = changes(ArrivalDetailsSerializer, request)
        tray.give_details(actor=self.user, project=self.project, arrival_id=arrival_id, texts=texts)
        return Response(status=status.HTTP_204_NO_CONTENT)


class ArrivalPictureView(ManagerView):
    @extend_schema(
        parameters=[OpenApiParameter("size", enum=list(SIZES))],
        responses={(200, "image/jpeg"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, slug: str, arrival_id: int) -> HttpResponse:
        """The retinal field of a picture in the tray."""
        size = request.query_params.get("size", "screen")
        return tray.arrival_picture(self.user, self.project, arrival_id, size)


class RetryArrivalsView(ManagerView):
    @extend_schema(request=ChosenArrivalsSerializer, responses=CountSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Try to place files in the tray again, as after promoting a model or mending a pattern."""
        ids = validated(ChosenArrivalsSerializer, request)["ids"]
        return Response({"count": tray.retry(actor=self.user, project=self.project, ids=ids)})


class DiscardArrivalsView(ManagerView):
    @extend_schema(request=ChosenArrivalsSerializer, responses=CountSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Delete the server's copies of files in the tray."""
        ids = validated(ChosenArrivalsSerializer, request)["ids"]
        return Response({"count": tray.discard(actor=self.user, project=self.project, ids=ids)})


of_project = [
    path("feeds/", FeedsView.as_view(), name="feeds"),
    path("feeds/<int:feed_id>/", FeedView.as_view(), name="feed"),
    path("arrivals/", ArrivalsView.as_view(), name="arrivals"),
    path("arrivals/retry/", RetryArrivalsView.as_view(), name="retry-arrivals"),
    path("arrivals/discard/", DiscardArrivalsView.as_view(), name="discard-arrivals"),
    path("arrivals/<int:arrival_id>/", ArrivalView.as_view(), name="arrival"),
    path(
        "arrivals/<int:arrival_id>/picture/", ArrivalPictureView.as_view(), name="arrival-picture"
    ),
]
urlpatterns = [path("projects/<slug:slug>/", include(of_project))]
