"""The reply to a request that raised. It needs no database."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from jobs.outages import outage_behind

ADVICE = "What was already stored is safe. Try again shortly, and tell whoever runs the server."


def server_error(request: HttpRequest) -> HttpResponse:
    outage = outage_behind(sys.exception())
    detail = f"{outage or 'The server could not finish this request.'} {ADVICE}"
    status = 503 if outage else 500
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": detail}, status=status)
    page = render_to_string("503.html" if outage else "500.html", {"detail": detail})
    return HttpResponse(page, status=status)
