"""The import page. Its script does the work, through the API."""

from django.http import Http404
from django.template.response import TemplateResponse
from django.urls import path

from annotation.importing.background import KINDS, PREDICTIONS
from annotation.importing.report import Outcome
from annotation.importing.sheets.columns import meanings
from annotation.models import Import, Membership
from frontend.pages import Request, manager_page
from imaging.decoding.formats import FORMAT_NAMES
from imaging.details import tables
from imaging.details.columns import ATTRIBUTE, IGNORE
from learning.outside import sheets as predictions

NAMING = {"file": "File name", "patient": "Patient id", "visit": "Visit", "eye": "Eye"}
DESCRIBING = {
    "field": "Field",
    "split": "Split",
    "cohort": "Cohort",
    ATTRIBUTE: "Keep as an attribute",
}
GRADING = {"grader": "Earlier grader", "covers": "Questions asked"}


@manager_page
def importing(request: Request, member: Membership) -> TemplateResponse:
    kind = request.GET.get("kind", Import.Kind.PHOTOGRAPHS)
    if kind not in KINDS:
        raise Http404
    questions = dict(meanings(member.project.protocol))
    answering = {"grades": GRADING | questions, "examinations": questions}
    answering[PREDICTIONS] = predictions.meanings(member.project.protocol)
    offered = answering.get(kind, DESCRIBING)
    context = {
        "kind": kind,
        "kinds": KINDS.items(),
        "cameras": member.project.cameras.all(),
        "cohorts": member.project.cohorts.all(),
        "of_answers": kind in answering,
        "too_early": kind != Import.Kind.PHOTOGRAPHS and not member.project.photographs.exists(),
        "meanings": {IGNORE: "Not read", **NAMING, "camera": "Camera", **offered},
        "class_pattern": f"{{{next(iter(member.project.protocol.referable.yes_if))}}}/*",
        "outcomes": Outcome.choices,
        "picture_formats": FORMAT_NAMES,
        "sheet_suffixes": ",".join(tables.SUFFIXES),
    }
    return TemplateResponse(request, "frontend/importing/import.html", context)


urlpatterns = [path("import/", importing, name="import")]
