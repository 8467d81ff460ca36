"""Grading an eye from all its fields at once.

Each field keeps a pass and a consensus of its own, so that what reads labels need not know of
eyes. The readings are all in the first field's pass, which every field's `eye_pass` names, and
`settle` gives its outcome to them all. An eye's passes begin together and are superseded together.

Every function here that writes is called under the project's lock.
"""

from collections import Counter
from collections.abc import Collection

from django.db.models import Exists, OuterRef

from annotation.bulk import among
from annotation.chunks import in_chunks
from annotation.grading.consensus import settle_all, supersede_all
from annotation.grading.requests import open_passes
from annotation.models import Photograph, Project, Purpose, Reading, ReadingRequest
from annotation.models.photographs import PhotographQuerySet
from annotation.photographs.eyes import eye_keys, eye_of

CHUNK = 5000


def gather_fields(project: Project, reading: Reading) -> None:
    """Make the first reading of a pass that of its whole eye, if the protocol grades eyes.

    The reading moves to the first field, since the one that was queued would say why it was. A
    field that was graded singly or imported keeps its label. One that was graded as an eye is
    read again, since this one was missing then.
    """
    request = reading.request
    if not (project.grades_eyes and _begins_an_eye(project, request)):
        return
    fields = list(eye_of(request.photograph))
    if not request.counts:
        if request.protocol_version_id is None:  # Otherwise its photograph was chosen with it.
            request.photograph = fields[0]
        request.eye_pass = request
        request.save(update_fields=["photograph", "eye_pass"])
        return

    current = ReadingRequest.objects.current().filter(photograph__in=fields)
    supersede_all(dict(current.exclude(eye_pass=None).values_list("photograph", "pk")))
    queued = set(current.values_list("photograph", flat=True))
    _queue(project, [each.pk for each in fields if each.pk not in queued], Purpose(request.purpose))
    unopened = {each.photograph_id: each for each in current.untouched()}
    passes = [unopened[each.pk] for each in fields if each.pk in unopened]

    Reading.objects.filter(request__in=passes).exclude(pk=reading.pk).delete()
    reading.request = first = passes[0]
    reading.save(update_fields=["request"])
    shared: dict[str, object] = {"eye_pass": first, "protocol_version": project.protocol_version}
    if any(each.model_findings != first.model_findings for each in passes):
        shared |= {"model_findings": None, "model_number": None}  # It did not judge the whole eye.
    current.untouched().update(priority=request.priority, **shared)
    first.refresh_from_db()


def fields_read(request: ReadingRequest) -> list[Photograph]:
    """The other fields that this pass's readers grade. A late one waits for a pass of its own."""
    if request.eye_pass_id is None:
        return []
    fields = eye_of(request.photograph).exclude(pk=request.photograph_id)
    if request.counts:
        begun = ReadingRequest.objects.current().exclude(protocol_version=None)
        fields = fields.filter(Exists(begun.filter(photograph=OuterRef("pk"))))
    return list(fields)


def photographs_in(passes: Collection[int]) -> set[int]:
    """The ids of these passes' photographs, with every field of those that are an eye's."""
    photographs = ReadingRequest.objects.values_list("photograph", flat=True)
    found: set[int] = set()
    for chunk in in_chunks(passes, CHUNK):
        found.update(photographs.filter(pk__in=among(chunk)))
        found.update(photographs.filter(eye_pass__in=among(chunk)))
    return found


def sharing_label(photograph: Photograph) -> PhotographQuerySet:
    """The photograph, and the other fields of its current pass if that is an eye's."""
    current = ReadingRequest.objects.current()
    eye_pass = current.filter(photograph=photograph).values_list("eye_pass", flat=True).first()
    ids = [photograph.pk]
    if eye_pass:
        ids = list(current.filter(eye_pass=eye_pass).values_list("photograph", flat=True))
    return Photograph.objects.filter(pk__in=ids)


def suits_a_check(project: Project, photograph: Photograph) -> bool:
    """Whether a new reading would be of what its label is about: an eye, or one photograph."""
    if not project.grades_eyes:
        return True
    if not project.protocol.grades_eyes:
        return not photograph.requests.current().exclude(eye_pass=None).exists()
    first, *others = eye_of(photograph).values_list("consensus__answers", flat=True)
    return all(answers == first for answers in others)


def follow_corrections(project: Project, ids: Collection[int]) -> None:
    """These photographs may now be of other eyes, or be back. Let no label outlast its eye.

    A sheet may correct an eye's fields one at a time. So an eye that is whole again before
    anybody has opened it gets back the pass that it had.
    """
    if project.grades_eyes and ids:
        _reunite(project, ids)
        _read_again(project, _of_changed_eyes(ids))


