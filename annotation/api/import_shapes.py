"""What the import calls take and give."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotation.importing.options import DATE_ORDERS
from annotation.importing.report import Outcome
from annotation.models import Import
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
    pattern = text("Details in file names, such as {patient}_{eye}{field}.")
    columns = ObjectField(texts_by_name(), 'Such as {"Image name": "file"}.')
    values = ObjectField(
        serializers.DictField(child=texts_by_name()), 'Such as {"dme": {"2": "yes"}}.'
    )
    folder = text("The only folder that the sheet is about.")
    prefix = text("The start of the files' names, if the sheet leaves it out.")
    tab = text("The tab of a workbook that has several.")
    dates = serializers.ChoiceField(DATE_ORDERS, default="", allow_blank=True)
    loose_paths = flag("The sheet's folders need not be those that the files are in.")
    unlisted = flag("Also take pictures that neither sheet nor pattern covers.")
    override_tags = flag("Take a detail even where a DICOM tag contradicts it.")
    replace = flag("A sheet of details or examinations corrects those that are stored.")


class NewImportSerializer(ImportOptionsSerializer):
    kind = serializers.ChoiceField(Import.Kind.choices)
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


class ImportSerializer(serializers.Serializer[Import]):
    id = serializers.UUIDField()
    kind = serializers.ChoiceField(Import.Kind.choices)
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
