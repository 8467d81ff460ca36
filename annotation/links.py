"""Addresses that people copy."""

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from annotation.models import User


def site_address(request: HttpRequest) -> str:
    """Behind a proxy, the request does not know it is HTTPS."""
    public = settings.PUBLIC_URL
    return (public.geturl() if public else request.build_absolute_uri("/")).rstrip("/")


def password_link(request: HttpRequest, person: User, token: str) -> str:
    who = urlsafe_base64_encode(b"%d" % person.pk)
    return site_address(request) + reverse("set-password", args=[who, token])
