"""The one way into a session, whether by password, by link or through a provider.

Whoever still owes a code stays anonymous, so no page or API call has to know of second factors.
"""

import time

from django.conf import settings
from django.contrib.auth import login, logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from annotation.accounts.two_factor import has_second_factor
from annotation.models import User

BACKEND = "annotation.accounts.backend.AccountBackend"
WAITING, TWO_FACTORS = "waiting", "two_factors"
PATIENCE_SECONDS = 15 * 60


def sign_in(request: HttpRequest, user: User, onward: str = "") -> HttpResponse:
    """Sign in a person who has shown their first factor, or ask them for their second."""
    onward = onward or reverse("home")
    if not (settings.REQUIRE_TWO_FACTOR or has_second_factor(user)):
        login(request, user, BACKEND)
        return redirect(onward)
    logout(request)
    request.session[WAITING] = {
        "user": user.pk,
        "password": user.get_session_auth_hash(),
        "until": time.time() + PATIENCE_SECONDS,
        "onward": onward,
    }
    return redirect("login-code")


def waiting_person(request: HttpRequest) -> User | None:
    """Who showed a first factor in this browser just now, if it still holds."""
    waiting = request.session.get(WAITING)
    if not waiting or waiting["until"] < time.time():
        return None
    user = User.objects.filter(pk=waiting["user"], is_active=True).first()
    return user if user and user.get_session_auth_hash() == waiting["password"] else None


def admit(request: HttpRequest, user: User) -> str:
    """Sign in a person who has given a right code, and return where they were going."""
    onward = request.session.get(WAITING, {}).get("onward") or reverse("account")
    request.session.flush()
    login(request, user, BACKEND)
    request.session[TWO_FACTORS] = True
    return onward
