"""Urgent findings, which wait for a manager to acknowledge them."""

from django.contrib import messages
from django.db.models import Exists, F, OuterRef, QuerySet
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.blinding import expose, hidden_from
from annotation.forecasts import stranded_by_looking
from annotation.models import Grade, Membership, UrgentFinding
from annotation.queue.managing import acknowledge_finding
from annotation.sight import among, expose_consensus, may_adjudicate, one_of
from frontend.pages import Request, manager_page, page_of

PAGE_SIZE = 25


@manager_page
def urgent(request: Request, member: Membership) -> HttpResponseBase:
    findings = _findings(member, hidden=False).select_related(
        "acknowledged_by",
        "grade__reading__reader",
        "request__protocol_version",
        "photograph__patient",
        "photograph__consensus__request__protocol_version",
    )
    # One list, so that paging never separates a manager from the findings that still wait.
    ordered = findings.order_by(F("acknowledged_at").desc(nulls_first=True), "pk")
    changed = Grade.objects.filter(reading=OuterRef("grade__reading"), pk__gt=OuterRef("grade"))
    amended = Exists(changed.exclude(answers=OuterRef("grade__answers")))
    page = page_of(request, ordered.annotate(amended=amended), PAGE_SIZE)
    shown = list(page)
    others = [each for each in shown if each.grade.reading.reader_id != member.user.pk]
    expose(user=member.user, project=member.project, photographs=[f.photograph for f in others])
    ids = [finding.photograph_id for finding in shown]
    expose_consensus(member, ids)
    hidden = _findings(member, hidden=True).filter(acknowledged_at=None)
    at_stake = member.project.photographs.filter(pk__in=hidden.values("photograph"))
    context = {
        "page": page,
        "waiting": [finding for finding in shown if not finding.acknowledged_at],
        "acknowledged": [finding for finding in shown if finding.acknowledged_at],
        "nameless": among(may_adjudicate(member), ids),
        "hidden": hidden.count(),
        "stranding": stranded_by_looking(member, at_stake),
    }
    return TemplateResponse(request, "frontend/urgent.html", context)


@require_POST
@manager_page
def reveal(request: Request, member: Membership) -> HttpResponseBase:
    waiting = _findings(member, hidden=True).filter(acknowledged_at=None)
    photographs = [finding.photograph for finding in waiting.select_related("photograph")]
    expose(user=member.user, project=member.project, photographs=photographs)
    return redirect("urgent", member.project.slug)


@require_POST
@manager_page
def acknowledge(request: Request, member: Membership, finding_id: int) -> HttpResponseBase:
    finding = get_object_or_404(_findings(member, hidden=False), pk=finding_id)
    acknowledge_finding(actor=request.user, finding=finding)
    messages.success(request, "Acknowledged.")
    return redirect("urgent", member.project.slug)


def _findings(member: Membership, *, hidden: bool) -> QuerySet[UrgentFinding]:
    is_hidden = one_of(hidden_from(member), "photograph")
    return member.project.urgent_findings.filter(is_hidden if hidden else ~is_hidden)


urlpatterns = [
    path("urgent/", urgent, name="urgent"),
    path("urgent/reveal/", reveal, name="urgent-reveal"),
    path("urgent/<int:finding_id>/acknowledge/", acknowledge, name="urgent-acknowledge"),
]
