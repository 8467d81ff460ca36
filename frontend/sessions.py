"""How a session is read, and when it ends."""

import time
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import BACKEND_SESSION_KEY, logout
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh

from annotation.compiled import compiled_once
from frontend.signing_in import BACKEND, TWO_FACTORS

ACTIVE_AT = "active_at"
NOTES_PER_LIMIT = 30
"""Activity is written down this seldom, so that most requests write nothing."""


class SessionStore(db.SessionStore):
    """Django's store. No session is cached, so one that is ended anywhere ends everywhere."""

    def load(self) -> dict[str, Any]:
        found = _unexpired(self.session_key, timezone.now())
        session = self.decode(found[0].session_data) if found else super().load()
        if BACKEND_SESSION_KEY in session:  # One from before an upgrade names Django's own.
            session[BACKEND_SESSION_KEY] = BACKEND
        return session


@compiled_once
def _unexpired(key: str | None, now: datetime) -> QuerySet[Session]:
    return Session.objects.filter(session_key=key, expire_date__gt=now)


def start_clocks(request: HttpRequest, **signal: Any) -> None:
    # As a date, which later changes to the session do not put off.
    request.session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))
    request.session[ACTIVE_AT] = time.time()


def is_signed_in(request: HttpRequest) -> bool:
    """Whether the session is live, for middleware that runs before `SessionLimits`."""
    return request.user.is_authenticated and _idle_for(request) <= settings.IDLE_LIMIT


class SessionLimits(MiddlewareMixin):
    """Signs out whoever is idle, or came in before a second factor was required."""

    def process_view(self, request: HttpRequest, *view: Any) -> None:
        if not request.user.is_authenticated:
            return
        idle = _idle_for(request)
        if idle > settings.IDLE_LIMIT:
            logout(request)
            messages.info(request, "You were signed out, because you had been away for a while.")
        elif settings.REQUIRE_TWO_FACTOR and not request.session.get(TWO_FACTORS):
            logout(request)
        elif idle > settings.IDLE_LIMIT / NOTES_PER_LIMIT and not _may_be_polling(request):
            request.session[ACTIVE_AT] = time.time()

    def process_response(self, request: HttpRequest, reply: HttpResponseBase) -> HttpResponseBase:
        # htmx would follow the redirect, and put the sign-in page inside the old one.
        refresh = by_htmx(request) and reply.get("Location", "").startswith(reverse("login"))
        return HttpResponseClientRefresh() if refresh else reply


def _idle_for(request: HttpRequest) -> timedelta:
    return timedelta(seconds=time.time() - request.session.get(ACTIVE_AT, 0))


def _may_be_polling(request: HttpRequest) -> bool:
    """Pages ask these by themselves, so they do not show that anybody is there."""
    assert request.resolver_match
    if request.method == "GET":
        return by_htmx(request) or request.resolver_match.namespace == "api"
    return request.resolver_match.view_name == "api:next"


def by_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers
