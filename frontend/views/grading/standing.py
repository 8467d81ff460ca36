"""One grader as a manager sees them: their tests, their accuracy over time, and what to do."""

from django import forms
from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.accounts.members import set_roles
from annotation.certification.course import Course
from annotation.models import Membership
from annotation.quality.report import ProjectQuality
from annotation.quality.standing import LENGTHS, standing_of
from frontend.charts.standing import standing_charts
from frontend.pages import Request, manager_page
from frontend.views.grading.quality import chosen_target
from learning.corrections.rereading import Rereading


class SinceForm(forms.Form):
    since = forms.DateField(
        label="Only their work from this day on",
        required=False,
        widget=forms.DateInput({"type": "date"}),
    )


@manager_page
def standing_page(request: Request, member: Membership, user_id: int) -> HttpResponseBase:
    grader, panel = _past_or_present(member, user_id), ProjectQuality(member)
    length = next((each for each in LENGTHS if each == request.GET.get("period")), None)
    target = chosen_target(request, panel)
    standing = standing_of(grader, panel, target, length)
    context = {
        "grader": grader,
        "course": Course(grader),
        "panel": panel,
        "target": target,
        "standing": standing,
        "lengths": LENGTHS,
        "charts": standing_charts(standing),
    }
    return TemplateResponse(request, "frontend/grading/standing.html", context)


@require_POST
@manager_page
def change_trainee(request: Request, member: Membership, user_id: int) -> HttpResponseBase:
    grader = get_object_or_404(member.project.memberships.current(), user=user_id)
    person, trainee = grader.user, "waive" not in request.POST
    set_roles(
        actor=request.user, project=member.project, user=person, roles=grader.roles, trainee=trainee
    )
    outcome = "gets no live work until they pass the test" if trainee else "may work without a test"
    messages.success(request, f"{person} {outcome}.")
    return redirect("member-standing", member.project.slug, user_id)


@manager_page
def read_again(request: Request, member: Membership, user_id: int) -> HttpResponseBase:
    """What is confirmed is the person and the day, so a grade that came since is covered too."""
    grader, form = _past_or_present(member, user_id), SinceForm(request.GET)
    context: dict[str, object] = {"grader": grader, "form": form}
    if form.is_valid():
        rereading = Rereading(member.project, grader.user, **form.cleaned_data)
        if "confirmed" in request.POST:
            rereading.carry_out(actor=request.user)
            messages.success(request, f"{grader.user}’s work counts no more, and is read again.")
            return redirect("people", member.project.slug)
        preview = rereading.preview()
        context |= {"preview": preview, "sentences": preview.sentences(member)}
    return TemplateResponse(request, "frontend/grading/read_again.html", context)


def _past_or_present(member: Membership, user_id: int) -> Membership:
    return get_object_or_404(member.project.memberships, user=user_id)


urlpatterns = [
    path("people/<int:user_id>/standing/", standing_page, name="member-standing"),
    path("people/<int:user_id>/trainee/", change_trainee, name="member-trainee"),
    path("people/<int:user_id>/read-again/", read_again, name="read-again"),
]
