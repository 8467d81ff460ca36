"""What is known of how n photographs were taken, as arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from imaging.field.outline import Outline
from imaging.traits import Traits
from methods.learners.scale import signed_roots

COMPONENTS = 24
_UNMEASURED = Traits("", "", np.nan, np.nan, (np.nan,) * 9)


class Sign(StrEnum):
    """What can tell a source from the others."""

    FRAME = "frame size"
    FIELD = "field shape"
    DEVICE = "metadata"
    ENCODING = "file format"
    SURROUND = "background"
    LOOK = "appearance"


@dataclass(frozen=True, eq=False)
class Signs:
    patients: np.ndarray
    visits: np.ndarray
    """(n,) A number for each visit of each patient."""
    frames: np.ndarray
    """(n, 2) Width and height in pixels."""
    shapes: np.ndarray
    """(n, 3) The field's share of the frame's width and height, and how far it reaches into its
    corners, which is 1 for an ellipse and 1.41 for a rectangle."""
    devices: np.ndarray
    encodings: np.ndarray
    surrounds: np.ndarray
    """(n,) This and the next two are NaN for a photograph whose `Traits` are not measured."""
    details: np.ndarray
    colours: np.ndarray
    embeddings: np.ndarray
    """(n, k) Principal components. NaN for a photograph that is not embedded."""

    @classmethod
    def of(
        cls,
        patients: np.ndarray,
        visits: np.ndarray,
        frames: np.ndarray,
        outlines: Sequence[Outline],
        traits: Sequence[Traits | None],
        embeddings: np.ndarray,
    ) -> Self:
        known = [each or _UNMEASURED for each in traits]
        return cls(
            *(patients, visits, frames, _shapes(outlines)),
            devices=np.array([each.device for each in known], str),
            encodings=np.array([each.encoding for each in known], str),
            surrounds=np.array([each.surround for each in known]),
            details=np.array([each.detail for each in known]),
            colours=np.array([each.colours for each in known]).reshape(-1, 9),
            embeddings=embeddings,
        )

    def __len__(self) -> int:
        return len(self.patients)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @property
    def measured(self) -> np.ndarray:
        return ~np.isnan(self.details)

    @property
    def embedded(self) -> np.ndarray:
        return ~np.isnan(self.embeddings[:, 0])


def principal_components(sample: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From a sample of (m, d) embeddings, the map of any others to (n, `COMPONENTS`)."""
    rooted = signed_roots(sample)
    mean, spread = rooted.mean(axis=0), rooted.std(axis=0)
    spread += 0.1 * spread.mean() + 1e-6
    scaled = (rooted - mean) / spread
    leading = scaled.T @ np.linalg.eigh(scaled @ scaled.T)[1][:, ::-1][:, :COMPONENTS]
    axes = np.zeros((len(mean), COMPONENTS), np.float32)
    axes[:, : leading.shape[1]] = leading / (np.linalg.norm(leading, axis=0) + 1e-3)
    axes /= spread[:, None]
    return lambda vectors: (signed_roots(vectors) - mean) @ axes


def _shapes(outlines: Sequence[Outline]) -> np.ndarray:
    """Sums of opposite reaches, which a mirror or a shifted crop leaves as they are."""
    reaches = np.array([each[:64:8] or [0] * 8 for each in map(list, outlines)]).reshape(-1, 8)
    width, falling, height, rising = ((reaches[:, :4] + reaches[:, 4:]) / 1000).T
    of_an_ellipse = np.sqrt((width**2 + height**2) / 2).clip(1e-3)
    return np.column_stack([width, height, (falling + rising) / 2 / of_an_ellipse])
