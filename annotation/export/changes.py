"""Which rows may differ from those that a script fetched earlier.

Each of these changes is stamped under the project's lock, as an export's `as_of` is. So one that
an export did not see is always stamped later than it: `annotation.clock` never goes back.
"""

from datetime import datetime
from functools import reduce
from operator import or_

from django.db.models import Exists, OuterRef, Q

from annotation.models import Consensus, Grade, Project
from annotation.photographs.set_aside import BROUGHT_BACK, SET_ASIDE, pictures_set_aside

REMOVED, VISIT_CHANGED = "photograph.removed", "photograph.visit_changed"
GRADES_UNDONE, GRADE_WITHDRAWN = "grades.undone", "grade.withdrawn"
ACTIONS_ON_EVERY_ROW = ["camera.renamed", "project.configured", "protocol.published"]
ACTIONS_ON_ONE_ROW = [
    *("photograph.added", "photograph.described", "photograph.moved"),
    *(SET_ASIDE, BROUGHT_BACK, VISIT_CHANGED, GRADES_UNDONE, GRADE_WITHDRAWN),
]


def since(project: Project, time: datetime, unit: str) -> Q:
    """A filter for changed photographs. With the unit "patient", it takes their patients' too."""
    entries = project.audit_entries.filter(created_at__gte=time)
    if entries.filter(action__in=ACTIONS_ON_EVERY_ROW).exists():
        return Q(project=project)
    ways = [
        Consensus.objects.filter(changed_at__gte=time).values("request__photograph"),
        entries.filter(action__in=ACTIONS_ON_ONE_ROW).values("photograph_id"),
        project.patients.filter(moved_at__gte=time).values("photographs"),
    ]
    changed = reduce(or_, (Q(pk__in=way) for way in ways))
    if unit == "pk":
        return changed
    # A photograph that was given to another patient joins the two, so the one it left is here too.
    return Q(patient__group__in=project.photographs.filter(changed).values("patient__group"))


def graded_since(time: datetime) -> Q:
    """A filter for the photographs with a new grade, which need not have changed their label."""
    grades = Grade.objects.filter(created_at__gte=time)
    return Q(pk__in=grades.values("reading__request__photograph"))


def ever_labelled(unit: str) -> Exists:
    """A filter for the photographs, or patients, of which a script may hold a row."""
    return Exists(Consensus.objects.filter(**{f"request__photograph__{unit}": OuterRef(unit)}))


def set_aside_since(project: Project, time: datetime) -> list[int]:
    entries = project.audit_entries.filter(action=SET_ASIDE, created_at__gte=time)
    pictures = pictures_set_aside(project).filter(pk__in=entries.values("photograph_id"))
    return sorted(pictures.values_list("pk", flat=True))


def removed_since(project: Project, time: datetime) -> list[int]:
    entries = project.audit_entries.filter(action=REMOVED, created_at__gte=time)
    return sorted(filter(None, entries.values_list("photograph_id", flat=True)))


def erased_since(project: Project, time: datetime) -> list[int]:
    entries = project.audit_entries.filter(action="patient.erased", created_at__gte=time)
    erasures = project.erasures.filter(pk__in=[each.details["erasure"] for each in entries])
    return sorted(pk for ids in erasures.values_list("photographs", flat=True) for pk in ids)
