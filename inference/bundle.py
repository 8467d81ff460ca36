"""A model version in one file, which needs no database or network.

Its arrays are each network's (`networks/N/...`), the heads' (`heads/...`) and the guard's
(`guard/...`). Its card has the kind of learner, the recipes, the rules and the thresholds.
"""

import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch

from imaging.preparations import PREPARATIONS
from inference.encoders.embedder import Embedder
from inference.encoders.network import Network
from inference.encoders.recipe import Recipe
from inference.model_file import FORMAT, BadBundle, pack, prefixed, under, unpack
from methods.decisions.out_of_distribution import OutOfDistributionCheck
from methods.decisions.recommendations import Rules
from methods.decisions.screener import Screener
from methods.learners.interface import Model
from methods.learners.registry import UnknownLearner, learner_named


@dataclass(frozen=True, eq=False)
class Bundle:
    recipes: list[Recipe]
    weights: list[dict[str, torch.Tensor]]
    screener: Screener
    about: dict[str, Any]
    """Any JSON. A bundle outlives the erasure of a patient, so nothing about single photographs."""

    @classmethod
    def of(
        cls,
        networks: Sequence[tuple[Recipe, Mapping[str, torch.Tensor] | None]],
        screener: Screener,
        about: Mapping[str, Any],
    ) -> Self:
        """Pair each recipe with its fine-tuned weights, or with None for the pretrained ones."""
        weights = [Network(recipe, tuned).state_dict() for recipe, tuned in networks]
        return cls([recipe for recipe, _ in networks], weights, screener, dict(about))

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Read and check a bundle, or raise `BadBundle`."""
        card, arrays = unpack(path)

        def weights(number: int) -> dict[str, torch.Tensor]:
            stored = under(f"networks/{number}/", arrays)
            return {name: torch.from_numpy(array) for name, array in stored.items()}

        try:
            learner = learner_named(card.get("kind", "ridge"))  # Release 0.1.0 wrote no kind.
            bundle = cls(
                recipes=[Recipe(**fields) for fields in card["recipes"]],
                weights=[weights(number) for number in range(len(card["recipes"]))],
                screener=Screener(
                    learner.deserialize(under("heads/", arrays)),
                    OutOfDistributionCheck.from_arrays(under("guard/", arrays)),
                    Rules.from_json(card["rules"]),
                    card["thresholds"],
                ),
                about=card["about"],
            )
        except UnknownLearner as error:
            raise BadBundle(
                f"{path} holds a model of the kind {card['kind']!r}, which this version of "
                "Retiloop does not implement. Upgrade Retiloop to use it."
            ) from error
        except (KeyError, TypeError, ValueError) as error:
            raise BadBundle(f"{path} is damaged: its card is incomplete ({error}).") from error
        if others := {recipe.preparation for recipe in bundle.recipes} - set(PREPARATIONS):
            raise BadBundle(
                f"{path} was trained on pixels prepared as {min(others)!r}, which this version of "
                "Retiloop does not implement. Screen with the version that made it, or run a round "
                "and export the new model."
            )
        return bundle

    @cached_property
    def embedders(self) -> list[Embedder]:
        """Built on first use and kept, so that an open bundle stays warm."""
        return list(map(Embedder, self.recipes, self.weights))

    @property
    def model(self) -> Model:
        return self.screener.model

    def to_bytes(self) -> bytes:
        screener = self.screener
        card = {
            "format": FORMAT,
            "kind": screener.model.kind,
            "recipes": [asdict(recipe) for recipe in self.recipes],
            "rules": asdict(screener.rules),
            "thresholds": screener.thresholds,
            "about": self.about,
        }
        arrays = prefixed("heads/", screener.model.serialize())
        arrays |= prefixed("guard/", screener.guard.to_arrays())
        for number, weights in enumerate(self.weights):
            network = {name: tensor.numpy(force=True) for name, tensor in weights.items()}
            arrays |= prefixed(f"networks/{number}/", network)
        return pack(card, arrays)

    def write(self, path: str | Path) -> None:
        _write_then_rename(Path(path), self.to_bytes())


def _write_then_rename(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
