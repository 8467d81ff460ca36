"""A project's settings."""

from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path

from annotation.models import Membership
from annotation.projects.settings import last_resolving
from annotation.projects.staffing import shortages
from frontend.pages import Request, manager_page, refusals_shown_on
from frontend.views.projects.plan_form import BackbonesForm, PlanForm
from frontend.views.projects.settings_forms import (
    ChecksForm,
    NameForm,
    PolicyForm,
    SplitForm,
    SupplyForm,
)
from frontend.views.projects.starter_form import StarterForm

SECTIONS = {
    "name": NameForm,
    "policy": PolicyForm,
    "supply": SupplyForm,
    "rounds": PlanForm,
    "starter": StarterForm,
    "backbones": BackbonesForm,
    "checks": ChecksForm,
    "split": SplitForm,
}


@manager_page
def settings(request: Request, member: Membership) -> HttpResponseBase:
    project, sent = member.project, request.POST.get("section", "")
    forms = {
        section: shape(project, request.POST if section == sent else None)
        for section, shape in SECTIONS.items()
        if shape is not BackbonesForm or request.user.is_superuser
    }
    costs: list[str] = []
    if form := forms.get(sent):
        form.files = request.FILES
    if form and form.is_valid():
        with refusals_shown_on(form):
            if request.POST.get("confirmed") != form.consent:
                costs = form.costs()
            if not costs:
                form.save(request.user)
                saved = f"Saved. {form.effect}" if form.has_changed() else "Nothing was changed."
                messages.success(request, saved)
                return redirect("settings", project.slug)
    context = {
        "forms": forms,
        "costs": costs,
        "shortages": list(shortages(project)),
        "job": last_resolving(member.project),
    }
    return TemplateResponse(request, "frontend/projects/settings.html", context)


@manager_page
def resolving(request: Request, member: Membership) -> HttpResponseBase:
    """The notice alone, which polls for itself while grades are resolved anew."""
    return TemplateResponse(
        request, "frontend/projects/resolving.html", {"job": last_resolving(member.project)}
    )


urlpatterns = [
    path("settings/", settings, name="settings"),
    path("settings/resolving/", resolving, name="resolving"),
]
