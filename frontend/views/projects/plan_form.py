"""The settings of a project's rounds."""

from typing import Any, cast

from django import forms
from django.http import QueryDict

from annotation.errors import Refusal
from annotation.models import Project, User
from frontend.forms import PercentField, reword_labels
from frontend.views.projects.settings_forms import SettingsForm
from inference.encoders.recipe import Recipe
from inference.finetuning.settings import PAPER
from learning.models import ProjectPlan
from learning.outside.lookup import outside_models
from learning.rounds.backbones import describe
from learning.rounds.lifecycle import plan_of
from learning.rounds.plan import choose_plan, recipes_named
from learning.rounds.presets import PRESETS, preset_of
from methods.learners.examples import REFERABLE
from methods.selection.strategies.registry import STRATEGIES

TUNABLE = ["frozen", "epochs"]
DESCRIPTIONS = {
    "omedal": "O-MedAL: of the most uncertain, those least like any graded so far",
    "variance": "Variance: the batch that, taken together, most reduces the model's uncertainty",
    "entropy": "Entropy: those about which the model is most uncertain",
    "random": "Random: the baseline",
    "coverage": "Coverage: a spread over all kinds of photograph, with no model",
}


class PlanForm(SettingsForm):
    title = "Rounds"
    about = "Each round trains a camera's model, and picks a batch of photographs to grade next."
    effect = "A change applies from the next round."
    advanced = (
        *("preset", "frozen", "epochs", "strategy", "pick_by"),
        *("held_out_share", "held_out_goal"),
    )

    preset = forms.ChoiceField(
        label="Kind of model",
        choices=[(name, preset.description) for name, preset in PRESETS.items()],
        required=False,
        widget=forms.RadioSelect,
        help_text="After a change, the next round has to analyse every photograph again.",
    )
    frozen = PercentField(
        label="Share of the layers that fine-tuning leaves frozen (%)",
        most=99,
        required=False,
        help_text="Only for the fine-tuned model. In its ResNet-50, 94 tunes the last block, 56 "
        "the last stage, and 0 everything, which is best left to a GPU.",
    )
    epochs = forms.IntegerField(
        label="Most epochs of fine-tuning", min_value=1, max_value=1000, required=False
    )
    strategy = forms.ChoiceField(
        label="How a round picks photographs",
        choices=[(name, DESCRIPTIONS.get(name, name)) for name in STRATEGIES],
        widget=forms.RadioSelect,
    )
    pick_by = forms.ChoiceField(
        label="Whose uncertainty decides the picks",
        required=False,
        help_text="An outside model needs scores for the pool. Cameras without any use their own.",
    )
    batch_size = forms.IntegerField(label="Photographs in each batch", min_value=1, max_value=500)
    labels_per_round = forms.IntegerField(
        label="Start a round automatically after this many new labels",
        min_value=0,
        max_value=1_000_000,
        required=False,
        help_text="If you leave it empty, a round starts when most of a batch is graded (five "
        "sixths), though you start each camera's first. With 0, you start them all.",
    )
    held_out_share = PercentField(
        label="Share of each batch for validation and test (%)",
        most=90,
        help_text="These are drawn at random, so that a model's figures describe the clinic.",
    )
    held_out_goal = forms.IntegerField(
        label="Referable patients wanted in validation and test",
        min_value=0,
        max_value=1_000_000,
        required=False,
        help_text="For each camera. Leave it empty for the fewest readings: rounds then draw only "
        "test patients, until the gate can answer. Fine-tuning takes empty to mean 100.",
    )

    def __init__(self, project: Project, data: QueryDict | None) -> None:
        super().__init__(project, data)
        reword_labels(self, project.protocol)
        self.initial["preset"] = preset_of(plan := self.stored()) or ""
        scoring = [m for m in outside_models(project) if REFERABLE not in m.calls_only]
        cast(forms.ChoiceField, self.fields["pick_by"]).choices = [
            ("", "Each camera's own model"),
            *((model.slug, model.name) for model in scoring),
        ]
        if not scoring and not plan.pick_by:
            del self.fields["pick_by"]
        for name in TUNABLE:
            self.initial[name] = getattr(plan.fine_tuning or PAPER, name)
        if not self.initial["preset"]:
            backbones = ", ".join(recipe.backbone for recipe in plan.recipes)
            backbones += ", fine-tuned" if plan.fine_tune else ""
            field = cast(forms.ChoiceField, self.fields["preset"])
            field.widget.choices = [*field.widget.choices, ("", f"An admin's choice: {backbones}")]

    def stored(self) -> ProjectPlan:
        return plan_of(self.project)

    def store(self, actor: User, changes: dict[str, Any]) -> None:
        typed = self.cleaned_data if "preset" in changes else changes
        tuning = {name: value for name in TUNABLE if (value := typed.get(name)) is not None}
        changes = {name: value for name, value in changes.items() if name not in TUNABLE}
        choose_plan(actor=actor, project=self.project, fine_tune_changes=tuning, **changes)


class LinesField(forms.CharField):
    def to_python(self, value: Any) -> str:
        """A browser sends each line's end as CR LF, which is no change."""
        return "\n".join((super().to_python(value) or "").splitlines())


class BackbonesForm(SettingsForm):
    title = "Backbones"
    about = "For admins only: the pretrained networks that models are built on."
    effect = "From the next round, they take the place of those of the kind of model."
    is_advanced = True

    backbones = LinesField(
        label="Networks, one on each line",
        max_length=2000,
        widget=forms.Textarea({"rows": 3, "spellcheck": "false"}),
        help_text="A timm name or the full path of a folder on the server, and then any settings, "
        "as in densenet121.ra_in1k size=384. For a file of weights, follow its architecture's "
        "name with file=/full/path.pth and the mean= and std= that it was trained with. "
        "Several make an ensemble. End one line with the word patches to learn from that "
        "transformer's patch features.",
    )

    def __init__(self, project: Project, data: QueryDict | None) -> None:
        super().__init__(project, data)
        self.initial["backbones"] = "\n".join(map(describe, plan_of(project).recipes))

    def clean_backbones(self) -> list[Recipe]:
        """Reading them may download files, which must not happen while settings are being saved."""
        if not self.has_changed():
            return []
        try:
            return recipes_named(self.cleaned_data["backbones"].splitlines())
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None

    def store(self, actor: User, changes: dict[str, Any]) -> None:
        choose_plan(actor=actor, project=self.project, recipes=changes["backbones"])
