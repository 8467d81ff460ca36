"""Putting mistakes right. Each page shows what it will touch, and acts once that is confirmed."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from annotation.errors import Refusal
from annotation.importing.history import import_history, with_summaries
from annotation.importing.report import counted
from annotation.models import Import, ImportRecord, Membership
from annotation.photographs.gallery import PhotographFilter
from annotation.photographs.set_aside import bring_back
from annotation.projects.cameras import rename_camera
from frontend.pages import Request, manager_page, page_of
from frontend.views.photographs.gallery import chosen_ids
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
from learning.corrections.removals import outcome_of, start_removal
from learning.corrections.renaming import preview_renaming
from learning.corrections.setting_aside import (
    preview_bringing_back,
    preview_setting_aside,
    set_photographs_aside,
)

TEMPLATES = "frontend/corrections"
SAMPLES = 6


def once_confirmed(
    request: Request,
    member: Membership,
    preview: Preview,
    act: Callable[[Preview], str],
    *,
    back: str,
    then: str = "",
    word: str = "",
    samples: bool = True,
) -> HttpResponseBase:
    """Show the preview or, if the form confirms it, `act` on it and pass on what that says.

    With a `word`, the manager must also type it.
    """
    if confirmation := request.POST.get("confirmation"):
        try:
            if request.POST.get("word", "").strip() != word:
                raise Refusal(f"Nothing was done. Type {word} to go ahead.")
            messages.success(request, act(preview.confirmed_by(confirmation)))
            return redirect(then or back)
        except Refusal as refusal:
            messages.error(request, str(refusal))
    context = {
        "preview": preview,
        "sentences": preview.sentences(member),
        "carried": carried(request, "ticked", "all", "to", "name"),
        "back": back,
        "word": word,
    }
    if samples:
        chosen = PhotographFilter(request.GET, member=member)
        context["samples"] = chosen.show(preview.ids[:SAMPLES])
    return TemplateResponse(request, f"{TEMPLATES}/confirm.html", context)


def carried(request: Request, *names: str) -> list[tuple[str, str]]:
    """These fields of the form, for the next step's form to send again."""
    return [(name, value) for name in names for value in request.POST.getlist(name)]


def came_from(request: Request, member: Membership) -> str:
    """The gallery, or the photograph's page, whose button was pressed."""
    address = request.POST.get("back") or request.headers.get("Referer", "")
    if url_has_allowed_host_and_scheme(address, request.get_host()) and "/photographs/" in address:
        return address
    return _page("gallery", member)


def reveal_matches(request: Request, member: Membership, preview: Preview) -> None:
    """What becomes of these photographs will tell what a filter on their labels matched."""
    if (chosen := PhotographFilter(request.GET, member=member)).tells_labels:
        chosen.disclosure.reveal(preview.ids)


@require_POST
@manager_page
def set_these_aside(request: Request, member: Membership) -> HttpResponseBase:
    preview = preview_setting_aside(project=member.project, ids=chosen_ids(request, member))
    if not preview.ids:
        raise Refusal("They are set aside already.")

    def act(preview: Preview) -> str:
        reveal_matches(request, member, preview)
        count = set_photographs_aside(actor=request.user, project=member.project, ids=preview.ids)
        return f"Set aside {counted(count, 'picture')}. No grade is lost."

    return once_confirmed(request, member, preview, act, back=came_from(request, member))


@require_POST
@manager_page
def bring_these_back(request: Request, member: Membership) -> HttpResponseBase:
    preview = preview_bringing_back(project=member.project, ids=chosen_ids(request, member))
    if not preview.ids:
        raise Refusal("None of them can be brought back: they are not set aside, or are cut short.")

    def act(preview: Preview) -> str:
        count = bring_back(actor=request.user, project=member.project, ids=preview.ids)
        return f"Brought back {counted(count, 'picture')}."

    return once_confirmed(request, member, preview, act, back=came_from(request, member))


@require_POST
@manager_page
def remove_these(request: Request, member: Membership) -> HttpResponseBase:
    preview = preview_removal(project=member.project, ids=chosen_ids(request, member))
    if not preview.ids:
        raise Refusal("There is no photograph to remove.")
    back, gallery = came_from(request, member), _page("gallery", member)
    then = back if urlsplit(back).path == gallery else gallery
    return once_confirmed(request, member, preview, partial(_remove, request), back=back, then=then)


@manager_page
def history(request: Request, member: Membership) -> HttpResponseBase:
    page = page_of(request, import_history(member.project), 20)
    context = {"page": page, "rows": with_summaries(page)}
    return TemplateResponse(request, f"{TEMPLATES}/import_history.html", context)


@require_POST
@manager_page
def undo(request: Request, member: Membership, record_id: int) -> HttpResponseBase:
    record = get_object_or_404(member.project.import_records, pk=record_id)
    act, back = partial(_remove, request, record=record), _page("import-history", member)
    try:
        preview = preview_undoing(record=record)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect(back)
    # To show whom a sheet of grades was about would tell which photographs have been graded.
    samples = record.kind == Import.Kind.PHOTOGRAPHS
    return once_confirmed(request, member, preview, act, back=back, samples=samples)


@require_POST
@manager_page
def rename(request: Request, member: Membership, camera_id: int) -> HttpResponseBase:
    camera = get_object_or_404(member.project.cameras, pk=camera_id)
    name = request.POST.get("name", "")

    def act(_: Preview) -> str:
        rename_camera(actor=request.user, camera=camera, name=name)
        return "Renamed. Imports, commands and scripts must now use the new name."

    preview = preview_renaming(camera=camera, name=name)
    return once_confirmed(
        request, member, preview, act, back=_page("cameras", member), samples=False
    )


@require_POST
@manager_page
def archive(request: Request, member: Membership) -> HttpResponseBase:
    def act(_: Preview) -> str:
        archive_project(actor=request.user, project=member.project)
        return "Archived."

    preview = preview_archiving(project=member.project)
    return once_confirmed(request, member, preview, act, back=_page("settings", member))


@require_POST
@manager_page
def restore(request: Request, member: Membership) -> HttpResponseBase:
    restore_project(actor=request.user, project=member.project)
    messages.success(request, "Restored. Grading can go on.")
    return redirect("project", member.project.slug)


@require_POST
@manager_page
def delete(request: Request, member: Membership) -> HttpResponseBase:
    project, back = member.project, _page("settings", member)

    def act(preview: Preview) -> str:
        delete_project(actor=request.user, preview=preview)
        return f"Deleted {project}. Its files are being cleared in the background."

    preview, home = preview_deletion(project=project), reverse("home")
    return once_confirmed(
        request, member, preview, act, back=back, then=home, word=project.slug, samples=False
    )


def _remove(request: Request, preview: Preview, record: ImportRecord | None = None) -> str:
    return outcome_of(start_removal(actor=request.user, preview=preview, record=record))


def _page(name: str, member: Membership) -> str:
    return reverse(name, args=[member.project.slug])


urlpatterns = [
    path("photographs/set-aside/", set_these_aside, name="set-aside"),
    path("photographs/bring-back/", bring_these_back, name="bring-back"),
    path("photographs/remove/", remove_these, name="remove-these"),
    path("import/history/", history, name="import-history"),
    path("import/history/<int:record_id>/undo/", undo, name="undo-import"),
    path("cameras/<int:camera_id>/rename/", rename, name="rename-camera"),
    path("settings/archive/", archive, name="archive-project"),
    path("settings/restore/", restore, name="restore-project"),
    path("settings/delete/", delete, name="delete-project"),
]
