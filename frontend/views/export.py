"""The export page: downloads, snapshots and data sets."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from annotation.export import dataset, snapshots
from annotation.export.formats import FORMATS
from annotation.export.responses import for_excel, snapshot_response, table_response
from annotation.export.selection import FINAL, LABELLED, PENDING, RowLevel, Selection
from annotation.grading.policies import Resolution
from annotation.models import Membership, Project, Snapshot
from frontend.pages import Request, manager_page, page_of, refusals_shown_on
from frontend.views.export_forms import (
    EmbeddingsForm,
    PredictionsForm,
    attributes_field,
    split_field,
)

PER_PAGE = 20
LABELS = {
    FINAL: "Final labels",
    **{each: f"Only {Resolution(each).label.lower()}" for each in LABELLED},
    f"{FINAL} {Resolution.EXCLUDED}": "Final and excluded",
    f"{FINAL} {Resolution.EXCLUDED} {PENDING}": "Everything, pending too",
}


class SelectionForm(forms.Form):
    camera = forms.ChoiceField(required=False)
    split = split_field()
    attributes = attributes_field()
    resolution = forms.TypedChoiceField(label="Labels", choices=LABELS, coerce=str.split)
    name = forms.CharField(max_length=snapshots.LONGEST_NAME)

    def __init__(self, data: Any, project: Project, kind: str) -> None:
        super().__init__(data if data.get("kind") == kind else None, auto_id=f"{kind}-%s")
        self.project = project
        self.offer("camera", [("", "All"), *project.cameras.values_list("slug", "name")])

    def offer(self, name: str, choices: Any) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices


class TableForm(SelectionForm):
    level = forms.ChoiceField(label="One row for each", choices=RowLevel.choices)
    format = forms.ChoiceField(choices={key: each.name for key, each in FORMATS.items()})
    changed_since = forms.DateTimeField(
        label="Changed since (UTC)",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}),
    )
    pseudonyms = forms.BooleanField(
        label="Replace patient ids, file names, visits and graders with pseudonyms", required=False
    )
    name = forms.CharField(label="Snapshot name", max_length=snapshots.LONGEST_NAME, required=False)


class DataSetForm(SelectionForm):
    classes = forms.ChoiceField(label="Class folders", initial=dataset.Layout.classes)
    size = forms.IntegerField(
        label="Longer side in pixels",
        initial=dataset.Layout.size,
        min_value=dataset.SMALLEST,
        max_value=dataset.LARGEST,
    )

    def __init__(self, data: Any, project: Project, kind: str) -> None:
        super().__init__(data, project, kind)
        self.offer("classes", dataset.class_choices(project.protocol))
        self.offer("resolution", {key: text for key, text in LABELS.items() if PENDING not in key})


@manager_page
def exporting(request: Request, member: Membership) -> HttpResponseBase:
    project = member.project
    table = TableForm(request.POST, project, "table")
    data_set = DataSetForm(request.POST, project, "data-set")
    for form in filter(SelectionForm.is_valid, [table, data_set]):
        given = {"format": dataset.ARCHIVE, **vars(dataset.Layout()), **form.cleaned_data}
        table_options = {"selection": Selection.among(given), "format": given["format"]}
        with refusals_shown_on(form):
            if form is table and "keep" not in request.POST:
                return for_excel(
                    table_response(actor=request.user, project=project, **table_options)
                )
            layout = dataset.Layout(given["classes"], given["size"])
            snapshots.start_snapshot(
                actor=request.user,
                project=project,
                name=given["name"],
                layout=layout,
                **table_options,
            )
            return redirect(reverse("export", args=[project.slug], fragment="snapshots"))
    page = page_of(request, snapshots.snapshots_of(project), PER_PAGE)
    context = {
        "table": table,
        "data_set": data_set,
        "predictions": PredictionsForm(None, project),
        "embeddings": EmbeddingsForm(None, project),
        "page": page,
        "making": any(each.status == Snapshot.Status.MAKING for each in page),
    }
    return TemplateResponse(request, "frontend/export/export.html", context)


@manager_page
def download(request: Request, member: Membership, snapshot_id: int) -> HttpResponseBase:
    file = snapshot_response(actor=request.user, snapshot=_snapshot(member, snapshot_id))
    # The plain download keeps the bytes whose SHA-256 the page shows.
    return for_excel(file) if "excel" in request.GET else file


@require_POST
@manager_page
def delete(request: Request, member: Membership, snapshot_id: int) -> HttpResponseBase:
    snapshots.delete_snapshot(actor=request.user, snapshot=_snapshot(member, snapshot_id))
    messages.success(request, "The snapshot is deleted.")
    return redirect("export", member.project.slug)


def _snapshot(member: Membership, snapshot_id: int) -> Snapshot:
    return get_object_or_404(snapshots.snapshots_of(member.project), pk=snapshot_id)


urlpatterns = [
    path("export/", exporting, name="export"),
    path("export/snapshots/<int:snapshot_id>/", download, name="download-snapshot"),
    path("export/snapshots/<int:snapshot_id>/delete/", delete, name="delete-snapshot"),
]
