"""Putting photographs in the queue, and taking back those that nobody has opened."""

from collections.abc import Collection, Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation import bulk
from annotation.compiled import compiled_once
from annotation.grading.consensus import locked
from annotation.models import (
    Camera,
    Patient,
    Photograph,
    Project,
    Purpose,
    Reading,
    ReadingRequest,
    Sighting,
    Split,
)

PRIORITY = {
    Purpose.MANAGER: 10,
    Purpose.REOPENED: 10,
    Purpose.REGROUPED: 10,
    Purpose.IMPORTED: 20,
    Purpose.BATCH: 20,
    Purpose.HELD_OUT: 20,
    Purpose.DOUBTED: 20,
    Purpose.STUDY: 30,
    Purpose.GOLD: 30,
    Purpose.REPEAT: 30,
    Purpose.RESERVE: 40,
    Purpose.RANDOM: 50,
}
WITHDRAWABLE = set(Purpose) - {Purpose.REOPENED, Purpose.REGROUPED, Purpose.DOUBTED}
"""The others follow an earlier pass, so their photographs cannot go back to the pool."""


def request_readings(project: Project, wanted: Sequence[tuple[int, Purpose]]) -> list[int]:
    """Queue those of these photographs that are in the pool, and return their ids.

    Within a priority they are read in the order given.
    """
    with locked(project.pk):
        free = set(_in_pool(project.pk, [pk for pk, _ in wanted]))
        queued = [{"id": pk, "state": Photograph.State.QUEUED.value} for pk in free]
        bulk.update(Photograph, ["state"], queued)
        open_passes(project, [(pk, purpose) for pk, purpose in dict(wanted).items() if pk in free])
    return [pk for pk, _ in wanted if pk in free]


@compiled_once
def _in_pool(project: int, ids: list[int]) -> QuerySet[Photograph, int]:
    pool = Photograph.objects.in_pool().filter(project=project)
    return bulk.by_id(pool, ids).values_list("pk", flat=True)


def open_passes(project: Project, wanted: Sequence[tuple[int, Purpose]]) -> None:
    """Open a pass for each of these photographs.

    A pass starts with one reading. The policy opens the others when that one is claimed.
    """
    passes = [
        {"photograph_id": pk, "purpose": why, "priority": PRIORITY[why]} for pk, why in wanted
    ]
    ids = bulk.insert(ReadingRequest(), passes)
    readings = [
        {"request_id": pk, "rank": each["priority"]} for pk, each in zip(ids, passes, strict=True)
    ]
    bulk.insert(Reading(project=project), readings)


def withdraw_untouched(
    project: Project, photographs: QuerySet[Photograph], purposes: Collection[Purpose]
) -> None:
    """Return these photographs to the pool, if queued for these purposes and not yet opened."""
    with locked(project.pk):
        requests = (
            ReadingRequest.objects.current()
            .untouched()
            .filter(photograph__in=photographs.filter(state=Photograph.State.QUEUED))
            .filter(purpose__in=purposes)
        )
        ids = list(requests.values_list("photograph", flat=True))
        requests.delete()
        Photograph.objects.filter(pk__in=ids).update(state=Photograph.State.POOL)


def next_visits(photographs: QuerySet[Photograph], at_least: int) -> QuerySet[Photograph, int]:
    """The ids of the next whole visits in the fixed random order that are still in the pool."""
    pool = photographs.filter(state=Photograph.State.POOL)
    visits = pool.filter(draw__in=pool.order_by("draw").values("draw")[:at_least])
    return visits.order_by("draw", "-eye", "field", "pk").values_list("pk", flat=True)


def picked() -> Q:
    """A filter for photographs that are in the project because of how they were screened."""
    return Q(Exists(Sighting.objects.filter(photograph=OuterRef("pk"), picked=True)))


def reached_by_draw(camera: Camera) -> Q:
    """A filter for the held-out photographs that the fixed random order has reached.

    One that was graded out of turn, by import or at a manager's wish, may have been chosen for
    what it shows. It describes the clinic only once every visit before it has been queued too.
    Test need not wait for validation, which rounds may never draw.
    """
    pool = camera.photographs.held_out().in_pool().order_by("draw")
    passed = ~Q(state=Photograph.State.SET_ASIDE) & ~picked()
    for split in Split.VALIDATION, Split.TEST:
        # Without this, a side that has no patients is sought through the whole pool.
        has_patients = Exists(Patient.objects.filter(project=camera.project_id, split=split))
        if waiting := pool.filter(has_patients, patient__split=split).first():
            passed &= ~Q(patient__split=split) | Q(draw__lt=waiting.draw)
    return Q(drawn=True) | passed


def mark_drawn(camera: Camera) -> None:
    """Record which held-out photographs the random order has reached, so later imports cannot undo
    it.
    """
    camera.photographs.held_out().filter(reached_by_draw(camera), drawn=False).update(drawn=True)
