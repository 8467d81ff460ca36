"""A project's settings, one form to a subject. Each says what changing it will do."""

from typing import Any, cast

from django import forms
from django.db.models import Model
from django.http import QueryDict

from annotation.grading.policies import HELD_OUT_POLICIES, Policy
from annotation.models import Project, Supply, User
from annotation.photographs.gallery import field_names
from annotation.projects.settings import configure_project
from frontend.forms import FormWithAdvanced, PercentField


class SettingsForm(FormWithAdvanced):
    title: str
    about = ""
    effect: str
    is_advanced = False
    """Whether the whole subject is folded away."""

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

    def save(self, actor: User) -> None:
        self.store(actor, self.changes)


class NameForm(SettingsForm):
    title = "Name"
    effect = "The short name in addresses and commands stays as it is."

    name = forms.CharField(label="The project's name", max_length=100)


class PolicyForm(SettingsForm):
    title = "Consensus"
    effect = (
        "A change applies to existing grades too. No grade is lost, but a photograph that needs "
        "more readings loses its label until it has them. Imported labels stand."
    )
    advanced = ("held_out_policy", "second_read_share")

    policy = forms.ChoiceField(
        label="Who grades each photograph",
        choices=Policy.choices,
        widget=forms.RadioSelect,
        help_text="A model stands in for the second grader only on training photographs that a "
        "round picks. Reports then have no cross-validation.",
    )
    held_out_policy = forms.ChoiceField(
        label="A stricter policy for validation and test patients",
        choices=[("", "None: the same as for training"), *HELD_OUT_POLICIES],
        required=False,
    )
    second_read_share = PercentField(
        label="Negatives that are read twice (%)",
        help_text="Only where one grader reads first, and a second reads the positives.",
    )
    spare_adjudicator = forms.BooleanField(
        label="Adjudicate only the disagreements that affect referral or urgency",
        required=False,
        help_text="On any other disagreement, the label leaves the disputed answers empty.",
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
        help_text="With none ticked, every field is graded. Graders can still look at the others.",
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
    effect = "Graders cannot tell a check from other photographs, and it never changes a label."

    gold_rate = PercentField(
        label="Gold photographs (%)",
        most=50,
        help_text="These have a label that you trust. Mark them as gold in the gallery.",
    )
    repeat_rate = PercentField(label="Repeats of a grader's own photographs (%)", most=50)


class SplitForm(SettingsForm):
    title = "Split"
    about = "Some patients are set apart at random, so that models are judged on unseen ones."
    effect = "A change applies to new patients only."

    validation_share = PercentField(
        label="Validation patients (%)", help_text="They help to set a model's thresholds."
    )
    test_share = PercentField(
        label="Test patients (%)", help_text="They serve only to judge a model."
    )
