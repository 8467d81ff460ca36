"""Dividing photographs by one sign after another, the surest first, until no part divides."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from methods.decisions.places import any_in, first_rows
from methods.sources.gaps import Discriminant, find_divides, find_gap
from methods.sources.signs import COMPONENTS, Sign, Signs

FEWEST_PATIENTS = 5
FEWEST_FOR_LOOK = 40
PATIENTS_PER_COMPONENT = 8
"""With fewer, some direction shows a gap by chance."""
UNPLACED = -1

SAME_FRAME, NEARBY_FRAME = 0.01, 0.04
SAME_SHAPE, GLOW = 0.01, 0.08
SAME_SURROUND = 15
SAME_COLOUR = 0.02
SAME_EMBEDDING = 0.1
MOST_VISITS_DIVIDED = 0.3
COLOUR_AGREEMENT = 0.85
DARK, BLURRED = 0.4, 0.55
"""Shares of the other side's brightness and detail."""

Parts = np.ndarray | None
"""(n,) The number of each photograph's part, or `UNPLACED`. None if they do not divide."""


@dataclass(frozen=True, eq=False)
class Source:
    rows: np.ndarray
    told_by: tuple[Sign, ...]


def find_sources(signs: Signs) -> list[Source]:
    """The sources, largest first. Strays, and what cannot yet be placed, are in none of them.

    The rows must be in random order, as the first thousand stand for all where the work
    would grow faster than their number.
    """
    found = _divide(signs, np.arange(len(signs)), ()) if len(signs) else ()
    return sorted(found, key=lambda source: -len(source.rows))


def _divide(signs: Signs, rows: np.ndarray, told_by: tuple[Sign, ...]) -> Iterator[Source]:
    these = signs[rows]
    for sign, divider in DIVIDERS.items():
        if (parts := divider(these)) is not None:
            for number in set(np.unique(parts).tolist()) - {UNPLACED}:
                part = rows[parts == number]
                if len(np.unique(signs.patients[part])) >= FEWEST_PATIENTS:
                    yield from _divide(signs, part, tuple(dict.fromkeys([*told_by, sign])))
            return
    yield Source(rows, told_by)


def _by_frame(signs: Signs) -> Parts:
    """By sizes that stand out from those around them, or else by a gap between sizes.

    Where each picture was cropped to its field, sizes run together and none stands out.
    """
    sides = np.log(signs.frames)
    firsts, parts = first_rows(signs.patients), np.zeros(len(signs), int)
    for number, (size, count) in enumerate(Counter(map(tuple, sides[firsts])).most_common(), 1):
        if count < FEWEST_PATIENTS:
            break
        distances = np.abs(sides - size).max(axis=1)
        same, nearby = distances <= SAME_FRAME, distances <= NEARBY_FRAME
        if same[firsts].sum() >= 0.9 * nearby[firsts].sum():
            parts[same & (parts == 0)] = number
    if np.ptp(parts):
        return parts
    return next(_cuts(signs, np.column_stack([sides, np.diff(sides)]), SAME_FRAME), None)


def _by_field(signs: Signs) -> Parts:
    """The edge of a dark field is hard to find, and a glow widens a hazy one a little."""
    for side in _cuts(signs, signs.shapes, SAME_SHAPE):
        one, other = (np.median(signs.shapes[each], axis=0) for each in (side, ~side))
        is_glow = np.abs(one - other).max() < GLOW and _is_blurred(signs, side)
        if not (is_glow or _is_dark(signs, side) or _divides_visits(signs, side)):
            return side
    return None


def _by_name(signs: Signs, names: np.ndarray) -> Parts:
    if len(np.unique(names[signs.measured])) < 2:
        return None
    return np.where(signs.measured, np.unique(names, return_inverse=True)[1], UNPLACED)


def _by_surround(signs: Signs) -> Parts:
    known = signs[signs.measured]
    for side in _cuts(known, known.surrounds[:, None], SAME_SURROUND) if len(known) else ():
        if not _divides_visits(known, side):
            return _spread(side, signs.measured)
    return None


