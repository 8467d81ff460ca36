"""The manual, inside the product."""

from django.http import FileResponse, Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_safe

from frontend.manual import manual_contents, manual_files, manual_page


@require_safe
def contents(request: HttpRequest) -> HttpResponseBase:
    context = {"contents": manual_contents()}
    return TemplateResponse(request, "frontend/manual/contents.html", context)


@require_safe
def page(request: HttpRequest, manual_file: str) -> HttpResponseBase:
    if not (file := manual_files().get(manual_file)):
        raise Http404("The manual has no such page.")
    if file.suffix == ".md":
        return TemplateResponse(request, "frontend/manual/page.html", {"page": manual_page(file)})
    return FileResponse(
        file.open("rb"), content_type="text/plain" if file.suffix == ".conf" else None
    )


urlpatterns = [
    path("manual/", contents, name="manual"),
    path("manual/<path:manual_file>", page, name="manual-page"),
]
