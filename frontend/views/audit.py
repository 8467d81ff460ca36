"""The audit trail."""

import django_filters as filters
from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import path

from annotation.blinding import seen_by
from annotation.models import AuditEntry, Membership
from annotation.sight import among, may_read
from frontend.pages import Request, manager_page, page_of
from frontend.templatetags.audit import in_words

COMMAND_LINE = "(command line)"
"""No username has brackets."""


class EntryFilter(filters.FilterSet):
    person = filters.ChoiceFilter(label="Person", empty_label="Anybody", method="_person")
    action = filters.ChoiceFilter(label="Action", empty_label="Anything")

    def __init__(self, data: QueryDict, entries: QuerySet[AuditEntry]) -> None:
        super().__init__(data, entries.order_by("-pk"))
        pairs = list(entries.values_list("actor", "action").distinct())
        people = sorted({actor or COMMAND_LINE for actor, _ in pairs}, key=str.lower)
        actions = sorted({(in_words(action), action) for _, action in pairs})
        self.filters["person"].extra["choices"] = [(name, name) for name in people]
        self.filters["action"].extra["choices"] = [(action, words) for words, action in actions]

    def _person(self, entries: QuerySet[AuditEntry], _: str, name: str) -> QuerySet[AuditEntry]:
        return entries.filter(actor="" if name == COMMAND_LINE else name)


@manager_page
def audit_trail(request: Request, member: Membership) -> HttpResponseBase:
    whose = Q(project=member.project)
    if request.user.is_superuser:
        whose |= Q(project=None)
    chosen = EntryFilter(request.GET, AuditEntry.objects.filter(whose))
    page = page_of(request, chosen.qs if chosen.is_valid() else chosen.qs.none())
    context = {"filter": chosen, "page": page, "rows": _with_photographs(member, list(page))}
    return TemplateResponse(request, "frontend/audit.html", context)


def _with_photographs(
    member: Membership, entries: list[AuditEntry]
) -> list[tuple[AuditEntry, int | None]]:
    """Each entry with its photograph's id, where that keeps the viewer blind."""
    ids = [entry.photograph_id for entry in entries if entry.photograph_id]
    unread = among(may_read(member), ids)
    unseen = among(member.project.photographs.exclude(seen_by(member.user, member.project)), ids)

    def telling(entry: AuditEntry) -> bool:
        # These say that a grade was urgent or doubted, or that it may come back as a check.
        revealing = entry.action in ("urgent.acknowledged", "label.restored", "photograph.gold_set")
        if member.grader:  # These say that the grades differed, while theirs may yet change.
            revealing |= entry.action.startswith(("ruling.", "photograph.referred"))
        return entry.photograph_id in unread or (revealing and entry.photograph_id in unseen)

    return [(entry, None if telling(entry) else entry.photograph_id) for entry in entries]


urlpatterns = [path("audit/", audit_trail, name="audit")]
