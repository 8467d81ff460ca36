"""The page on which a camera's predictions or embeddings are awaited, and then downloaded."""

from typing import Any

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path

from annotation.export.responses import attachment, for_excel
from annotation.models import Membership
from frontend.pages import Request, manager_page, refusals_shown_on
from frontend.views.export_forms import EmbeddingsForm, PredictionsForm
from learning.exports.computing import computing, stop_computing
from learning.exports.rows import in_words


@manager_page
def of_camera(request: Request, member: Membership, kind: type[EmbeddingsForm]) -> HttpResponseBase:
    form = kind(request.GET or None, member.project)
    context: dict[str, Any] = {"form": form}
    with refusals_shown_on(form):
        if form.is_valid():
            export = form.export(request.user)
            if "stop" in request.POST:
                stop_computing(export.wanted, actor=request.user)
                messages.success(request, "Stopped. What was computed is kept for the next export.")
                return redirect("export", member.project.slug)
            job = computing(export.wanted, actor=request.user)
            if request.method == "POST" and not job:
                return for_excel(
                    attachment(export.file_name, export.content_type, export.download())
                )
            query = request.GET.copy()
            if version := export.wanted.version:  # A round may train a newer one meanwhile.
                query["version"] = str(version.number)
            context |= {"export": export, "job": job, "query": query.urlencode()}
            if not job:
                context["notes"] = [in_words(export.forecast()), *export.notes()]
    return TemplateResponse(request, "frontend/export/of_camera.html", context)


urlpatterns = [
    path("export/predictions/", of_camera, {"kind": PredictionsForm}, name=PredictionsForm.route),
    path("export/embeddings/", of_camera, {"kind": EmbeddingsForm}, name=EmbeddingsForm.route),
]
