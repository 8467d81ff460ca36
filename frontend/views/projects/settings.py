"""A project's settings: one page, whose one button saves every subject or none."""

from typing import Any

from django.contrib import messages
from django.core.signing import BadSignature, Signer
from django.db import transaction
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path

from annotation.models import Membership, Project
from annotation.projects.impact import costs_of_settings
from annotation.projects.settings import last_resolving
from annotation.projects.staffing import shortages
from frontend.pages import Request, manager_page, refusals_shown_on
from frontend.views.projects.plan_form import BackbonesForm, PlanForm
from frontend.views.projects.settings_forms import (
    ChecksForm,
    NameForm,
    PolicyForm,
    SettingsForm,
    SplitForm,
    SupplyForm,
)
from frontend.views.projects.starter_form import StarterForm

SECTIONS: dict[str, type[SettingsForm]] = {
    "name": NameForm,
    "policy": PolicyForm,
    "supply": SupplyForm,
    "checks": ChecksForm,
    "split": SplitForm,
    "rounds": PlanForm,
    "backbones": BackbonesForm,
    "starter": StarterForm,
}
"""In the order of saving. A starter has to fit the networks that are chosen before it."""


class Settings:
    """The sections' forms, as one.

    The page sends back the values that it first showed. Only what differs from those is saved, so
    a page that was left open does not undo a colleague's changes.
    """

    def __init__(self, request: Request, project: Project) -> None:
        self.request, self.signer = request, Signer(salt=f"{__name__} {project.pk}")
        sent, shown = request.POST.getlist("section"), self._first_shown()
        self.forms = {
            section: shape(project, request.POST if section in sent else None)
            for section, shape in SECTIONS.items()
            if shape is not BackbonesForm or request.user.is_superuser
        }
        for section, form in self.forms.items():
            if form.is_bound:
                form.files = request.FILES
                form.initial = {**form.initial, **shown.get(section, {})}
        self.changed = [f for f in self.forms.values() if f.is_bound and f.has_changed()]
        self.costs: list[str] = []
        self.consent = ""

    @property
    def shown(self) -> str:
        values = {
            section: {name: form.initial.get(name) for name in form.fields}
            for section, form in self.forms.items()
        }
        return self.signer.sign_object(values)

    @property
    def faulty(self) -> dict[str, SettingsForm]:
        return {section: form for section, form in self.forms.items() if form.errors}

    @property
    def opens_advanced(self) -> bool:
        return any(form.is_advanced for form in [*self.changed, *self.faulty.values()])

    def save(self) -> bool:
        """Whether it did. If not, either a form has errors or `costs` await consent."""
        if {"preset", "backbones"} <= {name for form in self.changed for name in form.changed_data}:
            clash = "Change the kind of model or the backbones. Each would replace the other."
            self.forms["backbones"].add_error(None, clash)
        if self.faulty or not self._has_consent():
            return False
        with transaction.atomic():
            for form in self.changed:
                with refusals_shown_on(form):
                    form.save(self.request.user)
                if form.errors:
                    transaction.set_rollback(True)
                    return False
        return True

    def _has_consent(self) -> bool:
        """Only a new policy needs any, and a consent is good for that very policy only."""
        if (form := self.forms["policy"]) in self.changed:
            self.consent = str(form.changes)
            if self.request.POST.get("confirmed") != self.consent:
                with refusals_shown_on(form):
                    self.costs = costs_of_settings(form.project, **form.changes)
        return not (self.costs or form.errors)

    def _first_shown(self) -> dict[str, dict[str, Any]]:
        try:
            return dict(self.signer.unsign_object(self.request.POST.get("shown", "")))
        except BadSignature:
            return {}


@manager_page
def settings(request: Request, member: Membership) -> HttpResponseBase:
    project = member.project
    page = Settings(request, project)
    if request.method == "POST" and page.save():
        for form in page.changed:
            messages.success(request, f"Saved “{form.title}”. {form.effect}")
        if not page.changed:
            messages.success(request, "Nothing was changed.")
        return redirect("settings", project.slug)
    context = {
        "settings": page,
        "shortages": list(shortages(project)),
        "job": last_resolving(project),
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
