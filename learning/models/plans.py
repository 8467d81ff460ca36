from dataclasses import asdict
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotation.models import Project
from annotation.typed_json import TypedJSONField
from inference.encoders.recipe import Recipe
from inference.finetuning.settings import Settings
from methods.learners.registry import DEFAULT_LEARNER
from methods.selection.strategies.registry import DEFAULT_STRATEGY

BUILT_IN_STARTER, NO_STARTER = "built-in", "none"
FINE_TUNING_GOAL = 100


def default_recipes() -> list[dict[str, Any]]:
    """Plain JSON, because migrations use this default too."""
    return [asdict(Recipe())]


class Plan(models.Model):
    """How a project's rounds are run. A round keeps a copy, so later changes leave it alone."""

    strategy = models.CharField(max_length=30, default=DEFAULT_STRATEGY)
    pick_by = models.CharField(
        max_length=50,
        blank=True,
        default="",
        help_text="The outside model whose uncertainty decides picks. Empty for the camera's own.",
    )
    batch_size = models.PositiveIntegerField(
        default=30, validators=[MinValueValidator(1), MaxValueValidator(500)]
    )
    held_out_share = models.FloatField(
        default=1 / 3, validators=[MinValueValidator(0), MaxValueValidator(0.9)]
    )
    held_out_goal = models.PositiveIntegerField(
        null=True,
        blank=True,
        help_text="Referable patients in validation and test, for each camera. With none, only "
        "test patients are drawn, until the gate can answer.",
    )
    recipes = TypedJSONField(
        list[Recipe], default=default_recipes, help_text="The ensemble's members."
    )
    learner = models.CharField(
        max_length=30, default=DEFAULT_LEARNER, help_text="The kind of model that rounds train."
    )
    start_from = models.CharField(
        max_length=64,
        default=BUILT_IN_STARTER,
        help_text="The starter: built-in, none, or the checksum of one that the project stores.",
    )
    fine_tune = models.JSONField(default=dict, blank=True, help_text="Empty for frozen networks.")
    labels_per_round = models.PositiveIntegerField(
        null=True,
        blank=True,
        help_text="A round starts by itself after so many new labels. 0 is never. With none, that "
        "is five sixths of a batch, once a manager has started the camera's first round.",
    )

    class Meta:
        abstract = True

    @property
    def keeps_patches(self) -> bool:
        """Whether its model reads patch features."""
        return any(recipe.keeps_patches for recipe in self.recipes)

    @property
    def pool_recipes(self) -> list[Recipe]:
        """The pooled recipes, which embed the pool for selection, similarity and the map."""
        return [recipe for recipe in self.recipes if not recipe.keeps_patches]

    @property
    def model_recipes(self) -> list[Recipe]:
        """The recipes that a version reads: the patch recipe if there is one, otherwise all."""
        return [recipe for recipe in self.recipes if recipe.keeps_patches] or list(self.recipes)

    @property
    def fixed_goal(self) -> int | None:
        """`held_out_goal`. Fine-tuning always has one, as its thresholds rest on validation."""
        if self.held_out_goal is None and self.fine_tune:
            return FINE_TUNING_GOAL
        return self.held_out_goal

    @property
    def fine_tuning(self) -> Settings | None:
        """The settings in `fine_tune` over their defaults, or None for frozen networks."""
        return Settings.model_validate(self.fine_tune) if self.fine_tune else None


class ProjectPlan(Plan):
    project = models.OneToOneField(Project, models.CASCADE, related_name="plan")
    follows_default_preset = models.BooleanField(
        default=False, help_text="Nobody has changed it. It was stored to keep its rounds manual."
    )

    def __str__(self) -> str:
        return f"Plan of {self.project}"


class StarterFile(models.Model):
    """A starter that a plan, a round or a version names by its checksum. It is kept for good."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="starter_files")
    checksum = models.CharField(max_length=64)
    file = models.FileField(max_length=200)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "checksum"], name="one_file_per_starter")
        ]

    def __str__(self) -> str:
        return f"Starter {self.checksum[:16]} of {self.project}"
