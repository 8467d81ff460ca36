"""Importing over HTTP: a ZIP or a sheet as a job, or one photograph in one request."""

from dataclasses import fields
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.utils import (
    OpenApiParameter,
    extend_schema,
    extend_schema_field,
    inline_serializer,
)
from rest_framework import serializers, status
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import access_managed_project
from annotation.api.views import View, validated
from annotation.importing.background import KINDS, discard, run_import, start_import
from annotation.importing.notes import revised_results
from annotation.importing.report import NEW, Outcome
from annotation.importing.uploads import import_upload
from annotation.lesions.coco import Exif
from annotation.models import Import, User
from imaging.details.entries import DETAILS
from imaging.details.options import DATE_ORDERS, Options
from jobs.models import Status


def text(help_text: str, longest: int = 200) -> serializers.CharField:
    return serializers.CharField(
        default="", allow_blank=True, max_length=longest, help_text=help_text
    )


def flag(help_text: str) -> serializers.BooleanField:
    return serializers.BooleanField(default=False, help_text=help_text)


def texts_by_name() -> serializers.DictField:
    return serializers.DictField(child=serializers.CharField(allow_blank=True))


class ObjectField(serializers.JSONField):
    """An object, which a multipart request writes as JSON. Its keys are text too."""

    def __init__(self, shape: serializers.DictField, help_text: str) -> None:
        super().__init__(default=dict, help_text=help_text)
        self.shape = shape

    def to_internal_value(self, data: Any) -> Any:
        given = self.shape.run_validation(super().to_internal_value(data))
        _check_keys(given)
        return given


def _check_keys(given: Any) -> None:
    for name, value in given.items() if isinstance(given, dict) else ():
        serializers.CharField(allow_blank=True).run_validation(name)
        _check_keys(value)


class ImportOptionsSerializer(serializers.Serializer[Any]):
    sheet = serializers.FileField(required=False, help_text="CSV, Excel or Label Studio's JSON.")
    dry_run = flag("Check and report, but store nothing.")
    camera = text("Of the photographs, or the only one that the sheet is about.", 50)
    cohort = text("That the photographs' patients belong to. It never reaches training.", 50)
    pattern = text("Details and grades in file names, such as {dr}/{patient}_{eye}{field}.")
    columns = ObjectField(texts_by_name(), 'Such as {"Image name": "file"}.')
    values = ObjectField(
        serializers.DictField(child=texts_by_name()), 'Such as {"dme": {"2": "yes"}}.'
    )
    folder = text("The only folder that the sheet is about.")
    prefix = text("The start of the files' names, if the sheet leaves it out.")
    tab = text("The tab of a workbook that has several.")
    dates = serializers.ChoiceField(DATE_ORDERS, default="", allow_blank=True)
    exif = serializers.ChoiceField(
        Exif.values, default="", allow_blank=True, help_text="For a COCO file's coordinates."
    )
    loose_paths = flag("The sheet's folders need not be those that the files are in.")
    unlisted = flag("Also take pictures that neither sheet nor pattern covers, with no patient id.")
    override_tags = flag("Take a detail even where a DICOM tag contradicts it.")
    replace = flag("A sheet of details, examinations or predictions corrects what is stored.")
    name = text("Of the model whose predictions these are.", 50)
    threshold = text("The model's own, such as 0.4, or referable=0.4 any_dr=0.3.", 1000)
    out_of = serializers.IntegerField(
        default=None, allow_null=True, min_value=1, help_text="The highest score, if it is not 1."
    )
    test_only = flag("The model may have learned from this project's other patients.")


class NewImportSerializer(ImportOptionsSerializer):
    kind = serializers.ChoiceField(list(KINDS.items()))
    archive = serializers.FileField(required=False, help_text="A ZIP of photographs.")
    names = serializers.FileField(
        required=False,
        help_text="For a dry run on files not yet sent: their names, one to a line. After a DICOM "
        "file's name comes a tab, and its bytes up to the pixels in base64.",
    )
    within = text("The folder that those names are within.")


class SheetValueSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()
    rows = serializers.IntegerField()
    read_as = serializers.CharField(allow_null=True, help_text="Null if it is not understood.")


class SheetColumnSerializer(serializers.Serializer[Any]):
    heading = serializers.CharField()
    meaning = serializers.CharField()
    subject = serializers.CharField(help_text="Its key in `values`.")
    examples = serializers.ListField(child=serializers.CharField())
    choices = texts_by_name()
    values = SheetValueSerializer(many=True)
    in_names = flag("Whether it is a part of the pattern, and no column.")
    fixed = flag("Whether the file's format gives it its meaning, as in a COCO file.")


class ImportSerializer(serializers.Serializer[Import]):
    id = serializers.UUIDField()
    kind = serializers.ChoiceField(list(KINDS.items()))
    dry_run = serializers.BooleanField(source="options.dry_run")
    status = serializers.SerializerMethodField()
    done = serializers.IntegerField(source="job.done", default=0)
    total = serializers.IntegerField(source="job.total", default=0)
    error = serializers.SerializerMethodField(help_text="Why it failed, one fault to a line.")
    summary = serializers.CharField(source="report.summary", default="")
    notes = serializers.ListField(source="report.notes", child=serializers.CharField(), default=[])
    counts = serializers.DictField(
        source="report.counts", child=serializers.IntegerField(), default={}
    )
    columns = SheetColumnSerializer(source="report.columns", many=True, default=[])

    @extend_schema_field(serializers.ChoiceField(Status.choices))
    def get_status(self, upload: Import) -> str:
        status = upload.job.status if upload.job else Status.DONE
        return Status.FAILED if status == Status.DONE and "refusal" in upload.report else status

    def get_error(self, upload: Import) -> str:
        return str(upload.report.get("refusal") or (upload.job.error if upload.job else ""))


class ImportResultSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    outcome = serializers.ChoiceField(Outcome.choices)
    message = serializers.CharField(help_text="Completes a sentence that begins with the name.")
    details = texts_by_name()
    attributes = texts_by_name()
    answers = serializers.DictField(
        child=serializers.CharField(), default={}, help_text="Those that its name gives."
    )


def own_imports(user: User, slug: str) -> QuerySet[Import]:
    """A report can tell what a sheet's grades are, so other managers do not see it."""
    return access_managed_project(user, slug).imports.filter(user=user).select_related("job")


def _options(given: dict[str, Any]) -> Options:
    return Options(**{each.name: given[each.name] for each in fields(Options)})


class ImportsView(View):
    parser_classes = [MultiPartParser]

    @extend_schema(request=NewImportSerializer, responses={202: ImportSerializer})
    def post(self, request: Request, slug: str) -> Response:
        """Start an import of a ZIP of photographs, or of a sheet of any kind."""
        project = access_managed_project(self.user, slug)
        given = validated(NewImportSerializer, request)
        upload = start_import(
            actor=self.user,
            project=project,
            kind=given["kind"],
            options=_options(given),
            sheet=given.get("sheet"),
            archive=given.get("archive"),
            names=given.get("names"),
            within=given["within"],
        )
        return Response(ImportSerializer(upload).data, status.HTTP_202_ACCEPTED)


class ImportView(View):
    @extend_schema(responses=ImportSerializer)
    def get(self, request: Request, slug: str, id: UUID) -> Response:
        """Progress, and then the report. Only whoever started an import can see it."""
        upload = get_object_or_404(own_imports(self.user, slug).defer("results"), pk=id)
        return Response(ImportSerializer(upload).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, slug: str, id: UUID) -> Response:
        """Stop the import, and delete its upload and report. What it has stored stays."""
        uploads = own_imports(self.user, slug).filter(pk=id)
        get_object_or_404(uploads.defer("results"))
        discard(uploads)
        return Response(status=status.HTTP_204_NO_CONTENT)