def _by_look(signs: Signs) -> Parts:
    """By a gap among the embeddings, or else among the colours.

    Embeddings also see lesions, the side of the disc and blur. So their gap counts only if the
    colours, which see none of these, can tell its sides apart. The colours then place whatever is
    not embedded.
    """
    known = signs[signs.measured]
    embedded = known[known.embedded]
    patients = len(np.unique(embedded.patients))
    components = embedded.embeddings[:, : min(COMPONENTS, patients // PATIENTS_PER_COMPONENT)]
    for side in _sides(embedded, components, least=SAME_EMBEDDING):
        by_colour = Discriminant.between(embedded.colours, side, least=SAME_COLOUR)
        agrees = by_colour.side_of(embedded.colours) == side
        agreement = (agrees[side].mean() + agrees[~side].mean()) / 2
        if agreement >= COLOUR_AGREEMENT and _could_be_devices(embedded, side):
            parts = by_colour.side_of(known.colours)
            parts[known.embedded] = side
            return _spread(parts, signs.measured)
    for side in _sides(known, known.colours, least=SAME_COLOUR):
        if _could_be_devices(known, side):
            return _spread(side, signs.measured)
    return None


DIVIDERS: dict[Sign, Callable[[Signs], Parts]] = {
    Sign.FRAME: _by_frame,
    Sign.FIELD: _by_field,
    Sign.DEVICE: lambda signs: _by_name(signs, signs.devices),
    Sign.ENCODING: lambda signs: _by_name(signs, signs.encodings),
    Sign.SURROUND: _by_surround,
    Sign.LOOK: _by_look,
}


def _cuts(signs: Signs, measures: np.ndarray, least: float) -> Iterator[np.ndarray]:
    """For each of `measures` (n, k) that has a gap, the side of each photograph. Clearest first."""
    firsts = first_rows(signs.patients)
    gaps = [(gap, each) for each in measures.T if (gap := find_gap(each[firsts], least))]
    for gap, values in sorted(gaps, key=lambda found: found[0].chance):
        yield values > gap.middle


def _sides(signs: Signs, points: np.ndarray, *, least: float) -> Iterator[np.ndarray]:
    """For each gap among `points` (n, k), the side of each photograph.

    The widest may be between left and right eyes, and hide others. So when the caller asks for
    more, that direction is taken out, and the search goes on without it.
    """
    firsts = first_rows(signs.patients)
    if len(firsts) < FEWEST_FOR_LOOK:
        return
    for _ in range(min(3, points.shape[1])):
        sides = [plane.side_of(points) for plane in find_divides(points, firsts, least=least)]
        if not sides:
            return
        yield from sides
        widest = points[sides[0]].mean(axis=0) - points[~sides[0]].mean(axis=0)
        points = points - np.outer(points @ widest, widest) / (widest @ widest)


def _could_be_devices(signs: Signs, side: np.ndarray) -> bool:
    return not (_is_blurred(signs, side) or _is_dark(signs, side) or _divides_visits(signs, side))


def _is_blurred(signs: Signs, side: np.ndarray) -> bool:
    return _either_has_less(signs.details, side, BLURRED)


def _is_dark(signs: Signs, side: np.ndarray) -> bool:
    return _either_has_less(np.exp(signs.colours.max(axis=1)), side, DARK)


def _either_has_less(values: np.ndarray, side: np.ndarray, share: float) -> bool:
    """Whether one side's median is below this share of the other's. NaN is left out."""
    known = [values[each & ~np.isnan(values)] for each in (side, ~side)]
    if not all(map(len, known)):
        return False
    lower, higher = sorted(np.median(each) for each in known)
    return bool(lower < share * higher)


def _divides_visits(signs: Signs, side: np.ndarray) -> bool:
    """Whether it often parts the photographs of one visit, as eye, field and quality do."""
    _, visits, sizes = np.unique(signs.visits, return_inverse=True, return_counts=True)
    on_one, on_other = (any_in(visits, each)[sizes > 1] for each in (side, ~side))
    divided = np.sum(on_one & on_other)
    return bool(divided > max(1, MOST_VISITS_DIVIDED * min(on_one.sum(), on_other.sum())))


def _spread(side: np.ndarray, known: np.ndarray) -> np.ndarray:
    parts = np.full(len(known), UNPLACED)
    parts[known] = side
    return parts
