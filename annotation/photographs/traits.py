"""Measuring the traits of photographs that were stored before imports did it."""

from contextlib import suppress

from annotation.files import DamagedFile
from annotation.models import MeasuredTraits, Photograph
from annotation.photographs.originals import open_original
from imaging.errors import UnreadablePicture
from imaging.render import examine
from jobs.dispatch import enqueue
from jobs.runner import Attempt

TASK = "annotation.measure_traits"
CHUNK = 200


def measure_traits(attempt: Attempt, *, project_id: int, above: int = 0) -> None:
    """Measure one chunk of photographs. The next chunk is a new job, so rounds get a turn."""
    unmeasured = Photograph.objects.filter(project=project_id, pk__gt=above, measured=None)
    photographs = list(unmeasured.only("original", "sha256").order_by("pk")[:CHUNK])
    found = {}
    for done, photograph in enumerate(photographs):
        attempt.progress(done, len(photographs))
        with suppress(DamagedFile, UnreadablePicture), open_original(photograph) as original:
            found[photograph.pk] = examine(original).traits
    with attempt.writing():
        # A patient may have been erased meanwhile.
        remaining = unmeasured.filter(pk__in=found).values_list("pk", flat=True)
        MeasuredTraits.objects.bulk_create(
            MeasuredTraits(photograph_id=pk, traits=found[pk]) for pk in remaining
        )
        if len(photographs) == CHUNK:
            enqueue(TASK, project_id=project_id, above=photographs[-1].pk)