class RunView(View):
    parser_classes = [JSONParser, MultiPartParser]

    @extend_schema(request=ImportOptionsSerializer, responses={202: ImportSerializer})
    def post(self, request: Request, slug: str, id: UUID) -> Response:
        """Go through the upload again. These options replace all of the earlier ones."""
        upload = get_object_or_404(own_imports(self.user, slug), pk=id)
        given = validated(ImportOptionsSerializer, request)
        upload = run_import(upload=upload, options=_options(given), sheet=given.get("sheet"))
        return Response(ImportSerializer(upload).data, status.HTTP_202_ACCEPTED)


class ResultPages(LimitOffsetPagination):
    default_limit = 500
    max_limit = 5000


class ResultsView(View):
    @extend_schema(
        parameters=[
            OpenApiParameter("outcome", enum=Outcome.values),
            OpenApiParameter("limit", int),
            OpenApiParameter("offset", int),
        ],
        responses=inline_serializer(
            "ImportResults",
            {
                "count": serializers.IntegerField(),
                "next": serializers.URLField(allow_null=True),
                "previous": serializers.URLField(allow_null=True),
                "results": ImportResultSerializer(many=True),
            },
        ),
    )
    def get(self, request: Request, slug: str, id: UUID) -> Response:
        """What became of each file, and of each row that was not used."""
        results = get_object_or_404(own_imports(self.user, slug), pk=id).results
        if outcome := request.query_params.get("outcome"):
            results = [result for result in results if result["outcome"] == outcome]
        pages = ResultPages()
        return pages.get_paginated_response(pages.paginate_queryset(results, request, self))


class UploadSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(allow_empty_file=True)
    camera = text("Made on first use. A DICOM file need not be given one.", 50)
    patient = text("Without it, the photograph is put on a side of the split on its own.", 100)
    eye = text("right or left; also R, L, OD, OS and other languages' codes.")
    visit = text("A date or any label.", 100)
    field = text("Which part of the retina, in your own words.", 50)
    split = text("train, validation or test. By default, the patient's.")
    cohort = text("In place of a split: the name of an external or later cohort.", 50)
    name = text("The file's name with its folders, for sheets to refer to.", 500)
    within = text("The folder that this name is within.")
    answers = ObjectField(texts_by_name(), 'Its grade, as a sheet has it. Such as {"dr": "2"}.')
    override_tags = flag("Take these details even where DICOM tags contradict them.")
    attributes = ObjectField(texts_by_name(), 'Such as {"visual_acuity": "6/9"}.')
    import_key = serializers.UUIDField(
        default=None, help_text="Any UUID. Files with the same one are undone as one import."
    )


class OutcomeSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    outcome = serializers.ChoiceField(Outcome.choices)
    message = serializers.CharField(help_text="Completes a sentence that begins with the name.")


class RevisedOutcomeSerializer(OutcomeSerializer):
    name = serializers.CharField()


class UploadedSerializer(OutcomeSerializer):
    revised = RevisedOutcomeSerializer(
        many=True,
        required=False,
        help_text="Earlier pictures that were set aside, or brought back, because this one showed "
        "whether the camera takes colour photographs.",
    )


class UploadView(View):
    parser_classes = [MultiPartParser]

    @extend_schema(
        request=UploadSerializer, responses={201: UploadedSerializer, 200: UploadedSerializer}
    )
    def post(self, request: Request, slug: str) -> Response:
        """Store a photograph. A picture that the project has already is answered with 200."""
        project = access_managed_project(self.user, slug)
        given = validated(UploadSerializer, request)
        began = timezone.now()
        photograph, result = import_upload(
            actor=self.user,
            project=project,
            upload=given["file"],
            name=given["name"] or given["file"].name,
            within=given["within"],
            texts={subject: given[subject] for subject in DETAILS},
            answers=given["answers"],
            attributes=given["attributes"],
            override_tags=given["override_tags"],
            key=given["import_key"],
        )
        created = result.outcome in NEW
        revised = revised_results(project, since=began) if created else {}
        result = revised.pop(photograph.pk, result)
        reply: dict[str, Any] = {"id": photograph.pk, **vars(result)}
        if revised:
            reply["revised"] = [{"id": pk, **vars(each)} for pk, each in revised.items()]
        code = status.HTTP_201_CREATED if created else status.HTTP_200_OK
        return Response(UploadedSerializer(reply).data, code)
