"""Heatmaps, under /api/v1/."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.views import ManagerView, Shape, validated
from annotation.protocols.schema import REFERABLE
from inference.explain.methods import HeatmapMethod
from jobs.models import Status
from learning.analysis.heatmaps import access_heatmap, ask_for_heatmap, picture_of
from learning.models import Heatmap
from learning.versions.lookup import find_version


class HeatmapWishesSerializer(Shape):
    photograph = serializers.IntegerField()
    method = serializers.ChoiceField(
        [each.value for each in HeatmapMethod],
        required=False,
        help_text="By default patch_scores for a patch-level model, and cam for any other.",
    )
    target = serializers.CharField(default=REFERABLE, max_length=40)


class HeatmapSerializer(serializers.ModelSerializer[Heatmap]):
    status = serializers.ChoiceField(Status.choices)
    error = serializers.CharField(source="job.error", default="")
    url = serializers.SerializerMethodField(help_text="Where to ask again until it is done.")
    picture = serializers.SerializerMethodField()

    class Meta:
        model = Heatmap
        fields = [
            *("id", "photograph", "version", "target", "method"),
            *("status", "error", "url", "picture", "probability"),
        ]

    def get_url(self, heatmap: Heatmap) -> str:
        return reverse("api:heatmap", args=[self.context["slug"], heatmap.pk])

    def get_picture(self, heatmap: Heatmap) -> str | None:
        address = reverse("api:heatmap-picture", args=[self.context["slug"], heatmap.pk])
        return address if heatmap.picture else None


class HeatmapsView(ManagerView):
    @extend_schema(
        request=HeatmapWishesSerializer, responses={200: HeatmapSerializer, 202: HeatmapSerializer}
    )
    def post(self, request: Request, slug: str, version_id: int) -> Response:
        """Ask for a heatmap: 200 if it is ready. You then never grade the photograph."""
        version = find_version(self.project, version_id)
        options = validated(HeatmapWishesSerializer, request)
        heatmap = ask_for_heatmap(
            self.member,
            version=version,
            photograph=get_object_or_404(self.project.photographs, pk=options["photograph"]),
            target=options["target"],
            method=HeatmapMethod(options["method"]) if "method" in options else None,
        )
        reply = HeatmapSerializer(heatmap, context={"slug": slug}).data
        return Response(reply, status.HTTP_200_OK if heatmap.picture else status.HTTP_202_ACCEPTED)


class HeatmapView(ManagerView):
    @extend_schema(responses=HeatmapSerializer)
    def get(self, request: Request, slug: str, heatmap_id: int) -> Response:
        """Whether a heatmap is done."""
        heatmap = access_heatmap(self.member, heatmap_id)
        return Response(HeatmapSerializer(heatmap, context={"slug": slug}).data)


class HeatmapPictureView(ManagerView):
    @extend_schema(responses={(200, "image/png"): OpenApiTypes.BINARY})
    def get(self, request: Request, slug: str, heatmap_id: int) -> HttpResponse:
        """An overlay for the photograph's picture. Its palette's indices are the heat, 0 to 255."""
        picture = picture_of(access_heatmap(self.member, heatmap_id))
        return HttpResponse(picture, "image/png", headers={"Cache-Control": "no-store"})


ONE = "projects/<slug:slug>/heatmaps/<int:heatmap_id>/"
urlpatterns = [
    path(
        "projects/<slug:slug>/versions/<int:version_id>/heatmaps/",
        HeatmapsView.as_view(),
        name="heatmaps",
    ),
    path(ONE, HeatmapView.as_view(), name="heatmap"),
    path(f"{ONE}picture/", HeatmapPictureView.as_view(), name="heatmap-picture"),
]
