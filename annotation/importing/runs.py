"""One run of an import, over all of its attempts."""

from dataclasses import dataclass
from datetime import datetime

from annotation import clock
from annotation.models import Project


@dataclass(frozen=True)
class Run:
    began: datetime
    """When its first attempt did."""
    done: set[int]
    """The photographs that earlier attempts changed."""


def begin(project: Project, action: str, resumed_from: datetime | None) -> Run:
    """Begin or resume an import.

    `action` is what it writes in the audit trail for each photograph.
    """
    if resumed_from is None:
        return Run(clock.now(), set())
    entries = project.audit_entries.filter(action=action, created_at__gte=resumed_from)
    return Run(resumed_from, set(filter(None, entries.values_list("photograph_id", flat=True))))
