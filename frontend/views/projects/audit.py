"""The audit trail."""

import django_filters as filters
from django.db.models import QuerySet
from django.http import QueryDict
from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import path

from annotation.audit_trail import entries_for, with_photographs
from annotation.models import AuditEntry, Membership
from frontend.pages import Request, manager_page, page_of
from frontend.templatetags.audit import in_words

COMMAND_LINE = "(command line)"
"""No username has brackets."""


class EntryFilter(filters.FilterSet):
    person = filters.ChoiceFilter(label="Person", empty_label="Anybody", method="_person")
    action = filters.ChoiceFilter(label="Action", empty_label="Anything but views")

    def __init__(self, data: QueryDict, entries: QuerySet[AuditEntry]) -> None:
        # Views of pictures would bury the rest.
        but_views = entries.exclude(action__endswith=".viewed")
        super().__init__(data, entries if data.get("action") else but_views)
        pairs = list(entries.order_by().values_list("actor", "action").distinct())
        people = sorted({actor or COMMAND_LINE for actor, _ in pairs}, key=str.lower)
        actions = sorted({(in_words(action), action) for _, action in pairs})
        self.filters["person"].extra["choices"] = [(name, name) for name in people]
        self.filters["action"].extra["choices"] = [(action, words) for words, action in actions]

    def _person(self, entries: QuerySet[AuditEntry], _: str, name: str) -> QuerySet[AuditEntry]:
        return entries.filter(actor="" if name == COMMAND_LINE else name)


@manager_page
def audit_trail(request: Request, member: Membership) -> HttpResponseBase:
    chosen = EntryFilter(request.GET, entries_for(member))
    page = page_of(request, chosen.qs if chosen.is_valid() else chosen.qs.none())
    rows = with_photographs(member, list(page))
    kept = member.project.photographs.filter(pk__in=[pk for _, pk in rows if pk])
    context = {"filter": chosen, "page": page, "rows": rows}
    context["kept"] = set(kept.values_list("pk", flat=True))
    return TemplateResponse(request, "frontend/projects/audit.html", context)


urlpatterns = [path("audit/", audit_trail, name="audit")]
