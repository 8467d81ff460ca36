"""The form that builds a protocol, and its preview of the grading panel."""

from csp.decorators import csp_replace
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.response import TemplateResponse
from django.views.decorators.clickjacking import xframe_options_sameorigin

from annotation.grading.policies import Stage
from annotation.models import Project
from annotation.protocols.drafts import as_draft
from annotation.protocols.schema import Protocol
from annotation.protocols.validation import RESERVED_NAMES
from frontend.pages import Request


def protocol_form(request: Request, start: Protocol | None, **context: object) -> TemplateResponse:
    """Its script sends the protocol's text as `source`. Without a `start`, the form is empty."""
    context["start"] = {"draft": start and as_draft(start), "reserved": sorted(RESERVED_NAMES)}
    return TemplateResponse(request, "frontend/projects/protocol_form.html", context)


@xframe_options_sameorigin
@csp_replace({"frame-ancestors": ["'self'"]})
def preview(request: HttpRequest) -> HttpResponse:
    """The grading page with no study behind it, which is why the form may put it in a frame."""
    context = {"project": Project(slug="preview", name="Preview"), "stage": Stage.GRADING}
    return render(request, "frontend/projects/protocol_preview.html", context)
