"""Small lesions drawn on real photographs of healthy retinas, as examples of early disease.

A lesion multiplies the retina's own colours, so it takes on the camera's tint and lighting.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from imaging.synthetic.canvas import clouds

REACH = 0.036
"""How far a lesion can spread from its centre. All lengths are shares of the picture's side."""
FEWEST, MOST = 3, 13


@dataclass(frozen=True)
class LesionKind:
    share: float
    radii: tuple[float, float]
    gain: tuple[float, float, float]
    """How red, green and blue change at its strongest."""
    sharpness: float = 5
    stretch: float = 1.3
    raggedness: float = 0.2
    flecks: int = 1


MICROANEURYSM = LesionKind(0.3, (0.002, 0.0036), (-0.10, -0.35, -0.25), raggedness=0)
HAEMORRHAGE = LesionKind(0.4, (0.004, 0.011), (-0.13, -0.42, -0.30), stretch=2)
EXUDATES = LesionKind(0.2, (0.002, 0.0045), (0.18, 0.55, 0.30), flecks=6)
COTTON_WOOL = LesionKind(0.1, (0.007, 0.016), (0.12, 0.35, 0.60), sharpness=3)
KINDS = (MICROANEURYSM, HAEMORRHAGE, EXUDATES, COTTON_WOOL)


def with_moderate_retinopathy(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Add a few lesions, not all microaneurysms, to a square (side, side, 3) field on black."""
    side = len(pixels)
    reach = round(REACH * side)
    inside = ndimage.minimum_filter(pixels.any(axis=2), 2 * reach + 1, mode="constant")
    count = random.integers(FEWEST, MOST + 1)
    kinds = [KINDS[n] for n in random.choice(len(KINDS), count, p=[k.share for k in KINDS])]
    if set(kinds) == {MICROANEURYSM}:
        kinds[0] = HAEMORRHAGE
    drawn = pixels.astype(float)
    for kind, (y, x) in zip(kinds, random.choice(np.argwhere(inside), count), strict=True):
        gain = np.multiply(kind.gain, random.uniform(0.4, 1.1))
        cover = _cover(kind, np.arange(-reach, reach) / side, random)
        drawn[y - reach : y + reach, x - reach : x + reach] *= 1 + cover[..., None] * gain
    return np.rint(drawn).clip(0, 255).astype(np.uint8)


def _cover(kind: LesionKind, offsets: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """How much of each pixel around its centre a lesion covers, from 0 to 1."""
    places, radius = offsets + 1j * offsets[:, None], random.uniform(*kind.radii)
    flecks = []
    for _ in range(random.integers(kind.flecks) + 1):
        centre = complex(*random.normal(0, REACH / 4, 2)) if kind.flecks > 1 else 0
        turned = (places - centre) * np.exp(1j * random.uniform(0, np.pi)) / radius
        distance = np.hypot(turned.real / random.uniform(1, kind.stretch), turned.imag)
        distance += kind.raggedness * clouds(random, 8, places.shape)
        flecks.append(special.expit(kind.sharpness * (1 - distance)))
    return np.max(flecks, axis=0)
