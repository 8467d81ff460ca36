"""Where a model version goes wrong: its mistakes, and its robustness."""

from django import forms
from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from annotation.errors import Refusal
from annotation.models import Membership
from annotation.protocols.schema import REFERABLE, Answers, Protocol
from frontend.pages import Request, manager_page, page_of
from inference.corruptions import CONDITIONS
from jobs.models import UNFINISHED
from learning.analysis import errors, robustness
from learning.analysis.errors import CAUSES, Error, ErrorReview
from learning.models import ModelVersion
from learning.reports.sets import TEST, sets_of
from learning.versions.lookup import find_version

TILES = 12


class RobustnessForm(forms.Form):
    at_most = forms.IntegerField()


@manager_page
def mistakes_page(request: Request, member: Membership, version_id: int) -> HttpResponseBase:
    version = find_version(member.project, version_id)
    found = _review(request, version)
    wanted = found.of(request.GET.get("error", ""))
    # Seeing a mistake costs a grader its photograph, so a grader has to ask.
    withheld = member.grader and "photographs" not in request.GET
    page = page_of(request, [] if withheld else errors.unhidden(member, wanted), TILES)
    shown, protocol = errors.show(member, found, list(page)), member.project.protocol
    photographs = member.project.photographs.in_bulk([each.photograph for each in shown])
    context = {
        "version": version,
        "explainers": [version],
        "target": found.target,
        "sets": [each.heading for each in sets_of(version.camera)],
        "errors": Error.choices,
        "tally": errors.tally(found),
        "withheld": withheld,
        "hidden": len(wanted) - page.paginator.count,
        "page": page,
        "tiles": [
            (m, photographs[m.photograph], _abnormal(m.answers, protocol), CAUSES[m.error])
            for m in shown
        ],
    }
    return TemplateResponse(request, "frontend/learning/analysis/mistakes.html", context)


@require_POST
@manager_page
def code(
    request: Request, member: Membership, version_id: int, photograph_id: int
) -> HttpResponseBase:
    version, cause = find_version(member.project, version_id), request.POST.get("cause", "")
    try:
        found = errors.code_cause(
            member=member, found=_review(request, version), photograph_id=photograph_id, cause=cause
        )
    except Refusal as refusal:  # The page is out of date: a label has changed since it was drawn.
        messages.error(request, str(refusal))
        return HttpResponseClientRefresh()
    context = {"tally": errors.tally(found)}
    return TemplateResponse(request, "frontend/learning/analysis/causes.html", context)


@manager_page
def robustness_page(request: Request, member: Membership, version_id: int) -> HttpResponseBase:
    version = find_version(member.project, version_id)
    if request.method == "POST":
        if not (form := RobustnessForm(request.POST)).is_valid():
            raise Refusal("Give the number of photographs as a whole number.")
        robustness.start_test(actor=request.user, version=version, **form.cleaned_data)
        return redirect("robustness", member.project.slug, version.pk)
    last = version.robustness_tests.select_related("job").first()
    context = {
        "version": version,
        "job": last and last.job,
        "under_way": last and last.job.status in UNFINISHED,
        "result": robustness.summary(version),
        "at_most": last.at_most if last else robustness.PHOTOGRAPHS,
        "fewest": robustness.FEWEST,
        "most": robustness.MOST,
        "passes": len(CONDITIONS) + 1,
    }
    return TemplateResponse(request, "frontend/learning/analysis/robustness.html", context)


@require_POST
@manager_page
def cancel(request: Request, member: Membership, version_id: int) -> HttpResponseBase:
    robustness.cancel_test(actor=request.user, version=find_version(member.project, version_id))
    return redirect("robustness", member.project.slug, version_id)


def _review(request: Request, version: ModelVersion) -> ErrorReview:
    query = request.GET
    return errors.review(version, query.get("set", TEST), query.get("target", REFERABLE))


def _abnormal(answers: Answers, protocol: Protocol) -> Answers:
    return {name: answer for name, answer in answers.items() if answer != protocol.normal.get(name)}


urlpatterns = [
    path("models/<int:version_id>/mistakes/", mistakes_page, name="mistakes"),
    path("models/<int:version_id>/mistakes/<int:photograph_id>/", code, name="code-mistake"),
    path("models/<int:version_id>/robustness/", robustness_page, name="robustness"),
    path("models/<int:version_id>/robustness/cancel/", cancel, name="cancel-robustness"),
]
