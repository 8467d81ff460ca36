"""What a bundle holds besides its networks, in either format: the card, heads and guard."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from imaging.preparations import PREPARATIONS
from inference.encoders.recipe import Recipe
from inference.model_file import FORMAT, Arrays, BadBundle, prefixed, under
from methods.decisions.out_of_distribution import OutOfDistributionCheck
from methods.decisions.recommendations import Rules
from methods.decisions.screener import Screener
from methods.learners.registry import UnknownLearner, learner_named


def stored_contents(
    recipes: Sequence[Recipe], screener: Screener, about: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The card, and the arrays of the heads and the guard."""
    card = {
        "format": FORMAT,
        "kind": screener.model.kind,
        "recipes": [asdict(recipe) for recipe in recipes],
        "rules": asdict(screener.rules),
        "thresholds": screener.thresholds,
        "about": about,
    }
    heads = prefixed("heads/", screener.model.serialize())
    return card, heads | prefixed("guard/", screener.guard.to_arrays())


def read_contents(
    path: str | Path, card: Mapping[str, Any], arrays: Arrays
) -> tuple[list[Recipe], Screener, dict[str, Any]]:
    """What `stored_contents` was given. Raise `BadBundle` unless this version can screen by it."""
    try:
        learner = learner_named(card.get("kind", "ridge"))  # Release 0.1.0 wrote no kind.
        recipes = [Recipe(**fields) for fields in card["recipes"]]
        screener = Screener(
            learner.deserialize(under("heads/", arrays)),
            OutOfDistributionCheck.from_arrays(under("guard/", arrays)),
            Rules.from_json(card["rules"]),
            card["thresholds"],
        )
        about = card["about"]
    except UnknownLearner as error:
        raise BadBundle(
            f"{path} holds a model of the kind {card['kind']!r}, which this version of "
            "Retiloop does not implement. Upgrade Retiloop to use it."
        ) from error
    except (KeyError, TypeError, ValueError) as error:
        raise BadBundle(f"{path} is damaged: its card is incomplete ({error}).") from error
    if others := {recipe.preparation for recipe in recipes} - set(PREPARATIONS):
        raise BadBundle(
            f"{path} was trained on pixels prepared as {min(others)!r}, which this version of "
            "Retiloop does not implement. Screen with the version that made it, or run a round "
            "and export the new model."
        )
    return recipes, screener, about
