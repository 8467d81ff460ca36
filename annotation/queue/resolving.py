"""Applying a changed policy to the grades that a project already has."""

from annotation.models import Purpose, ReadingRequest
from annotation.queue.passes import locked, settle
from jobs.runner import Attempt

CHUNK = 25


def resolve_anew(attempt: Attempt, *, project_id: int) -> None:
    begun = (
        ReadingRequest.objects.current()
        .exclude(protocol_version=None)
        .exclude(purpose=Purpose.IMPORTED)
        .select_related("protocol_version", "photograph__patient", "photograph__consensus")
    )
    ids = list(begun.filter(photograph__project=project_id).values_list("pk", flat=True))
    for start in range(0, len(ids), CHUNK):
        attempt.progress(start, len(ids))
        with attempt.writing(), locked(project_id) as project:
            for request in begun.filter(pk__in=ids[start : start + CHUNK]):
                settle(project, request)
