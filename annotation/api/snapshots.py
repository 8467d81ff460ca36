"""Named snapshots and data sets, for managers and their scripts."""

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import access_managed_project
from annotation.api.consensus import FILES
from annotation.api.export_shapes import NewSnapshotSerializer, SnapshotSerializer
from annotation.api.replies import View, validated
from annotation.export.archive import Layout
from annotation.export.responses import snapshot_response
from annotation.export.selection import Selection
from annotation.export.snapshots import delete_snapshot, snapshots_of, start_snapshot
from annotation.models import Snapshot, User


def access_snapshot(user: User, slug: str, snapshot_id: int) -> Snapshot:
    return get_object_or_404(snapshots_of(access_managed_project(user, slug)), pk=snapshot_id)


class SnapshotsView(View):
    @extend_schema(operation_id="projects_snapshots_list", responses=SnapshotSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The project's snapshots, newest first."""
        snapshots = snapshots_of(access_managed_project(self.user, slug))
        return Response(SnapshotSerializer(snapshots, many=True).data)

    @extend_schema(request=NewSnapshotSerializer, responses={202: SnapshotSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Have a snapshot made. 409 if its name is taken."""
        project = access_managed_project(self.user, slug)
        wishes = validated(NewSnapshotSerializer, request)
        snapshot = start_snapshot(
            actor=self.user,
            project=project,
            name=wishes["name"],
            format=wishes["format"],
            selection=Selection.among(wishes),
            layout=Layout(wishes["classes"], wishes["size"]),
        )
        return Response(SnapshotSerializer(snapshot).data, status.HTTP_202_ACCEPTED)


class SnapshotView(View):
    @extend_schema(responses=SnapshotSerializer)
    def get(self, request: Request, slug: str, snapshot_id: int) -> Response:
        """A snapshot's progress, and its checksum once it is ready."""
        return Response(SnapshotSerializer(access_snapshot(self.user, slug, snapshot_id)).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, slug: str, snapshot_id: int) -> Response:
        """Delete a snapshot, or stop one that is being made."""
        delete_snapshot(actor=self.user, snapshot=access_snapshot(self.user, slug, snapshot_id))
        return Response(status=status.HTTP_204_NO_CONTENT)


class SnapshotFileView(View):
    @extend_schema(responses=FILES | {(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, slug: str, snapshot_id: int) -> FileResponse:
        """The same bytes every time. 409 until it is ready, and once it is withdrawn."""
        snapshot = access_snapshot(self.user, slug, snapshot_id)
        return snapshot_response(actor=self.user, snapshot=snapshot)


urlpatterns = [
    path("snapshots/", SnapshotsView.as_view(), name="snapshots"),
    path("snapshots/<int:snapshot_id>/", SnapshotView.as_view(), name="snapshot"),
    path("snapshots/<int:snapshot_id>/file/", SnapshotFileView.as_view(), name="snapshot-file"),
]
