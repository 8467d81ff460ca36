"""Stand-ins for what could identify somebody. They are stable, and hold in one project only."""

from datetime import date

from annotation.models import Project

DIGITS = 16
DAYS = 1_000_000


def pseudonym(project: Project, kind: str, *subject: object) -> str:
    """It begins with the kind's initial, so that no spreadsheet takes it for a number."""
    return kind[0] + project.digest(kind, *subject)[:DIGITS]


def visit_pseudonym(project: Project, patient: object, visit: str) -> str:
    """A date becomes a count of days from the patient's own secret day, which keeps intervals."""
    try:
        day = date.fromisoformat(visit).toordinal()
    except ValueError:
        return pseudonym(project, "visit", patient, visit)
    return f"d{day + int(project.digest('first day', patient), 16) % DAYS:07}"
