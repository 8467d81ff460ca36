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

BUNDLE = "bundle"


class StarterForm(SettingsForm):
    title = "Starter"
    effect = (
        "From the next round, each camera's labels build on it. Thresholds and the gate still come "
        "from the camera's own patients."
    )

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

    def costs(self) -> list[str]:
        return []

    def store(self, actor: User, changes: dict[str, Any]) -> None:
        chosen, upload = changes.get("start_from"), changes.get("bundle")
        if upload and chosen in (BUILT_IN_STARTER, NO_STARTER):
            raise Refusal("To start from the uploaded file, choose “Another site's bundle”.")
        if chosen == BUNDLE and not upload:
            raise Refusal("Choose the bundle's file.")
        if starter := read_upload(upload) if upload else chosen:
            choose_starter(actor=actor, project=self.project, starter=starter)
