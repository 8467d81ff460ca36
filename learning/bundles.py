"""A model version in its portable form. This needs torch."""

from typing import Any

from inference.bundle import Bundle
from inference.recipe import Recipe
from learning.models import ModelVersion
from learning.predictions import load_screener
from learning.tuning.weights import tuned_weights


def bundle_of(version: ModelVersion) -> Bundle:
    """In memory. Raises `inference.network.BackboneUnavailable` when weights cannot be had."""
    recipes = [Recipe(**fields) for fields in version.recipes]
    networks = [(recipe, tuned_weights(recipe)) for recipe in recipes]
    return Bundle.of(networks, load_screener(version), about(version))


def about(version: ModelVersion) -> dict[str, Any]:
    judgement = version.judgement
    return {
        "project": version.camera.project.slug,
        "camera": version.camera.slug,
        "version": version.number,
        "created_at": version.created_at.isoformat(),
        "code_version": version.code_version,
        "passed": version.passed,
        "gate": judgement,
        "operating_points": version.operating_points,
        "evaluation": version.evaluation,
        "stale": version.stale,
    }
