"""What somebody asks to have exported."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import TextChoices

from annotation.grading.policies import Resolution

PENDING = "pending"
"""The resolution of a row that has no label yet."""
WITHDRAWN = "withdrawn"
"""The resolution of a row that has left the selection since the time that was asked about."""
FINAL = "final"
"""Stands for every resolution that gives a label."""
NO_ATTRIBUTES = "none"
ATTRIBUTES_HELP = (
    f"Names with commas between them, or {NO_ATTRIBUTES}. By default all, or none with pseudonyms."
)

LABELLED = [each for each in Resolution.values if each != Resolution.EXCLUDED]
RESOLUTIONS = [FINAL, *Resolution.values, PENDING]


class RowLevel(TextChoices):
    IMAGE = "image", "Photograph"
    EYE = "eye", "Eye, at each visit"
    PATIENT = "patient", "Patient, at each visit"
    GRADE = "grade", "Individual grade"


@dataclass(frozen=True)
class Selection:
    level: str = RowLevel.IMAGE.value
    camera: str = ""
    split: str = ""
    resolution: tuple[str, ...] = ()
    """With none, every final label."""
    changed_since: datetime | None = None
    pseudonyms: bool = False
    attributes: str = ""
    """As `ATTRIBUTES_HELP` says."""

    @classmethod
    def among(cls, given: dict[str, Any]) -> "Selection":
        """Pick a selection out of a form's, a request's or a command's values."""
        chosen = {name: given[name] for name in cls.__dataclass_fields__ if given.get(name)}
        chosen["resolution"] = tuple(sorted(chosen.get("resolution", ())))
        return cls(**chosen)

    @property
    def resolutions(self) -> set[str]:
        asked = set(self.resolution or [FINAL])
        return (asked | set(LABELLED) if FINAL in asked else asked) - {FINAL}

    @property
    def settings(self) -> dict[str, Any]:
        """What was chosen, as JSON."""
        since = self.changed_since and self.changed_since.isoformat()
        given = vars(self) | {"resolution": list(self.resolution), "changed_since": since}
        return {name: value for name, value in given.items() if value}
