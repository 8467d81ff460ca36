"""The starter that a project's models build on."""

from typing import Any

from django import forms
from django.http import QueryDict

from annotation.errors import Refusal
from annotation.models import Project, User
from frontend.views.projects.settings_forms import SettingsForm
from learning.models.plans import BUILT_IN_STARTER, NO_STARTER
from learning.rounds.lifecycle import plan_of
from learning.starters.choosing import choose_starter, read_upload
from learning.starters.serving import starter_status
from learning.starters.starter import Starter

BUNDLE = "bundle"


class StarterForm(SettingsForm):
    title = "Starter"
    about = "A ready-made model, which lets a camera begin with few labels or none."
    effect = (
        "From the next round, each camera's model builds on it. Thresholds and the gate still come "
        "from the camera's own patients."
    )
    is_advanced = True

    start_from = forms.ChoiceField(
        label="Models start from",
        choices=[
            (BUILT_IN_STARTER, "The built-in starter, for diabetic retinopathy and macular oedema"),
            (BUNDLE, "Another site's bundle"),
            (NO_STARTER, "Nothing"),
        ],
        widget=forms.RadioSelect,
    )
    bundle = forms.FileField(
        label="Upload a bundle",
        required=False,
        help_text="It becomes the starter. A bundle holds what a model learned, and no picture.",
    )

    def __init__(self, project: Project, data: QueryDict | None) -> None:
        super().__init__(project, data)
        plan = plan_of(project)
        uploaded = plan.start_from not in (BUILT_IN_STARTER, NO_STARTER)
        self.initial["start_from"] = BUNDLE if uploaded else plan.start_from
        self.fields["start_from"].help_text = starter_status(plan, project).note

    def clean_bundle(self) -> Starter | None:
        """A large file is read here, before any setting is saved."""
        upload, chosen = self.cleaned_data["bundle"], self.cleaned_data.get("start_from")
        if "start_from" in self.changed_data:
            if upload and chosen != BUNDLE:
                advice = "To start from the uploaded file, choose “Another site's bundle”."
                raise forms.ValidationError(advice)
            if chosen == BUNDLE and not upload:
                raise forms.ValidationError("Choose the bundle's file.")
        try:
            return read_upload(upload) if upload else None
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def store(self, actor: User, changes: dict[str, Any]) -> None:
        starter = changes.get("bundle") or changes["start_from"]
        choose_starter(actor=actor, project=self.project, starter=starter)
