"""Gathering all that is wrong with a sheet, so that it can be put right in one go."""

import re
from collections import defaultdict
from dataclasses import dataclass

from imaging.details.errors import Refusal

SHOWN = 20
OF_A_KIND = 3


class Faults:
    def __init__(self) -> None:
        self._places: dict[str, list[str]] = defaultdict(list)

    def add(self, place: str, cause: str) -> None:
        self._places[cause].append(place)

    def at(self, place: str) -> "_Noting":
        """Note a refusal, and carry on after the block."""
        return _Noting(self, place)

    def refuse_if_any(self) -> None:
        if not self._places:
            return
        # One mistake often spoils every row, and must not crowd out the others.
        kinds: dict[str, list[str]] = defaultdict(list)
        for cause, (first, *others) in self._places.items():
            more = f" (and {len(others):,} more)" if others else ""
            kinds[re.sub(r"“.*?”|'.*'|\d", "", cause)].append(f"{first}{more}: {cause}")
        lines = [line for kind in kinds.values() for line in kind[:OF_A_KIND]][:SHOWN]
        if unshown := len(self._places) - len(lines):
            lines.append(f"… and {unshown:,} more like these.")
        raise Refusal("\n".join(["Nothing was stored.", *lines]))


@dataclass(slots=True)
class _Noting:
    """A class, since it is entered for every cell, and `contextmanager` is slow."""

    faults: Faults
    place: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if is_refusal := isinstance(error, Refusal):
            self.faults.add(self.place, str(error))
        return is_refusal