def follow_correction(photograph: Photograph) -> None:
    """As `follow_corrections`, for one that has just been saved and may be saved again."""
    if photograph.project.grades_eyes:
        follow_corrections(photograph.project, [photograph.pk])
        photograph.refresh_from_db(fields=["state", "consensus"])


def part_from_eyes(project: Project, ids: Collection[int], *, for_good: bool) -> None:
    """These photographs are about to go. Their eyes' grades may rest on what only they show."""
    if project.grades_eyes:
        eyes = ReadingRequest.objects.filter(photograph__in=among(ids)).exclude(eye_pass=None)
        eye_passes = set(eyes.values_list("eye_pass", flat=True))
        _read_again(project, eye_passes)
        if for_good:  # What is left of such an eye must never pass for the whole.
            fields = ReadingRequest.objects.filter(eye_pass__in=among(eye_passes))
            waiting = ReadingRequest.objects.current().untouched()
            waiting.filter(
                photograph__in=list(fields.values_list("photograph", flat=True)),
                purpose=Purpose.REGROUPED,
            ).update(purpose=Purpose.REOPENED)


def fields_left_behind(project: Project, ids: Collection[int]) -> int:
    """How many other photographs would be read again, if these went."""
    fields: set[int] = set()
    current = ReadingRequest.objects.current()
    for chunk in in_chunks(ids if project.grades_eyes else (), CHUNK):
        eyes = current.filter(photograph__in=among(chunk)).values("eye_pass")
        fields.update(current.filter(eye_pass__in=eyes).values_list("photograph", flat=True))
    return len(fields.difference(ids))


def _begins_an_eye(project: Project, request: ReadingRequest) -> bool:
    has_begun = request.protocol_version_id if request.counts else request.eye_pass_id
    # A doubted label comes back if nobody can read it, so its pass must leave the others alone.
    if has_begun or request.purpose == Purpose.DOUBTED or not request.photograph.eye:
        return False
    return (request.protocol_version or project.protocol_version).protocol.grades_eyes


def _of_changed_eyes(ids: Collection[int]) -> set[int]:
    """The eye passes near these photographs whose fields are no longer one eye, and all of it."""
    current = ReadingRequest.objects.current().exclude(eye_pass=None)
    patients = set(Photograph.objects.filter(pk__in=among(ids)).values_list("patient", flat=True))
    near = current.filter(photograph__patient__in=among(patients)).values_list(
        "eye_pass", flat=True
    )
    passes = dict(
        current.filter(eye_pass__in=among(set(near))).values_list("photograph", "eye_pass")
    )
    keys = eye_keys(Photograph.objects.filter(pk__in=among(passes)))
    pairs = {(eye_pass, keys[photograph]) for photograph, eye_pass in passes.items()}
    counts = Counter(each for pair in pairs for each in pair)
    return {eye_pass for eye_pass, eye in pairs if counts[eye_pass] > 1 or counts[eye] > 1}


def _read_again(project: Project, eye_passes: Collection[int]) -> None:
    current = ReadingRequest.objects.current().filter(eye_pass__in=among(eye_passes))
    passes = dict(current.values_list("photograph", "pk"))
    supersede_all(passes)
    _queue(project, list(passes), Purpose.REGROUPED)


def _reunite(project: Project, ids: Collection[int]) -> None:
    waiting = ReadingRequest.objects.current().untouched().filter(purpose=Purpose.REGROUPED)
    regrouped = list(waiting.filter(photograph__in=among(ids)).values_list("photograph", flat=True))
    earlier = ReadingRequest.objects.filter(superseded=True).exclude(eye_pass=None).order_by("pk")
    latest = dict(earlier.filter(photograph__in=regrouped).values_list("photograph", "eye_pass"))
    for eye_pass in set(latest.values()):
        passes = dict(earlier.filter(eye_pass=eye_pass).values_list("photograph", "pk"))
        unopened = waiting.filter(photograph__in=passes, photograph__set_aside_reason="")
        eyes = set(eye_keys(Photograph.objects.filter(pk__in=passes)).values())
        if len(eyes) == 1 and unopened.count() == len(passes):
            unopened.delete()
            ReadingRequest.objects.filter(pk__in=passes.values()).update(superseded=False)
            settle_all(project, [eye_pass])


def _queue(project: Project, ids: list[int], purpose: Purpose) -> None:
    Photograph.objects.filter(pk__in=among(ids)).update(state=Photograph.State.QUEUED)
    open_passes(project, [(pk, purpose) for pk in ids])
