"""What every page shares: who may open it, and how a refusal is shown."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from annotation.access import access_in_any_role, check_in_study
from annotation.errors import Refusal
from annotation.models import Membership, User
from annotation.projects.archiving import refuse_if_archived

P = ParamSpec("P")


class Request(HttpRequest):
    """A request that has passed LoginRequiredMiddleware."""

    user: User


ProjectView = Callable[Concatenate[Request, Membership, P], HttpResponseBase]


def project_page(view: ProjectView[P]) -> Callable[..., HttpResponseBase]:
    """Turn the address's `slug` into the viewer's membership, for the view and its template.

    It admits every role. A refusal that the view lets through takes the person back, with its
    message.
    """

    @never_cache
    @wraps(view)
    def page(request: Request, slug: str, *args: Any, **kwargs: Any) -> HttpResponseBase:
        member = access_in_any_role(request.user, slug)
        try:
            if request.method == "POST" and request.resolver_match:
                archived = bool(member.project.archived_at)
                refuse_if_archived(request.resolver_match.url_name, archived)
            response = view(request, member, *args, **kwargs)
        except Refusal as refusal:
            messages.error(request, str(refusal))
            return go_back(request, member)
        if isinstance(response, TemplateResponse):
            known = {"member": member, "project": member.project}
            response.context_data = known | (response.context_data or {})
        return response

    return page


def member_page(view: ProjectView[P]) -> Callable[..., HttpResponseBase]:
    """A page of the study. The project's own address leads a clinic's staff on to their page."""

    @wraps(view)
    def page(
        request: Request, member: Membership, /, *args: Any, **kwargs: Any
    ) -> HttpResponseBase:
        is_overview = request.resolver_match and request.resolver_match.url_name == "project"
        if is_overview and not member.in_study:
            return redirect(front_page(member))
        check_in_study(member)
        return view(request, member, *args, **kwargs)

    return project_page(page)


def manager_page(view: ProjectView[P]) -> Callable[..., HttpResponseBase]:
    @wraps(view)
    def page(
        request: Request, member: Membership, /, *args: Any, **kwargs: Any
    ) -> HttpResponseBase:
        if not member.manager:
            raise PermissionDenied("Only the project's managers can open this page.")
        return view(request, member, *args, **kwargs)

    return member_page(page)


def front_page(member: Membership) -> str:
    """The address at which this person's work in the project begins."""
    route = "project" if member.in_study else "sign-offs" if member.clinician else "screenings"
    return reverse(route, args=[member.project.slug])


def go_back(request: HttpRequest, member: Membership) -> HttpResponseBase:
    """Redirect to the page whose button was pressed, or else to the project."""
    # A preview answers only POST, so its form says where the person came from.
    referer = request.POST.get("back") or request.headers.get("Referer", "")
    if request.method == "POST" and url_has_allowed_host_and_scheme(referer, request.get_host()):
        return redirect(referer)
    return redirect("project", member.project.slug)


def page_of(
    request: HttpRequest, rows: QuerySet[Any, Any] | list[Any], size: int = 50
) -> Page[Any]:
    """The page that the address asks for, as frontend/parts/pagination.html wants it."""
    return Paginator(rows, size).get_page(request.GET.get("page"))


@contextmanager
def refusals_shown_on(form: BaseForm, field: str | None = None) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        form.add_error(field, str(refusal))
