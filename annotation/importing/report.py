"""What became of each file or row. It never holds a photograph's stored grades."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from django.db.models import TextChoices

from imaging.details.text import counted

if TYPE_CHECKING:  # The readers of sheets import this module.
    from annotation.importing.sheets.legend import Legend

Progress = Callable[[int, int], None]
"""Told how many are done, and of how many."""


class Outcome(TextChoices):
    """What became of a file or a row. Each label is worded to follow a count, as in "3 added"."""

    READY = "ready", "ready to import"
    ADDED = "added", "added"
    NEAR_COPY = "near_copy", "added as a re-saved or resized copy"
    SET_ASIDE = "set_aside", "stored but set aside"
    UPDATED = "updated", "updated"
    UNCHANGED = "unchanged", "already there"
    COPY = "copy", "the same picture as another"
    CONFLICT = "conflict", "with conflicting grades, for adjudication"
    KEPT = "kept", "left as they were"
    NO_PHOTOGRAPH = "no_photograph", "with no photograph"
    NO_ANSWERS = "no_answers", "with no answers"
    FAILED = "failed", "failed"


NEW = (Outcome.ADDED, Outcome.NEAR_COPY, Outcome.SET_ASIDE)


@dataclass(frozen=True)
class ImportResult:
    name: str
    outcome: Outcome
    message: str = ""
    """Completes a sentence that begins with the name."""
    details: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    """Those that the file's name gives."""


@dataclass
class ImportReport:
    results: list[ImportResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    legends: list["Legend"] = field(default_factory=list)
    """How each part of the pattern is being read."""

    def add(self, name: str, outcome: Outcome, message: str = "") -> None:
        self.results.append(ImportResult(name, outcome, message))

    @property
    def counts(self) -> Counter[Outcome]:
        return Counter(result.outcome for result in self.results)

    @property
    def summary(self) -> str:
        counts, parts = self.counts, []
        for outcome in filter(counts.get, Outcome):
            of_rows = outcome in (Outcome.NO_PHOTOGRAPH, Outcome.NO_ANSWERS)
            count = counted(counts[outcome], "row") if of_rows else f"{counts[outcome]:,}"
            parts.append(f"{count} {outcome.label}")
        return "; ".join(parts) + "."
