"""Labels, individual grades and snapshots, under /api/v1/."""

from typing import Any

from django.core import signing
from django.http import FileResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, re_path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.utils.urls import replace_query_param

from annotation.access import access_managed_project
from annotation.api.views import View, validated
from annotation.errors import Refusal
from annotation.export.dataset import LARGEST, SMALLEST, Layout
from annotation.export.formats import FORMATS
from annotation.export.responses import AS_OF, for_excel, snapshot_response, stamp, table_response
from annotation.export.selection import ATTRIBUTES_HELP, RESOLUTIONS, RowLevel, Selection
from annotation.export.snapshots import (
    LONGEST_NAME,
    SNAPSHOT_FORMATS,
    delete_snapshot,
    snapshots_of,
    start_snapshot,
)
from annotation.export.tables import export_table
from annotation.models import Snapshot, Split, User


class ExportSerializer(serializers.Serializer[Any]):
    split = serializers.ChoiceField(Split.choices, required=False)
    pseudonyms = serializers.BooleanField(
        default=False, help_text="In place of patient ids, file names, visits and graders."
    )

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        """A misspelt `pseudonyms` must not send out the real ids."""
        if unknown := set(self.initial_data) - set(self.fields):
            known = ", ".join(self.fields)
            raise serializers.ValidationError(f"{min(unknown)!a} is none of: {known}.")
        return given


class TableSerializer(ExportSerializer):
    attributes = serializers.CharField(required=False, max_length=2000, help_text=ATTRIBUTES_HELP)


class SelectionSerializer(TableSerializer):
    camera = serializers.CharField(required=False, max_length=50)
    resolution = serializers.MultipleChoiceField(
        choices=RESOLUTIONS, required=False, help_text="By default `final`. It may be repeated."
    )


class GradesQuery(SelectionSerializer):
    changed_since = serializers.DateTimeField(
        required=False,
        help_text="An earlier reply's `as_of` or `X-As-Of`. Rows that have left the selection "
        "since then come with the resolution `withdrawn`.",
    )


class ConsensusQuery(GradesQuery):
    level = serializers.ChoiceField(
        [RowLevel.IMAGE, RowLevel.EYE, RowLevel.PATIENT], required=False
    )


class FileQuery(TableSerializer):
    excel = serializers.BooleanField(
        default=False, help_text="Begin a CSV with the byte-order mark that Excel needs."
    )


class GradesFileQuery(GradesQuery, FileQuery):
    pass


class ConsensusFileQuery(ConsensusQuery, GradesFileQuery):
    pass


class GradesPageQuery(GradesQuery):
    cursor = serializers.CharField(required=False, help_text="As `next` gives it.")
    page_size = serializers.IntegerField(
        default=500,
        min_value=1,
        max_value=5000,
        help_text="In photographs, or in patients at the levels of eye and patient.",
    )


class ConsensusPageQuery(ConsensusQuery, GradesPageQuery):
    pass


class RowsSerializer(serializers.Serializer[Any]):
    as_of = serializers.DateTimeField(help_text="To send as `changed_since` next time.")
    next = serializers.CharField(allow_null=True, help_text="The following page's address.")
    results = serializers.ListField(child=serializers.DictField())


class NewSnapshotSerializer(SelectionSerializer):
    name = serializers.CharField(max_length=LONGEST_NAME)
    format = serializers.ChoiceField(
        SNAPSHOT_FORMATS, default="csv", help_text="`zip` is a data set, with pictures."
    )
    level = serializers.ChoiceField(RowLevel.choices, required=False)
    classes = serializers.CharField(
        default=Layout.classes, help_text="The target or question of a data set's folders."
    )
    size = serializers.IntegerField(
        default=Layout.size,
        min_value=SMALLEST,
        max_value=LARGEST,
        help_text="The longer side of a data set's pictures, at most.",
    )


class SnapshotSerializer(serializers.ModelSerializer[Snapshot]):
    status = serializers.CharField(help_text=", ".join(Snapshot.Status.values))
    done = serializers.IntegerField(source="job.done", default=0)
    total = serializers.IntegerField(source="job.total", default=0)
    error = serializers.CharField(source="job.error", default="")

    class Meta:
        model = Snapshot
        fields = [
            *("id", "name", "format", "selection", "layout", "created_at"),
            *("status", "done", "total", "error", "as_of", "rows", "bytes", "sha256"),
        ]


