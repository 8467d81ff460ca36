"""Finding the sources among a camera's stored photographs, and describing them."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from django.db.models import QuerySet

from annotation.models import Camera, Photograph
from annotation.typed_json import StoredModel
from learning.cached_jobs import current_store
from methods.sources.finding import FEWEST_FOR_LOOK, find_sources
from methods.sources.signs import COMPONENTS, Sign, Signs, principal_components

PROJECTION_SAMPLE = 500
CLIPPED = 1.03
"""How much further than an ellipse a field reaches into its corners, once its edge is cut off."""
MEASUREMENTS = re.compile(r" \([^()]*%[^()]*\)")


class CameraSource(StoredModel):
    name: str
    """What tells it apart, so that it is the same on the page, in a report and at the gate."""
    photographs: list[int]
    """Their ids, in random order."""
    patients: int
    told_by: list[Sign]
    descriptions: dict[Sign, str]

    @property
    def facts(self) -> list[tuple[Sign, str, bool]]:
        """Each sign that is known, its value, and whether it tells this source apart."""
        return [(s, self.descriptions[s], s in self.told_by) for s in Sign if self.descriptions[s]]


def sources_among(camera: Camera, photographs: QuerySet[Photograph]) -> list[CameraSource]:
    """The sources, largest first. It reads rows and stored vectors, and no picture."""
    ids, signs = _load(camera, photographs)
    found, described = find_sources(signs), []
    for source in found:
        own = signs[source.rows]
        descriptions = {sign: describe(own) for sign, describe in _DESCRIBERS.items()}
        parts = (descriptions[sign] or f"no {sign}" for sign in source.told_by)
        described.append(
            CameraSource(
                name=", ".join(parts) or camera.name,
                photographs=ids[source.rows].tolist(),
                patients=len(np.unique(own.patients)),
                told_by=list(source.told_by),
                descriptions=descriptions,
            )
        )
    _shorten_names(described)
    return described


def _shorten_names(sources: list[CameraSource]) -> None:
    """Drop the measurements where words alone tell a source apart, and number any namesakes."""
    short = [MEASUREMENTS.sub("", each.name) for each in sources]
    seen = Counter[str]()
    for each, name in zip(sources, short, strict=True):
        each.name = name if short.count(name) == 1 else each.name
        seen[each.name] += 1
        each.name += f" ({seen[each.name]})" if seen[each.name] > 1 else ""


def _load(camera: Camera, photographs: QuerySet[Photograph]) -> tuple[np.ndarray, Signs]:
    columns = ("pk", "patient__group", "draw", "width", "height", "outline", "measured__traits")
    rows = photographs.order_by("draw", "pk").values_list(*columns)
    table: list[Any] = list(zip(*rows.iterator(), strict=True)) or [()] * len(columns)
    ids, patients, visits, widths, heights = (np.array(each, np.int64) for each in table[:5])
    frames, components = np.column_stack([widths, heights]), _components(camera, photographs, ids)
    return ids, Signs.of(patients, visits, frames, table[5], table[6], components)


def _components(camera: Camera, photographs: QuerySet[Photograph], ids: np.ndarray) -> np.ndarray:
    """Only a few numbers are kept of each vector, so a large pool's fit in memory."""
    store, components = current_store(camera), np.full((len(ids), COMPONENTS), np.nan, np.float32)
    embedded = photographs.filter(store.embedded).order_by("draw", "pk")
    sample = list(embedded.values_list("pk", flat=True)[:PROJECTION_SAMPLE])
    if len(sample) >= FEWEST_FOR_LOOK:
        project = principal_components(store.load(sample)[1])
        row_of = {pk: row for row, pk in enumerate(ids.tolist())}
        for found, vectors in store.stream(photographs):
            known = np.array([pk in row_of for pk in found.tolist()], bool)  # Imports go on.
            components[[row_of[pk] for pk in found[known].tolist()]] = project(vectors[known])
    return components


def _frame(signs: Signs) -> str:
    sizes = Counter(map(tuple, signs.frames.tolist()))
    [((width, height), count)] = sizes.most_common(1)
    if count >= 0.9 * len(signs):
        return f"{width} × {height} pixels"
    return f"various sizes, {signs.frames[:, 0].min()} to {signs.frames[:, 0].max()} pixels wide"


def _field(signs: Signs) -> str:
    width, height, corners = np.median(signs.shapes, axis=0)
    kind = "cropped circle" if corners > CLIPPED else "full circle"
    size = f"{min(width, 1):.0%} of the picture's width, {min(height, 1):.0%} of its height"
    return f"{kind} of retina ({size})"


def _usual(names: np.ndarray) -> str:
    return str(Counter(names.tolist()).most_common(1)[0][0]) if len(names) else ""


def _surround(signs: Signs) -> str:
    if not len(levels := signs.surrounds[signs.measured]):
        return ""
    level = np.median(levels)
    return f"{'black' if level < 15 else 'grey' if level < 200 else 'white'} background"


def _look(signs: Signs) -> str:
    if not len(colours := signs.colours[signs.measured]):
        return ""
    red, green, blue = np.exp(np.median(colours[:, 3:6], axis=0))
    tint = "red" if green < 0.45 * red else "orange" if green < 0.75 * red else "pale"
    return f"{tint} tint (green is {green / red:.0%} as strong as red, and blue {blue / red:.0%})"


_DESCRIBERS: dict[Sign, Callable[[Signs], str]] = {
    Sign.FRAME: _frame,
    Sign.FIELD: _field,
    Sign.DEVICE: lambda signs: _usual(signs.devices[signs.measured]),
    Sign.ENCODING: lambda signs: _usual(signs.encodings[signs.measured]),
    Sign.SURROUND: _surround,
    Sign.LOOK: _look,
}
