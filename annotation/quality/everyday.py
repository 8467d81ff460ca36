"""The grades behind a project's quality figures, whoever the viewer is.

A process keeps a large project's grades between views, and reads again only those of photographs
that may have changed. After anything but everyday grading it reads them all.
"""

from datetime import datetime, timedelta

from django.core.cache import cache
from django.db.models import Q, QuerySet

from annotation import clock
from annotation.bulk import among
from annotation.chunks import in_chunks
from annotation.grading.consensus import locked
from annotation.grading.policies import Stage
from annotation.models import (
    AuditEntry,
    Consensus,
    Grade,
    Photograph,
    Project,
    Reading,
    ReadingRequest,
)
from annotation.photographs.renditions import VIEWED
from annotation.quality.table import PHOTOGRAPH, RawGrades, read

WORTH_KEEPING = 5000
"""Fewer grades than this are read in a few hundredths of a second."""
KEPT_FOR = timedelta(days=1)
EVERYDAY_ACTIONS = [
    *("grade.submitted", "grade.amended", "ruling.submitted", "ruling.amended"),
    *("reading.skipped", "round.started_itself", VIEWED),
]
CHUNK = 5000


def disputes_of(project: Project) -> QuerySet[Reading]:
    return project.readings.filter(state__in=Reading.UNFILLED, stage=Stage.ADJUDICATION)


def everyday_grades(project: Project) -> RawGrades:
    """The grades of photographs that have a consensus or await a ruling, less reader studies'."""
    standing = Grade.objects.standing()
    # The double negative hides the index of studies, in which SQLite would look for None.
    passes = ReadingRequest.objects.filter(~Q(~Q(study=None)), superseded=False)
    concluded = Q(photograph__state__in=[Photograph.State.FINAL, Photograph.State.EXCLUDED])
    in_dispute = Q(pk__in=disputes_of(project).values("request"))
    # Changes are stamped under the lock, so one that the queries below miss is stamped later.
    with locked(project.pk):
        as_of, disputed = clock.now(), _disputed(project)
    key = f"grades-of-{project.digest('quality')}"
    kept_at, disputed_then, grades = cache.get(key, (None, None, None))
    if kept_at and not _upset_since(project, kept_at):
        # A dispute can begin or end with no stamp, when a job applies a new policy.
        changed = _stamped_since(project, kept_at) | (disputed ^ disputed_then)
    else:
        # By camera and state, the `camera_census` index has all that is needed of a photograph.
        finished = passes.filter(concluded, photograph__camera__in=project.cameras.all())
        grades = read(finished, standing)
        changed = disputed
    grades = grades.without(changed)
    for chunk in in_chunks(changed, CHUNK):
        chosen = passes.filter(concluded | in_dispute, photograph__in=among(chunk))
        grades = read(chosen, standing, onto=grades)
    if len(grades.rows) >= WORTH_KEEPING:
        cache.set(key, (as_of, disputed, grades), KEPT_FOR.total_seconds())
    return grades


def _disputed(project: Project) -> set[int]:
    return set(disputes_of(project).values_list("request__photograph", flat=True))


def _upset_since(project: Project, time: datetime) -> bool:
    entries = AuditEntry.objects.filter(created_at__gte=time).exclude(action__in=EVERYDAY_ACTIONS)
    return project.pk in entries.values_list("project", flat=True)


def _stamped_since(project: Project, time: datetime) -> set[int]:
    """The photographs with a new grade, or whose consensus was reached, withdrawn or restored."""
    graded = Grade.objects.filter(created_at__gte=time).values_list("reading__project", PHOTOGRAPH)
    concluded = Consensus.objects.filter(changed_at__gte=time).values_list(
        "request__photograph__project", "request__photograph"
    )
    # With the project in the queries, SQLite would start from it and not from the time.
    return {photograph for owner, photograph in [*graded, *concluded] if owner == project.pk}
