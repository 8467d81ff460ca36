"""Undoing imports, setting aside and removing photographs, and archiving or deleting a project."""

from collections.abc import Callable
from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import include, path
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.gallery import IdsSerializer
from annotation.api.views import CountSerializer, ManagerView, Paged, Shape, sentences, validated
from annotation.importing.history import import_history
from annotation.models import ImportRecord, Membership, Removal
from annotation.photographs.set_aside import bring_back
from jobs.models import Status
from learning.corrections.imports import preview_undoing
from learning.corrections.photographs import preview_removal
from learning.corrections.preview import Preview
from learning.corrections.projects import (
    archive_project,
    delete_project,
    preview_archiving,
    preview_deletion,
    restore_project,
)
from learning.corrections.removals import start_removal
from learning.corrections.setting_aside import (
    preview_bringing_back,
    preview_setting_aside,
    set_photographs_aside,
)


class DryRunSerializer(Shape):
    dry_run = serializers.BooleanField(default=False, help_text="Only answer with a preview.")


class ChosenSerializer(IdsSerializer, DryRunSerializer):
    pass


class ConfirmationSerializer(Shape):
    confirmation = serializers.CharField(
        default="", help_text="The preview's. Without it, the answer is the preview."
    )


class RemoveSerializer(IdsSerializer, ConfirmationSerializer):
    pass


class PreviewSerializer(Shape):
    action = serializers.CharField()
    photographs = serializers.IntegerField()
    patients = serializers.IntegerField()
    lost_grades = serializers.IntegerField(allow_null=True, help_text="Null if you also grade.")
    stale_versions = serializers.ListField(
        child=serializers.IntegerField(), allow_null=True, help_text="Ids. Null if you also grade."
    )
    effects = sentences("All that it would do.")
    confirmation = serializers.CharField(help_text="Send it back to go ahead with a deletion.")


class RemovalSerializer(serializers.ModelSerializer[Removal]):
    total = serializers.SerializerMethodField(help_text="How many photographs it touches.")
    status = serializers.SerializerMethodField()

    class Meta:
        model = Removal
        fields = ["id", "status", "done", "total", "spared", "created_at", "completed_at"]

    def get_total(self, removal: Removal) -> int:
        return len(removal.ids)

    @extend_schema_field(serializers.ChoiceField(Status.choices))
    def get_status(self, removal: Removal) -> str:
        return removal.job.status if removal.job else Status.DONE


class ImportRecordSerializer(serializers.ModelSerializer[ImportRecord]):
    undoable = serializers.BooleanField(help_text="Whether anything that it stored is left.")

    class Meta:
        model = ImportRecord
        fields = ["id", "key", "kind", "actor", "created_at", "undoable"]


DELETING = {200: PreviewSerializer, 202: RemovalSerializer}


def preview_fields(preview: Preview, viewer: Membership) -> dict[str, Any]:
    stale = [each.pk for each in preview.stale_versions or ()]
    return {
        "action": preview.action,
        "photographs": len(preview.ids),
        "patients": preview.patients,
        "lost_grades": None if viewer.grader else preview.lost_grades or 0,
        "stale_versions": None if viewer.grader else stale,
        "effects": preview.sentences(viewer),
        "confirmation": preview.confirmation,
    }


class CorrectionView(ManagerView):
    def show(self, preview: Preview) -> Response:
        return Response(preview_fields(preview, self.member))

    def once_confirmed(
        self, preview: Preview, confirmation: str, delete: Callable[..., Removal], **more: Any
    ) -> Response:
        if not confirmation:
            return self.show(preview)
        removal = delete(actor=self.user, preview=preview.confirmed_by(confirmation), **more)
        return Response(RemovalSerializer(removal).data, status.HTTP_202_ACCEPTED)


class SetAsideView(CorrectionView):
    @extend_schema(request=ChosenSerializer, responses=CountSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Keep these out of the queue, of training and of every figure. Their grades stay."""
        given = validated(ChosenSerializer, request)
        if given.pop("dry_run"):
            return self.show(preview_setting_aside(project=self.project, **given))
        count = set_photographs_aside(actor=self.user, project=self.project, **given)
        return Response({"count": count})


class BringBackView(CorrectionView):
    @extend_schema(request=ChosenSerializer, responses=CountSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Return pictures that were set aside to where they were, with any label that they had."""
        given = validated(ChosenSerializer, request)
        if given.pop("dry_run"):
            return self.show(preview_bringing_back(project=self.project, **given))
        return Response({"count": bring_back(actor=self.user, project=self.project, **given)})


class RemoveView(CorrectionView):
    @extend_schema(request=RemoveSerializer, responses=DELETING)
    def post(self, request: Request, slug: str) -> Response:
        """Delete these photographs, with their grades and files. They can be imported again."""
        given = validated(RemoveSerializer, request)
        preview = preview_removal(project=self.project, ids=given["ids"])
        return self.once_confirmed(preview, given["confirmation"], start_removal)


class RemovalsView(ManagerView, Paged):
    @extend_schema(responses=RemovalSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The progress of removing photographs and of undoing imports, newest first."""
        return self.page(self.project.removals.select_related("job"), RemovalSerializer)


class ImportHistoryView(ManagerView, Paged):
    @extend_schema(responses=ImportRecordSerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The imports of photographs, grades and details that stored anything, newest first."""
        return self.page(import_history(self.project), ImportRecordSerializer)


class UndoView(CorrectionView):
    @extend_schema(request=ConfirmationSerializer, responses=DELETING)
    def post(self, request: Request, slug: str, record_id: int) -> Response:
        """Take back what an import stored."""
        record = get_object_or_404(self.project.import_records, pk=record_id)
        confirmation = validated(ConfirmationSerializer, request)["confirmation"]
        preview = preview_undoing(record=record)
        return self.once_confirmed(preview, confirmation, start_removal, record=record)


class ArchiveView(CorrectionView):
    @extend_schema(request=DryRunSerializer, responses={200: PreviewSerializer, 204: None})
    def post(self, request: Request, slug: str) -> Response:
        """Make the project read-only."""
        if validated(DryRunSerializer, request)["dry_run"]:
            return self.show(preview_archiving(project=self.project))
        archive_project(actor=self.user, project=self.project)
        return Response(status=status.HTTP_204_NO_CONTENT)


class RestoreView(CorrectionView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, slug: str) -> Response:
        """Take the project out of the archive."""
        restore_project(actor=self.user, project=self.project)
        return Response(status=status.HTTP_204_NO_CONTENT)


class DeleteView(CorrectionView):
    @extend_schema(request=ConfirmationSerializer, responses=DELETING)
    def post(self, request: Request, slug: str) -> Response:
        """Delete the project and all that it holds."""
        confirmation = validated(ConfirmationSerializer, request)["confirmation"]
        preview = preview_deletion(project=self.project)
        return self.once_confirmed(preview, confirmation, delete_project)


project = [
    path("photographs/set-aside/", SetAsideView.as_view(), name="set-aside"),
    path("photographs/bring-back/", BringBackView.as_view(), name="bring-back"),
    path("photographs/remove/", RemoveView.as_view(), name="remove-these"),
    path("removals/", RemovalsView.as_view(), name="removals"),
    path("import-history/", ImportHistoryView.as_view(), name="import-history"),
    path("import-history/<int:record_id>/undo/", UndoView.as_view(), name="undo-import"),
    path("archive/", ArchiveView.as_view(), name="archive-project"),
    path("restore/", RestoreView.as_view(), name="restore-project"),
    path("delete/", DeleteView.as_view(), name="delete-project"),
]
urlpatterns = [path("projects/<slug:slug>/", include(project))]
