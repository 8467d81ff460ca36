"""A model version in one file, which needs no database or network.

A bundle is a safetensors file, so opening one runs no code from it. Its tensors are each network's
(`networks/N/...`), the heads' (`heads/...`) and the guard's (`guard/...`). Its metadata holds a
JSON card, with the format number, the kind of learner, recipes, rules and thresholds, and a
checksum of everything.
"""

import hashlib
import json
import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from imaging.preparations import PREPARATIONS
from inference.encoders.embedder import Embedder
from inference.encoders.network import Network
from inference.encoders.recipe import Recipe
from methods.decisions.out_of_distribution import OutOfDistributionCheck
from methods.decisions.recommendations import Rules
from methods.decisions.screener import Screener
from methods.learners.interface import Model
from methods.learners.registry import UnknownLearner, learner_named

FORMAT = 2
"""The format that is written. Format 1, which is still read, has no implications between heads."""
CARD, CHECKSUM = "retiloop", "sha256"


class BadBundle(Exception):
    """The file cannot be screened with. The message says why."""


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
        card, tensors = _read(path)

        def arrays(prefix: str) -> dict[str, np.ndarray]:
            return {name: tensor.numpy() for name, tensor in _under(prefix, tensors).items()}

        try:
            learner = learner_named(card.get("kind", "ridge"))  # Release 0.1.0 wrote no kind.
            bundle = cls(
                recipes=[Recipe(**fields) for fields in card["recipes"]],
                weights=[_under(f"networks/{n}/", tensors) for n in range(len(card["recipes"]))],
                screener=Screener(
                    learner.deserialize(arrays("heads/")),
                    OutOfDistributionCheck.from_arrays(arrays("guard/")),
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
        card = json.dumps(
            {
                "format": FORMAT,
                "kind": screener.model.kind,
                "recipes": [asdict(recipe) for recipe in self.recipes],
                "rules": asdict(screener.rules),
                "thresholds": screener.thresholds,
                "about": self.about,
            }
        )
        parts = {"heads": screener.model.serialize(), "guard": screener.guard.to_arrays()}
        tensors = {
            f"{part}/{name}": torch.tensor(array)
            for part, arrays in parts.items()
            for name, array in arrays.items()
        }
        for number, weights in enumerate(self.weights):
            tensors |= {f"networks/{number}/{name}": t.contiguous() for name, t in weights.items()}
        return safetensors.torch.save(tensors, {CARD: card, CHECKSUM: _checksum(card, tensors)})

    def write(self, path: str | Path) -> None:
        _write_then_rename(Path(path), self.to_bytes())


def _read(path: str | Path) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    try:
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            card = json.loads(metadata[CARD])
            # Before anything else is read, since another format may arrange the rest otherwise.
            if card["format"] not in range(1, FORMAT + 1):
                raise BadBundle(
                    f"{path} is in bundle format {card['format']}, and this version of Retiloop "
                    f"reads formats 1 to {FORMAT}. Upgrade Retiloop to use it."
                )
            # Copies, because the file is memory-mapped and may change under a warm model.
            names = file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}
    except OSError as error:
        raise BadBundle(f"{path} could not be read: {error}") from error
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise BadBundle(f"{path} is not a Retiloop bundle, or is damaged.") from error
    if metadata.get(CHECKSUM) != _checksum(metadata[CARD], tensors):
        raise BadBundle(f"{path} is damaged: its contents do not match its checksum.")
    return card, tensors


def _under(prefix: str, tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}


def _checksum(card: str, tensors: Mapping[str, torch.Tensor]) -> str:
    digest = hashlib.sha256(card.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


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
