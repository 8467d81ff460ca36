"""Reading a project's protocol, and publishing a new version."""

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path

from annotation.errors import Refusal
from annotation.export.responses import attachment
from annotation.models import Membership, Project, ProtocolVersion
from annotation.projects.settings import has_begun_grading, publish_protocol
from annotation.protocols import files
from frontend.pages import Request, manager_page, page_of
from frontend.views.projects.protocol_form import protocol_form

MAX_BYTES = 4 * files.MAX_CHARACTERS
LINE_NUMBERS = "\n".join(map(str, range(1, 3001)))


@manager_page
def protocol(request: Request, member: Membership, number: int | None = None) -> HttpResponseBase:
    version = member.project.protocol_version if number is None else _version(member, number)
    versions = member.project.protocol_versions.order_by("-number")
    context = {"version": version, "protocol": version.protocol, "page": page_of(request, versions)}
    return TemplateResponse(request, "frontend/projects/protocol.html", context)


@manager_page
def download(request: Request, member: Membership, number: int) -> HttpResponseBase:
    name = f"{member.project.slug}-protocol-{number}.yaml"
    return attachment(name, "application/yaml; charset=utf-8", _version(member, number).source)


@manager_page
def edit(request: Request, member: Membership) -> HttpResponseBase:
    project, problem = member.project, ""
    start = None if "blank" in request.GET else project.protocol
    if request.method == "POST":
        try:
            start = files.validate(source := request.POST.get("source", ""))
            return _publish(request, project, source)
        except Refusal as refusal:
            problem = str(refusal)
    return protocol_form(request, start, problem=problem, graded=has_begun_grading(project))


@manager_page
def new_version(request: Request, member: Membership) -> HttpResponseBase:
    project, problem = member.project, ""
    if request.method == "POST":
        source = request.POST.get("source", "")
        try:
            if upload := request.FILES.get("file"):
                source = _text_of(upload)
            return _publish(request, project, source)
        except Refusal as refusal:
            problem = str(refusal)
    else:
        start = request.GET.get("from")
        source = files.built_in_source(start) if start else project.protocol_version.source
    context = {
        "source": source,
        "problem": problem,
        "built_in": list(files.BUILT_IN),
        "line_numbers": LINE_NUMBERS,
    }
    return TemplateResponse(request, "frontend/projects/new_protocol.html", context)


def _publish(request: Request, project: Project, source: str) -> HttpResponseBase:
    current = project.protocol_version
    # Browsers send a form's lines with CRLF, whatever the file had.
    source = source.replace("\r\n", "\n")
    version = publish_protocol(actor=request.user, project=project, source=source)
    news = "Nothing has changed since" if version == current else "Published"
    messages.success(request, f"{news} version {version.number}.")
    return redirect("protocol", project.slug)


def _version(member: Membership, number: int) -> ProtocolVersion:
    return get_object_or_404(member.project.protocol_versions, number=number)


def _text_of(upload: UploadedFile) -> str:
    if (upload.size or 0) > MAX_BYTES:
        raise Refusal(f"A protocol can have at most {files.MAX_CHARACTERS:,} characters.")
    return files.decode(upload.read())


urlpatterns = [
    path("protocol/", protocol, name="protocol"),
    path("protocol/edit/", edit, name="edit-protocol"),
    path("protocol/new/", new_version, name="new-protocol"),
    path("protocol/<int:number>/", protocol, name="protocol-version"),
    path("protocol/<int:number>/download/", download, name="protocol-download"),
]
