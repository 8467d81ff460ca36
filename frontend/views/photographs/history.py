"""One photograph: its picture, its history, and what a manager can do to it."""

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.access import access_to_reopen, access_unhidden, photograph_of
from annotation.api.grading import companions
from annotation.blinding.disclosure import Disclosure, Sight
from annotation.grading.managing import ask_again, refer_to_adjudicator, reopen_photograph, set_gold
from annotation.lesions.placing import crop_of
from annotation.lesions.shapes import drawings_in
from annotation.models import Assignment, Grade, Membership, Photograph
from annotation.photographs.field_masks import shown_marks
from annotation.photographs.history import Event
from annotation.photographs.renditions import picture_response
from frontend.pages import Request, manager_page
from imaging.modality import DESCRIPTIONS
from learning.analysis.history import attributes_shown, show_history


@manager_page
def photograph_page(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    photograph = photograph_of(member, photograph_id)
    sight, events = show_history(member, photograph)
    skips = Assignment.objects.filter(
        request__photograph=photograph, state=Assignment.State.SKIPPED
    )
    marked = [event.row for event in events if event.kind == "grade" and event.row.marks]
    # An eye's grades are in the history of all its fields, but the marks are on the first.
    marked = [grade for grade in marked if grade.reading.request.photograph_id == photograph.pk]
    for number, grade in enumerate(marked, 1):
        grade.mark_number, grade.shown_marks = number, shown_marks(grade)
    open_split = member.project.photographs.filter(Disclosure(member).open_split())
    context = {
        "photograph": photograph,
        "sight": sight,
        "events": events,
        "why_set_aside": DESCRIPTIONS.get(photograph.set_aside_reason),
        "marked": marked,
        "drawing": _chosen_drawing(request, photograph, events),
        "attributes": attributes_shown(photograph, member, sight),
        "open_split": open_split.contains(photograph),
        "other_names": photograph.file_names.exclude(
            name=photograph.name, camera=photograph.camera
        ).select_related("camera"),
        "visit": companions(photograph),
        "skipped": (skips.filter(user=member.user) if sight == Sight.NONE else skips).exists(),
    }
    return TemplateResponse(request, "frontend/photographs/photograph.html", context)


def _chosen_drawing(
    request: Request, photograph: Photograph, events: list[Event]
) -> dict[str, object] | None:
    """The shapes that are put on the picture: those asked for, or else the label's or the last."""
    opinions = (event.row for event in events if event.kind in ("grade", "consensus"))
    rows = {str(n): row for n, row in enumerate((r for r in opinions if drawings_in(r.answers)), 1)}
    if not rows:
        return None
    for number, row in rows.items():
        row.drawing_number = number
    label = next((row for row in rows.values() if row == photograph.consensus), None)
    row = rows.get(request.GET.get("shapes", "")) or label or rows[str(len(rows))]
    its_pass = row.reading.request if isinstance(row, Grade) else row.request
    return {
        "number": row.drawing_number,
        "is_label": row is label,
        "answers": row.answers,
        "protocol": its_pass.version.protocol,
        "crop": crop_of(photograph),
    }


@manager_page
def picture(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    size = request.GET.get("size", "screen")
    return picture_response(photograph_of(member, photograph_id), size, viewer=request.user)


@require_POST
@manager_page
def reveal(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    Disclosure(member).reveal([photograph_of(member, photograph_id).pk])
    return redirect("photograph", member.project.slug, photograph_id)


@require_POST
@manager_page
def reopen(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    reopen_photograph(actor=request.user, photograph=access_to_reopen(member, photograph_id))
    messages.success(request, "Reopened. It will be graded afresh, and its history stays.")
    return redirect("photograph", member.project.slug, photograph_id)


@require_POST
@manager_page
def refer(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    refer_to_adjudicator(actor=request.user, photograph=access_unhidden(member, photograph_id))
    messages.success(request, "It waits for a fresh ruling, and has no label until then.")
    return redirect("photograph", member.project.slug, photograph_id)


@require_POST
@manager_page
def offer_again(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    ask_again(actor=request.user, photograph=photograph_of(member, photograph_id))
    messages.success(request, "Whoever skipped it will be asked again.")
    return redirect("photograph", member.project.slug, photograph_id)


@require_POST
@manager_page
def gold(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    wanted = request.POST.get("gold") == "yes"
    set_gold(actor=request.user, photograph=access_unhidden(member, photograph_id), gold=wanted)
    messages.success(request, "It is now gold." if wanted else "It is no longer gold.")
    return redirect("photograph", member.project.slug, photograph_id)


urlpatterns = [
    path("photographs/<int:photograph_id>/", photograph_page, name="photograph"),
    path("photographs/<int:photograph_id>/picture/", picture, name="photograph-picture"),
    path("photographs/<int:photograph_id>/reveal/", reveal, name="photograph-reveal"),
    path("photographs/<int:photograph_id>/reopen/", reopen, name="photograph-reopen"),
    path("photographs/<int:photograph_id>/refer/", refer, name="photograph-refer"),
    path("photographs/<int:photograph_id>/ask-again/", offer_again, name="photograph-ask-again"),
    path("photographs/<int:photograph_id>/gold/", gold, name="photograph-gold"),
]
