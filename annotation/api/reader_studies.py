"""Reader studies."""

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.members import user_named
from annotation.api.gallery import FILTERS, choice_of
from annotation.api.quality import MeasureQuery, PanelSerializer, panel_figures
from annotation.api.views import CountSerializer, ManagerView, Paged, Shape, validated
from annotation.errors import Refusal
from annotation.grading import reader_studies
from annotation.models import ReaderStudy
from annotation.quality.report import study_panel


class StudySerializer(Shape):
    id = serializers.IntegerField()
    name = serializers.CharField()
    photographs = serializers.IntegerField()
    sent = serializers.IntegerField(help_text="Readings.")
    read = serializers.IntegerField()
    withdrawn = serializers.IntegerField()


class ReaderProgressSerializer(Shape):
    name = serializers.CharField()
    read = serializers.IntegerField()
    waiting = serializers.IntegerField()
    skipped = serializers.IntegerField()
    sighted = serializers.IntegerField(help_text="Unread, and since seen with their grades.")


class StudyProgressSerializer(StudySerializer):
    readers = ReaderProgressSerializer(many=True)
    figures = PanelSerializer(allow_null=True, help_text="Null while you are still reading in it.")


class NewStudySerializer(Shape):
    id = serializers.IntegerField(read_only=True)
    spared = serializers.DictField(
        child=serializers.IntegerField(),
        read_only=True,
        help_text="By reader, the photographs left out because they have seen the grades.",
    )
    name = serializers.CharField(max_length=100, write_only=True)
    readers = serializers.ListField(
        child=serializers.CharField(), max_length=reader_studies.MOST_READERS, write_only=True
    )
    sample = serializers.IntegerField(
        min_value=1, max_value=reader_studies.MOST_PHOTOGRAPHS, required=False, write_only=True
    )


class StudiesView(ManagerView, Paged):
    @extend_schema(operation_id="projects_studies_list", responses=StudySerializer(many=True))
    def get(self, request: Request, slug: str) -> Response:
        """The reader studies, newest first."""
        newest_first = self.project.reader_studies.order_by("-pk")
        return self.page(reader_studies.with_counts(newest_first), StudySerializer)

    @extend_schema(
        parameters=FILTERS, request=NewStudySerializer, responses={201: NewStudySerializer}
    )
    def post(self, request: Request, slug: str) -> Response:
        """Send the photographs that the query string chooses to these readers."""
        given = validated(NewStudySerializer, request)
        names = {str(user_named(name) or name) for name in given.pop("readers")}
        readers = list(reader_studies.possible_readers(self.project).filter(username__in=names))
        if strangers := names - {reader.username for reader in readers}:
            raise Refusal(f"{min(strangers)} is not a member of this project, or is a trainee.")
        choice = choice_of(self.member, request)
        study, spared = reader_studies.start_study(choice=choice, readers=readers, **given)
        reply = {"id": study.pk, "spared": {str(reader): n for reader, n in spared.items()}}
        return Response(reply, status.HTTP_201_CREATED)


class OneStudyView(ManagerView):
    @property
    def study(self) -> ReaderStudy:
        counted = reader_studies.with_counts(self.project.reader_studies.all())
        return get_object_or_404(counted, pk=self.kwargs["study_id"])


class StudyView(OneStudyView):
    @extend_schema(parameters=[MeasureQuery], responses=StudyProgressSerializer)
    def get(self, request: Request, slug: str, study_id: int) -> Response:
        """How far each reader has come, and how they agree."""
        study, figures = self.study, None
        if not reader_studies.still_reading(study, self.user):
            figures = panel_figures(study_panel(study, self.member), request)
        more = {"readers": reader_studies.progress(study), "figures": figures}
        return Response(StudyProgressSerializer(vars(study) | more).data)


class AnswersView(OneStudyView):
    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Request, slug: str, study_id: int) -> StreamingHttpResponse:
        """A row for each reader and photograph. You can then grade none of them."""
        lines = reader_studies.export_answers(actor=self.user, study=self.study)
        headers = {"Cache-Control": "no-store"}
        return StreamingHttpResponse(lines, "text/csv; charset=utf-8", headers=headers)


class CloseView(OneStudyView):
    @extend_schema(request=None, responses=CountSerializer)
    def post(self, request: Request, slug: str, study_id: int) -> Response:
        """Withdraw the readings that are not done, and count them."""
        return Response({"count": reader_studies.close_study(actor=self.user, study=self.study)})
