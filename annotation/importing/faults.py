"""Gathering all that is wrong with a sheet, so that it can be put right in one go."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from annotation.errors import Refusal

SHOWN = 20


class Faults:
    def __init__(self) -> None:
        self._places: dict[str, list[str]] = defaultdict(list)

    def add(self, place: str, cause: str) -> None:
        self._places[cause].append(place)

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """Note a refusal, and carry on after the block."""
        try:
            yield
        except Refusal as refusal:
            self.add(place, str(refusal))

    def refuse_if_any(self) -> None:
        if not self._places:
            return
        lines = [
            f"{first}{f' (and {len(others):,} more)' if others else ''}: {cause}"
            for cause, (first, *others) in self._places.items()
        ]
        if lines[SHOWN:]:
            lines[SHOWN:] = [f"There are {len(lines) - SHOWN:,} more faults."]
        raise Refusal("\n".join(["Nothing was stored.", *lines]))
