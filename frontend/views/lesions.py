"""The page from which shapes and marks are downloaded as a COCO file."""

from typing import Any

from django import forms
from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import path

from annotation.export.selection import RowLevel
from annotation.lesions.coco import Exif
from annotation.lesions.coco_export import LEVELS, coco_response
from annotation.models import Membership, Project
from annotation.protocols.question_types.shapes import drawn
from frontend.pages import Request, manager_page, refusals_shown_on
from frontend.views.export_forms import split_field


class CocoForm(forms.Form):
    camera = forms.ChoiceField(required=False)
    split = split_field()
    level = forms.ChoiceField(label="Shapes of", choices=LEVELS)
    exif = forms.ChoiceField(label="EXIF orientation", choices=Exif.choices)
    pseudonyms = forms.BooleanField(
        label="Replace patient ids, file names, visits and graders with pseudonyms", required=False
    )

    def __init__(self, data: Any, project: Project) -> None:
        level = RowLevel.IMAGE if drawn(project.protocol.questions) else RowLevel.GRADE
        super().__init__(data, initial={"level": level})
        camera = self.fields["camera"]
        assert isinstance(camera, forms.ChoiceField)
        camera.choices = [("", "All"), *project.cameras.values_list("slug", "name")]


@manager_page
def export_coco(request: Request, member: Membership) -> HttpResponseBase:
    form = CocoForm(request.POST or None, member.project)
    with refusals_shown_on(form):
        if form.is_valid():
            given = form.cleaned_data
            return coco_response(actor=request.user, project=member.project, given=given)
    return TemplateResponse(request, "frontend/export/coco.html", {"form": form})


urlpatterns = [path("export/coco/", export_coco, name="export-coco")]
