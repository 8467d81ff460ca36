"""The settings of a project's rounds."""

from typing import Any

from django import forms

from annotation.models import User
from frontend.forms import PercentField
from frontend.settings_forms import SettingsForm
from learning.models import ProjectPlan
from learning.rounds import change_plan, plan_of
from methods.strategies.registry import STRATEGIES

DESCRIPTIONS = {
    "omedal": "O-MedAL: of those that the model doubts, the least like any graded so far",
    "entropy": "Entropy: those that the model doubts most",
    "random": "Random: the baseline",
    "coverage": "Coverage: a spread over all kinds of photograph, with no model",
}


class PlanForm(SettingsForm):
    title = "Rounds"
    effect = "Applies from the next round. A round that is under way keeps its plan."

    strategy = forms.ChoiceField(
        label="How a round picks photographs",
        choices=[(name, DESCRIPTIONS.get(name, name)) for name in STRATEGIES],
        widget=forms.RadioSelect,
    )
    batch_size = forms.IntegerField(label="Photographs in a batch", min_value=1, max_value=500)
    labels_per_round = forms.IntegerField(
        label="Start a round by itself after this many new labels",
        min_value=0,
        max_value=1_000_000,
        help_text="For each camera. A little under the batch's size means that one stuck "
        "photograph holds nothing up. With 0, only a manager starts a round.",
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
        help_text="For each camera. Once there are this many, batches go to training alone.",
    )

    def stored(self) -> ProjectPlan:
        return plan_of(self.project)

    def store(self, actor: User, changes: dict[str, Any]) -> None:
        change_plan(actor=actor, project=self.project, **changes)
