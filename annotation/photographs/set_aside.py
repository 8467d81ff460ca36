"""Setting aside pictures that do not belong in their camera's pool, and bringing them back.

A picture that is set aside keeps its file, its details and its grades. It has no consensus and no
open reading, so nothing queues it, trains on it or counts it. Masks and blank frames are set aside
in every camera, and monochrome pictures in a camera that takes colour photographs.
"""

from collections.abc import Collection, Sequence

from django.db.models import Q

from annotation import audit, clock
from annotation.chunks import in_chunks
from annotation.grading.consensus import drop, locked, settle_all
from annotation.grading.eyes import follow_corrections, part_from_eyes
from annotation.grading.requests import WITHDRAWABLE, withdraw_untouched
from annotation.models import (
    Camera,
    Consensus,
    Photograph,
    Project,
    Reading,
    ReadingRequest,
    User,
)
from annotation.models.photographs import PhotographQuerySet, SetAsideReason
from imaging.modality import Modality

SET_ASIDE, BROUGHT_BACK = "photograph.set_aside", "photograph.brought_back"
MONOCHROME_PER_COLOUR = 20
"""A camera is monochrome when it has more than this many monochrome pictures for each in colour.
So a colour photograph that strays into a red-free camera does not empty its pool."""
CHUNK = 200


def pictures_set_aside(project: Project) -> PhotographQuerySet:
    """The pictures that are set aside for their kind or by a manager, and not for their field."""
    return project.photographs.filter(state=Photograph.State.SET_ASIDE).exclude(set_aside_reason="")


def set_aside(
    *,
    actor: User | None,
    project: Project,
    ids: Sequence[int],
    reason: SetAsideReason = SetAsideReason.MANAGER,
) -> int:
    """Set these aside, and count those that were not already."""
    count = 0
    for chunk in in_chunks(ids, CHUNK):
        with locked(project.pk) as project:
            photographs = project.photographs.filter(pk__in=chunk)
            count += _set_aside(actor, project, photographs, reason)
    return count


def bring_back(*, actor: User | None, project: Project, ids: Sequence[int]) -> int:
    """Return these to where they were, for good, and count those that had been set aside.

    A file that is cut short cannot be shown, so it stays where it is.
    """
    count = 0
    for chunk in in_chunks(ids, CHUNK):
        with locked(project.pk) as project:
            photographs = project.photographs.filter(pk__in=chunk)
            photographs = photographs.exclude(set_aside_reason=SetAsideReason.CUT_SHORT)
            photographs.exclude(set_aside_reason="").update(kept=True)
            count += _bring_back(actor, project, photographs)
    return count


def sort_by_modality(camera: Camera, examined: PhotographQuerySet) -> None:
    """Set aside those of these new arrivals that do not belong in the camera's pool.

    They may also show the camera to be of the other kind, and then its earlier monochrome pictures
    follow. The result therefore does not depend on the order in which files arrive. The caller
    holds the project's lock.
    """
    project, was_monochrome = camera.project, _was_monochrome(camera)
    camera.monochrome = _is_monochrome(camera)
    if camera.monochrome != was_monochrome:
        camera.save(update_fields=["monochrome"])
    unkept, new = camera.photographs.filter(kept=False), examined.filter(kept=False)
    for reason in SetAsideReason.MASK, SetAsideReason.BLANK:
        _set_aside(None, project, new.filter(modality=reason), reason)
    if not camera.monochrome:
        grey = (unkept if was_monochrome else new).filter(modality=Modality.MONOCHROME)
        _set_aside(None, project, grey, SetAsideReason.MONOCHROME)
    else:
        grey = (new if was_monochrome else unkept).filter(
            set_aside_reason=SetAsideReason.MONOCHROME
        )
        _bring_back(None, project, grey)


def admit(photograph: Photograph) -> None:
    """Sort a photograph that has just been stored. The caller holds the project's lock."""
    camera = photograph.camera
    usual = Modality.MONOCHROME if _was_monochrome(camera) else Modality.COLOUR
    if photograph.modality != usual:
        sort_by_modality(camera, Photograph.objects.filter(pk=photograph.pk))
        photograph.refresh_from_db(fields=["state", "set_aside_reason"])


def resume(project: Project, ids: Collection[int]) -> None:
    """Put these where their current passes, or the lack of one, say that they belong.

    They have no consensus and no open reading. The caller holds the project's lock.
    """
    rows = Photograph.objects.admitted().filter(pk__in=ids)
    graded_field = Q(field__in=project.graded_fields) if project.graded_fields else Q()
    rows.update(state=Photograph.State.SET_ASIDE)
    rows.filter(graded_field).update(state=Photograph.State.POOL)
    passes = ReadingRequest.objects.current().filter(photograph__in=rows)
    rows.filter(pk__in=passes.values("photograph")).update(state=Photograph.State.QUEUED)
    settle_all(project, list(passes.exclude(protocol_version=None).values_list("pk", flat=True)))
    for request in passes.untouched():
        request.readings.create(project=project, rank=request.priority)
    follow_corrections(project, ids)


def _was_monochrome(camera: Camera) -> bool:
    """Read the camera's kind afresh, since other uploads may change it during an import."""
    return Camera.objects.filter(pk=camera.pk, monochrome=True).exists()


def _is_monochrome(camera: Camera) -> bool:
    """A picture that is not yet examined counts as colour, as nearly all are."""
    monochrome = camera.photographs.filter(modality=Modality.MONOCHROME).count()
    colour = camera.photographs.filter(modality__in=[Modality.COLOUR, ""])
    enough = monochrome // MONOCHROME_PER_COLOUR + 1
    return monochrome > MONOCHROME_PER_COLOUR * colour[:enough].count()


def _set_aside(
    actor: User | None, project: Project, photographs: PhotographQuerySet, reason: SetAsideReason
) -> int:
    ids = list(photographs.admitted().values_list("pk", flat=True))
    for chunk in in_chunks(ids, CHUNK):
        rows = Photograph.objects.filter(pk__in=chunk)
        part_from_eyes(project, chunk, for_good=False)
        withdraw_untouched(project, rows, WITHDRAWABLE)
        drop(Reading.objects.filter(request__photograph__in=chunk))
        Consensus.objects.filter(pk__in=rows.values("consensus")).update(changed_at=clock.now())
        rows.update(state=Photograph.State.SET_ASIDE, set_aside_reason=reason, consensus=None)
        audit.record_each(actor, SET_ASIDE, project, chunk, reason=reason.value)
    return len(ids)


def _bring_back(actor: User | None, project: Project, photographs: PhotographQuerySet) -> int:
    ids = list(photographs.exclude(set_aside_reason="").values_list("pk", flat=True))
    for chunk in in_chunks(ids, CHUNK):
        Photograph.objects.filter(pk__in=chunk).update(set_aside_reason="")
        resume(project, chunk)
        audit.record_each(actor, BROUGHT_BACK, project, chunk)
    return len(ids)
