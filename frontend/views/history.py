"""One photograph: its picture, its history, and what a manager can do to it."""

from enum import StrEnum, auto

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.access import access_photograph
from annotation.api.assignments import companions
from annotation.blinding import expose, hidden_from, seen_by
from annotation.errors import Refusal
from annotation.history import Event, events_of, grades_of
from annotation.models import Assignment, Membership, Photograph, ReadingRequest
from annotation.pictures import picture_response
from annotation.queue.managing import ask_again, refer_to_adjudicator, reopen_photograph, set_gold
from annotation.sight import may_adjudicate, with_open_split
from frontend.pages import Request, manager_page
from learning.models import Doubt


class Sight(StrEnum):
    """How much of the history the viewer gets."""

    NONE = auto()
    """They may still grade it."""
    OWN = auto()
    """It is finished, and they have not given up amending it, or grading it if it is reopened."""
    NAMELESS = auto()
    """They may still adjudicate it."""
    ALL = auto()


@manager_page
def photograph_page(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    photograph = _photograph(member, photograph_id)
    row = member.project.photographs.filter(pk=photograph.pk)
    events = _history(photograph)
    if hidden_from(member).contains(photograph):
        sight, events = Sight.NONE, []
    elif may_adjudicate(member).contains(photograph):
        sight, events = Sight.NAMELESS, _as_an_adjudicator_sees(photograph)
    elif (
        member.grader
        and _tells_of_others(events, member)
        and not row.filter(seen_by(member.user, member.project)).exists()
    ):
        sight, events = Sight.OWN, [event for event in events if _is_own_grade(event, member)]
    else:
        sight = Sight.ALL
    if _tells_of_others(events, member):
        expose(user=member.user, project=member.project, photographs=[photograph])

    skips = Assignment.objects.filter(
        request__photograph=photograph, state=Assignment.State.SKIPPED
    )
    marked = [event.row for event in events if event.kind == "grade" and event.row.marks]
    for number, grade in enumerate(marked, 1):
        grade.mark_number = number
    context = {
        "photograph": photograph,
        "sight": sight,
        "events": events,
        "marked": marked,
        "attributes": _attributes(photograph, member, sight),
        "open_split": with_open_split(member).contains(photograph),
        "other_names": photograph.file_names.exclude(
            name=photograph.name, camera=photograph.camera
        ).select_related("camera"),
        "visit": companions(photograph),
        "skipped": (skips.filter(user=member.user) if sight == Sight.NONE else skips).exists(),
    }
    return TemplateResponse(request, "frontend/photograph.html", context)


@manager_page
def picture(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    return picture_response(_photograph(member, photograph_id), request.GET.get("size", "screen"))


@require_POST
@manager_page
def reveal(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    photograph = _photograph(member, photograph_id)
    expose(user=member.user, project=member.project, photographs=[photograph])
    return redirect("photograph", member.project.slug, photograph_id)


@require_POST
@manager_page
def reopen(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    reopen_photograph(actor=request.user, photograph=_unhidden(member, photograph_id))
    messages.success(request, "Reopened. It will be graded afresh, and its history stays.")
    return redirect("photograph", member.project.slug, photograph_id)


@require_POST
@manager_page
def refer(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    refer_to_adjudicator(actor=request.user, photograph=_unhidden(member, photograph_id))
    messages.success(request, "It waits for a fresh ruling, and has no label until then.")
    return redirect("photograph", member.project.slug, photograph_id)


@require_POST
@manager_page
def offer_again(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    ask_again(actor=request.user, photograph=_photograph(member, photograph_id))
    messages.success(request, "Whoever skipped it will be asked again.")
    return redirect("photograph", member.project.slug, photograph_id)


@require_POST
@manager_page
def gold(request: Request, member: Membership, photograph_id: int) -> HttpResponseBase:
    wanted = request.POST.get("gold") == "yes"
    set_gold(actor=request.user, photograph=_unhidden(member, photograph_id), gold=wanted)
    messages.success(request, "It is now gold." if wanted else "It is no longer gold.")
    return redirect("photograph", member.project.slug, photograph_id)


def _photograph(member: Membership, photograph_id: int) -> Photograph:
    return access_photograph(member.user, member.project.slug, photograph_id)


def _unhidden(member: Membership, photograph_id: int) -> Photograph:
    """For a change whose success or refusal would say how far the photograph has come."""
    photograph = _photograph(member, photograph_id)
    if hidden_from(member).contains(photograph):
        raise Refusal("You may still be asked to grade this photograph, so you cannot change it.")
    return photograph


def _history(photograph: Photograph) -> list[Event]:
    picks = photograph.picks.select_related("round__camera", "version").defer("version__trained_on")
    picked = (Event(pick.round.created_at, "pick", pick) for pick in picks)
    doubts = Doubt.objects.filter(request__photograph=photograph).select_related("version")
    doubted = (Event(doubt.created_at, "doubt", doubt) for doubt in doubts)
    return sorted([*events_of(photograph), *picked, *doubted], key=lambda event: event.at)


def _as_an_adjudicator_sees(photograph: Photograph) -> list[Event]:
    """In the order of their answers, which says nothing of who gave them."""
    current = ReadingRequest.objects.current().filter(photograph=photograph)
    grades = grades_of(photograph).standing().filter(reading__request__in=current)
    ordered = sorted(grades, key=lambda grade: str(grade.answers))
    return [Event(grade.created_at, "grade", grade) for grade in ordered]


def _is_own_grade(event: Event, member: Membership) -> bool:
    return event.kind == "grade" and event.row.reading.reader_id == member.user.pk


def _tells_of_others(events: list[Event], member: Membership) -> bool:
    """Whether these hold a score, or somebody else's grade."""
    telling = (event for event in events if event.kind in ("pick", "doubt", "grade"))
    return not all(_is_own_grade(event, member) for event in telling)


def _attributes(photograph: Photograph, member: Membership, sight: Sight) -> dict[str, str]:
    """A sheet's other columns may hold a diagnosis, so readers get those of the protocol alone."""
    named = member.project.protocol.attributes
    return {
        named.get(name, name): value
        for name, value in photograph.attributes.items()
        if name in named or sight == Sight.ALL
    }


urlpatterns = [
    path("photographs/<int:photograph_id>/", photograph_page, name="photograph"),
    path("photographs/<int:photograph_id>/picture/", picture, name="photograph-picture"),
    path("photographs/<int:photograph_id>/reveal/", reveal, name="photograph-reveal"),
    path("photographs/<int:photograph_id>/reopen/", reopen, name="photograph-reopen"),
    path("photographs/<int:photograph_id>/refer/", refer, name="photograph-refer"),
    path("photographs/<int:photograph_id>/ask-again/", offer_again, name="photograph-ask-again"),
    path("photographs/<int:photograph_id>/gold/", gold, name="photograph-gold"),
]
