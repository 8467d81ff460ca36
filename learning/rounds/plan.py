"""Choosing a project's plan by a preset or by backbones, for the page, the API and the command."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.core.exceptions import PermissionDenied

from annotation.errors import Refusal
from annotation.models import Project, User
from inference.encoders.recipe import Recipe
from learning.models import ProjectPlan
from learning.rounds.backbones import read_recipes
from learning.rounds.lifecycle import change_plan, plan_of
from learning.rounds.presets import PRESETS


def choose_plan(
    *,
    actor: User | None,
    project: Project,
    preset: str | None = None,
    backbones: Iterable[str] | None = None,
    fine_tune_changes: Mapping[str, Any] | None = None,
    **settings: Any,
) -> ProjectPlan:
    """Change the plan. Any `settings` that are given override the preset's own.

    `fine_tune_changes` adjust the resulting plan's fine-tuning, and do nothing if it has none.
    """
    if preset and backbones is not None:
        raise Refusal("Give a preset or backbones, and not both.")
    if preset:
        settings = PRESETS[preset].settings | settings
    if backbones is not None:
        # Naming a backbone reads the server's folders and downloads files.
        if actor and not actor.is_superuser:
            raise PermissionDenied("Only an admin can name backbones. Choose a preset.")
        settings["recipes"] = recipes_named(backbones)
    if fine_tune_changes and (fine_tune := settings.get("fine_tune", plan_of(project).fine_tune)):
        settings["fine_tune"] = {**fine_tune, **fine_tune_changes}
    return change_plan(actor=actor, project=project, **settings)


def recipes_named(backbones: Iterable[str]) -> list[Recipe]:
    """The ResNet is added to embed the pool if no backbone is pooled."""
    recipes = read_recipes(backbones)
    pool = [Recipe()] if all(recipe.keeps_patches for recipe in recipes) else []
    return [*pool, *recipes]
