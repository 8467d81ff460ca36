"""A project's settings, one form to a subject. Each says what changing it will do."""

from typing import Any, cast

from django import forms
from django.db.models import Model
from django.http import QueryDict

from annotation.grading.policies import HELD_OUT_POLICIES, Policy
from annotation.models import Project, Supply, User
from annotation.photographs.gallery import field_names
from annotation.projects.impact import costs_of_settings
from annotation.projects.settings import configure_project
from frontend.forms import PercentField


class SettingsForm(forms.Form):
    title: str
    effect: str

    def __init__(self, project: Project, data: QueryDict | None) -> None:
        self.project = project
        super().__init__(data, initial=forms.model_to_dict(self.stored()))

    def stored(self) -> Model:
        return self.project

    def store(self, actor: User, changes: dict[str, Any]) -> None:
        configure_project(actor=actor, project=self.project, **changes)

    @property
    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}

    def costs(self) -> list[str]:
        """What these valid settings would do that needs the manager's consent."""
        return costs_of_settings(self.project, **self.changes)

    @property
    def consent(self) -> str:
        """What the page sends back as `confirmed`. It is good for these very settings only."""
        return str(self.cleaned_data)

    def save(self, actor: User) -> None:
        self.store(actor, self.changes)


class NameForm(SettingsForm):
    title = "Name"
    effect = "The short name in addresses and commands stays as it is."

    name = forms.CharField(label="The project's name", max_length=100)


class PolicyForm(SettingsForm):
    title = "Consensus"
    effect = (
        "A change resolves the existing grades anew. No grade is lost, but a photograph that needs "
        "more readings loses its consensus until it has them. Imported labels stand."
    )

    policy = forms.ChoiceField(
        choices=Policy.choices,
        widget=forms.RadioSelect,
        help_text="A model can spare a second read only of the training photographs that a round "
        "picks. Reports then have no cross-validation.",
    )
    held_out_policy = forms.ChoiceField(
        label="A stricter policy for validation and test",
        choices=[("", "None: the same as for training"), *HELD_OUT_POLICIES],
        required=False,
    )
    second_read_share = PercentField(
        label="Negatives that are read twice (%)",
        help_text="Only where one grader reads first, and a second reads the positives.",
    )
    spare_adjudicator = forms.BooleanField(
        label="Spare the adjudicator the differences that change no decision",
        required=False,
        help_text="Differences that change neither referral nor urgency stay marked as unresolved.",
    )


class SupplyForm(SettingsForm):
    title = "What is graded"
    effect = (
        "Photographs that are no longer wanted leave the queue, unless somebody has begun them."
    )

    supply = forms.ChoiceField(
        label="Graders are given", choices=Supply.choices, widget=forms.RadioSelect
    )
    graded_fields = forms.MultipleChoiceField(
        label="Fields to grade",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none ticked, every field is graded. Graders still see a visit's others.",
    )

    def __init__(self, project: Project, data: QueryDict | None) -> None:
        super().__init__(project, data)
        names = sorted({*field_names(project), *project.graded_fields})
        field = cast(forms.MultipleChoiceField, self.fields["graded_fields"])
        field.choices = [(name, name or "Photographs with no field named") for name in names]
        if not any(names):
            del self.fields["graded_fields"]


class ChecksForm(SettingsForm):
    title = "Checks on graders"
    effect = "Checks are mixed in unseen from each grader's next photograph. They are never labels."

    gold_rate = PercentField(
        label="Gold photographs (%)", most=50, help_text="Mark them as gold in the gallery."
    )
    repeat_rate = PercentField(label="Repeats of a grader's own photographs (%)", most=50)


class SplitForm(SettingsForm):
    title = "Split"
    effect = "Applies to new patients only. A patient who is already here stays on their side."

    validation_share = PercentField(label="Patients held out for validation (%)")
    test_share = PercentField(label="Patients held out for test (%)")