FILE_PARAMETERS = [
    OpenApiParameter("suffix", location="path", enum=list(FORMATS)),
    OpenApiParameter(
        AS_OF, location="header", response=[200], description="For `changed_since`, next time."
    ),
]
FILES = {(200, format.content_type): OpenApiTypes.BINARY for format in FORMATS.values()}


class TableView(View):
    query: type[Serializer[Any]]
    level = RowLevel.IMAGE.value

    def parameters(self) -> dict[str, Any]:
        query = self.query(data=self.request.query_params)
        query.is_valid(raise_exception=True)
        return {"level": self.level, **query.validated_data}


class FileView(TableView):
    def get(self, request: Request, slug: str, suffix: str) -> StreamingHttpResponse:
        project, options = access_managed_project(self.user, slug), self.parameters()
        selection = Selection.among(options)
        file = table_response(actor=self.user, project=project, selection=selection, format=suffix)
        return for_excel(file) if options["excel"] else file


class PageView(TableView):
    def get(self, request: Request, slug: str) -> Response:
        project, options = access_managed_project(self.user, slug), self.parameters()
        after, began = _read_cursor(options.get("cursor"))
        selection = Selection.among(options)
        table = export_table(actor=self.user, project=project, selection=selection, format="json")
        # Every page gives the first one's time, as rows can change behind a script while it pages.
        as_of = began or stamp(table.as_of)
        rows, last = table.page(after, options["page_size"])
        cursor = signing.dumps([last, as_of], salt=__name__)
        following = last and replace_query_param(request.build_absolute_uri(), "cursor", cursor)
        page = {"as_of": as_of, "next": following, "results": rows}
        return Response(page, headers={"Cache-Control": "no-store"})


def _read_cursor(cursor: str | None) -> tuple[int, str]:
    try:
        return signing.loads(cursor, salt=__name__) if cursor else (0, "")
    except signing.BadSignature:
        raise Refusal("This cursor is not valid. Begin again with the first page.") from None


@extend_schema_view(
    get=extend_schema(parameters=[ConsensusFileQuery, *FILE_PARAMETERS], responses=FILES)
)
class ConsensusFileView(FileView):
    """The labels, with a row for each photograph, eye or patient's visit."""

    query = ConsensusFileQuery


@extend_schema_view(
    get=extend_schema(
        operation_id="projects_consensus_list",
        parameters=[ConsensusPageQuery],
        responses=RowsSerializer,
    )
)
class ConsensusPageView(PageView):
    """The labels, a page at a time."""

    query = ConsensusPageQuery


@extend_schema_view(
    get=extend_schema(parameters=[GradesFileQuery, *FILE_PARAMETERS], responses=FILES)
)
class GradesFileView(FileView):
    """Individual grades, but for those of photographs that you may still be asked to read."""

    query, level = GradesFileQuery, RowLevel.GRADE.value


@extend_schema_view(
    get=extend_schema(
        operation_id="projects_grades_list",
        parameters=[GradesPageQuery],
        responses=RowsSerializer,
    )
)
class GradesPageView(PageView):
    """Individual grades, a page at a time."""

    query, level = GradesPageQuery, RowLevel.GRADE.value


SUFFIX = rf"\.(?P<suffix>{'|'.join(FORMATS)})$"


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
        options = validated(NewSnapshotSerializer, request)
        snapshot = start_snapshot(
            actor=self.user,
            project=project,
            name=options["name"],
            format=options["format"],
            selection=Selection.among(options),
            layout=Layout(options["classes"], options["size"]),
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
    path("consensus/", ConsensusPageView.as_view(), name="consensus"),
    re_path(f"^consensus{SUFFIX}", ConsensusFileView.as_view(), name="consensus-file"),
    path("grades/", GradesPageView.as_view(), name="grades"),
    re_path(f"^grades{SUFFIX}", GradesFileView.as_view(), name="grades-file"),
    path("snapshots/", SnapshotsView.as_view(), name="snapshots"),
    path("snapshots/<int:snapshot_id>/", SnapshotView.as_view(), name="snapshot"),
    path("snapshots/<int:snapshot_id>/file/", SnapshotFileView.as_view(), name="snapshot-file"),
]
