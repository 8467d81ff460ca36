"""The gallery, and what a manager can do to many photographs at once."""

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.blinding.disclosure import Disclosure
from annotation.errors import Refusal
from annotation.grading.managing import ask_again, queue_photographs, set_gold
from annotation.models import Assignment, Membership, Photograph
from annotation.models.photographs import PhotographQuerySet
from annotation.photographs.gallery import PhotographFilter
from annotation.photographs.patients import people_with_id
from annotation.photographs.set_aside import pictures_set_aside
from annotation.projects.staffing import stranded
from frontend.pages import Request, go_back, manager_page, page_of
from learning.analysis.gallery_scores import StoredScores

PAGE_SIZE = 40
COMMON = ["patient", "camera", "state", "target", "sort"]
"""The controls that always show."""
FOLDED = [
    *("date_from", "date_to", "score_from", "score_to", "attribute", "value", "answer"),
    *("resolution", "eye", "field", "search", "split", "cohort", "set_aside"),
]
TICKS = ["gold", "skipped", "copies", "stranded"]


@manager_page
def gallery(request: Request, member: Membership) -> HttpResponseBase:
    chosen = PhotographFilter(request.GET, member=member)
    page = page_of(request, chosen.qs.values_list("pk", flat=True), PAGE_SIZE)
    labels = chosen.tells_labels or "labels" in request.GET or not member.grader
    stuck = stranded(member.project) if "stranded" in chosen.used else Photograph.objects.none()
    form = chosen.form
    context = {
        "filter": chosen,
        "common": [form[name] for name in COMMON],
        "folded": [form[name] for name in FOLDED if name in form.fields],
        "ticks": [form[name] for name in TICKS],
        "folded_in_use": len({*chosen.used, *form.errors} & {*FOLDED, *TICKS}),
        "patients": people_with_id(member.project, form.cleaned_data.get("patient", "")),
        "page": page,
        "tiles": chosen.show(list(page), labels=labels),
        "labels": labels,
        "set_aside": pictures_set_aside(member.project).count(),
        "stranded": stuck.count(),
        "skipped": stuck.filter(requests__assignments__state=Assignment.State.SKIPPED).exists(),
    }
    return TemplateResponse(request, "frontend/photographs/gallery.html", context)


@require_POST
@manager_page
def queue_these(request: Request, member: Membership) -> HttpResponseBase:
    ids = chosen_ids(request, member)
    count = queue_photographs(actor=request.user, project=member.project, ids=ids)
    if member.grader:  # The count would tell a grader which of them others had begun.
        news = "Those that were not yet queued or read are now at the front of the queue."
    else:
        news = f"Queued {count:,} photograph{pluralize(count)}."
        if count < len(ids):
            news += f" The other {len(ids) - count:,}: already queued, read, or set aside."
    messages.success(request, news)
    return go_back(request, member)


@require_POST
@manager_page
def score_all(request: Request, member: Membership) -> HttpResponseBase:
    StoredScores(member.project).bring_up_to_date(actor=request.user)
    return go_back(request, member)


@require_POST
@manager_page
def mark_gold(request: Request, member: Membership) -> HttpResponseBase:
    ticked = _ticked(request, member)
    final = ticked.labelled().exclude(Disclosure(member).hidden())
    for photograph in final:
        set_gold(actor=request.user, photograph=photograph, gold=True)
    news = f"Marked {len(final)} photograph{pluralize(len(final))} as gold."
    if len(final) < len(ticked):
        news += " Only a photograph with a final consensus can be gold."
    messages.success(request, news)
    return go_back(request, member)


@require_POST
@manager_page
def offer_stranded(request: Request, member: Membership) -> HttpResponseBase:
    """Needs no list, so it also serves a manager from whom these photographs are hidden."""
    for photograph in stranded(member.project):
        ask_again(actor=request.user, photograph=photograph)
    messages.success(request, "Those who skipped them will be asked again.")
    return go_back(request, member)


def chosen_ids(request: Request, member: Membership) -> list[int]:
    """The ticked ones or, for a button named "all", all that match the address's filters."""
    if "all" in request.POST:
        chosen = PhotographFilter(request.GET, member=member).qs
    else:
        chosen = _ticked(request, member)
    return list(chosen.values_list("pk", flat=True))


def _ticked(request: Request, member: Membership) -> PhotographQuerySet:
    ids = [each for each in request.POST.getlist("ticked") if each.isdecimal() and len(each) < 18]
    if not ids:
        raise Refusal("Tick some photographs first.")
    return member.project.photographs.filter(pk__in=ids)


urlpatterns = [
    path("photographs/", gallery, name="gallery"),
    path("photographs/queue/", queue_these, name="queue-these"),
    path("photographs/score/", score_all, name="score-all"),
    path("photographs/gold/", mark_gold, name="gold-these"),
    path("photographs/ask-again/", offer_stranded, name="offer-stranded"),
]
