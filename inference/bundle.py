"""A model version in one file, which needs no database or network.

Its arrays are each network's (`networks/N/...`), the heads' (`heads/...`) and the guard's
(`guard/...`). Its card has the kind of learner, the recipes, the rules and the thresholds.
"""

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from imaging.errors import UnreadablePicture
from imaging.field.outline import Outline
from inference.contents import read_contents, stored_contents
from inference.encoders.embedder import Embedder, embed_jointly
from inference.encoders.network import Network
from inference.encoders.pipeline import Source
from inference.encoders.recipe import Recipe
from inference.model_file import BadBundle, pack, prefixed, under, unpack
from methods.decisions.screener import Screener
from methods.learners.interface import Model

__all__ = ["BadBundle", "Bundle", "write_then_rename"]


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

        recipes, screener, about = read_contents(path, card, arrays)
        return cls(recipes, [weights(number) for number in range(len(recipes))], screener, about)

    @cached_property
    def embedders(self) -> list[Embedder]:
        """Built on first use and kept, so that an open bundle stays warm."""
        return list(map(Embedder, self.recipes, self.weights))

    @property
    def model(self) -> Model:
        return self.screener.model

    def embed(
        self, sources: Sequence[Source], outline: Outline | None
    ) -> Iterator[np.ndarray | UnreadablePicture]:
        return embed_jointly(self.embedders, sources, outline=outline)

    def to_bytes(self) -> bytes:
        card, arrays = stored_contents(self.recipes, self.screener, self.about)
        for number, weights in enumerate(self.weights):
            network = {name: tensor.numpy(force=True) for name, tensor in weights.items()}
            arrays |= prefixed(f"networks/{number}/", network)
        return pack(card, arrays)

    def write(self, path: str | Path) -> None:
        write_then_rename(Path(path), self.to_bytes())


def write_then_rename(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
