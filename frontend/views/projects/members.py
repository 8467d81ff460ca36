"""A project's people and their roles."""

from django import forms
from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Lower
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.views.decorators.http import require_POST

from annotation.accounts.members import invite, outsider_named, set_active, set_roles
from annotation.accounts.password_links import in_care_of
from annotation.certification.cases import CaseBank
from annotation.certification.course import rules_of
from annotation.grading.rereading import work_of
from annotation.models import CertificationTest, Membership, Role, User
from annotation.models.people import READERS
from annotation.projects.staffing import shortages
from frontend.pages import Request, manager_page, page_of, refusals_shown_on
from frontend.views.accounts.password_links import link_page

DUTIES = {
    Role.GRADER: "Grader: reads photographs, blind",
    Role.ADJUDICATOR: "Adjudicator: decides when graders differ",
    Role.MANAGER: "Manager: imports, trains models, exports, and manages people",
    Role.OPERATOR: "Operator: sends photographs for screening, and sees only their results",
    Role.CLINICIAN: "Clinician: sees all screening results, and signs them off or overrules them",
}


class NewcomerForm(forms.Form):
    name = forms.CharField(label="Username", max_length=150)
    roles = forms.TypedMultipleChoiceField(
        choices=list(DUTIES.items()),
        coerce=Role,
        initial=[Role.GRADER],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one role."},
    )
    trainee = forms.BooleanField(
        label="Trainee: practises, and gets no live work until they pass a test", required=False
    )

    def clean_trainee(self) -> bool | None:
        """The tick says nothing of somebody who will neither grade nor adjudicate."""
        reads = any(role in READERS for role in self.cleaned_data.get("roles", ()))
        return bool(self.cleaned_data["trainee"]) if reads else None


@manager_page
def people(request: Request, member: Membership) -> HttpResponseBase:
    project = member.project
    can_test = not CaseBank(project, rules_of(project)).shortage()
    form = NewcomerForm(request.POST or None, initial={"trainee": can_test})
    if form.is_valid():
        name, given = form.cleaned_data.pop("name"), form.cleaned_data
        with refusals_shown_on(form, "name"):
            if "existing" not in request.POST:
                person = invite(actor=request.user, project=project, name=name, **given)
                return link_page(request, person, project)
            person = outsider_named(project, name)
            set_roles(actor=request.user, project=project, user=person, **given)
            messages.success(request, f"{person} is now in the project.")
            return redirect("people", project.slug)
    members = project.memberships.current().select_related("user")
    passed = project.certification_tests.filter(state=CertificationTest.State.PASSED)
    members = members.annotate(
        passed_at=Subquery(passed.filter(user=OuterRef("user")).values("ended_at")[:1])
    )
    former = project.memberships.exclude(pk__in=project.memberships.current())
    context = {
        "form": form,
        "can_test": can_test,
        "former": former.select_related("user").order_by(Lower("user__username")),
        "page": page_of(request, members.order_by("-user__is_active", Lower("user__username"))),
        "roles": list(Role),
        "in_care": set(in_care_of(request.user).filter(memberships__project=project)),
        "shortages": list(shortages(project)),
    }
    return TemplateResponse(request, "frontend/projects/members.html", context)


@require_POST
@manager_page
def change_roles(request: Request, member: Membership, user_id: int) -> HttpResponseBase:
    person = _colleague(member, user_id)
    ticked = [] if "remove" in request.POST else request.POST.getlist("roles")
    roles = [role for role in Role if role in ticked]
    set_roles(actor=request.user, project=member.project, user=person, roles=roles)
    if roles:
        messages.success(request, f"{person} is now {' and '.join(roles)}.")
    else:
        messages.success(request, f"{person} has left the project. Their grades stay.")
        if work_of(member.project, person).exists():
            return redirect("read-again", member.project.slug, person.pk)
    return redirect("people", member.project.slug)


@require_POST
@manager_page
def password_link(request: Request, member: Membership, user_id: int) -> HttpResponseBase:
    return link_page(request, _colleague(member, user_id), member.project)


@require_POST
@manager_page
def deactivate(request: Request, member: Membership, user_id: int) -> HttpResponseBase:
    person = _colleague(member, user_id)
    set_active(actor=request.user, user=person, active=False, project=member.project)
    messages.success(request, f"{person} can no longer sign in. An admin can undo this.")
    return redirect("people", member.project.slug)


def _colleague(member: Membership, user_id: int) -> User:
    return get_object_or_404(member.project.memberships.current(), user=user_id).user


urlpatterns = [
    path("people/", people, name="people"),
    path("people/<int:user_id>/roles/", change_roles, name="member-roles"),
    path("people/<int:user_id>/link/", password_link, name="member-link"),
    path("people/<int:user_id>/deactivate/", deactivate, name="member-deactivate"),
]
