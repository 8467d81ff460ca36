"""A trainee's own pages, and the page on which a manager says what trainees must do."""

from django import forms
from django.contrib import messages
from django.http import Http404
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path

from annotation.certification.answers import show_feedback
from annotation.certification.cases import CaseBank
from annotation.certification.course import (
    Course,
    hand_in,
    rules_of,
    set_rules,
    start_practice,
    start_test,
)
from annotation.grading.policies import Stage
from annotation.models import Membership
from frontend.forms import PercentField, reword_labels
from frontend.pages import Request, manager_page, member_page, page_of, refusals_shown_on
from frontend.views.grading.review import PER_PAGE
from frontend.views.grading.workstation import workstation_page

TEMPLATES = "frontend/grading/certification"


class RulesForm(forms.Form):
    practice_cases = forms.IntegerField(
        label="Practice cases before the test", min_value=0, max_value=200
    )
    test_cases = forms.IntegerField(
        label="Cases in the test, of which half are referable", min_value=10, max_value=200
    )
    pass_mark = PercentField(
        label="Pass mark (%)",
        least=50,
        help_text="Each half must reach it, so calling every photograph healthy never passes.",
    )
    every_answer = forms.BooleanField(
        label="Mark every answer, and not only whether the photograph is referable", required=False
    )


@member_page
def course_page(request: Request, member: Membership) -> HttpResponseBase:
    if "hand_in" in request.POST:
        hand_in(member)
        return redirect("certification", member.project.slug)
    if request.method == "POST":
        (start_test if "test" in request.POST else start_practice)(member)
        return redirect("certification-cases", member.project.slug)
    return TemplateResponse(request, f"{TEMPLATES}/course.html", {"course": Course(member)})


@member_page
def cases(request: Request, member: Membership) -> HttpResponseBase:
    course = Course(member)
    if not (member.trainee and course.waiting):
        return redirect("certification", member.project.slug)
    return workstation_page(request, Stage.GRADING, f"{TEMPLATES}/cases.html", course=course)


@member_page
def review(request: Request, member: Membership) -> HttpResponseBase:
    try:
        test = int(request.GET["test"]) if "test" in request.GET else None
    except ValueError:
        raise Http404("There is no such test.") from None
    page = page_of(request, Course(member).reviewable(test), PER_PAGE)
    context = {"page": page, "cases": show_feedback(member, list(page)), "test": test}
    return TemplateResponse(request, f"{TEMPLATES}/review.html", context)


@manager_page
def rules_page(request: Request, member: Membership) -> HttpResponseBase:
    project, rules = member.project, rules_of(member.project)
    form = RulesForm(request.POST or None, initial=vars(rules))
    reword_labels(form, project.protocol)
    if form.is_valid():
        with refusals_shown_on(form):
            changes = {name: form.cleaned_data[name] for name in form.changed_data}
            set_rules(actor=request.user, project=project, **changes)
            messages.success(request, "Saved. A test that is under way keeps its rules.")
            return redirect("certification-rules", project.slug)
    bank = CaseBank(project, rules)
    context = {"form": form, "shortage": bank.shortage(), "spare": len(bank.for_practice())}
    return TemplateResponse(request, f"{TEMPLATES}/rules.html", context)


urlpatterns = [
    path("certification/", course_page, name="certification"),
    path("certification/cases/", cases, name="certification-cases"),
    path("certification/review/", review, name="certification-review"),
    path("people/certification/", rules_page, name="certification-rules"),
]
