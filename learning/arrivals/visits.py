"""Screening a visit's pictures once they are all there, or have waited long enough."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import datetime

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.utils import timezone

from annotation.errors import Refusal
from annotation.grading.consensus import locked
from annotation.models import Patient
from annotation.photographs.patients import spellings_of
from jobs.runner import Attempt
from learning.arrivals.receiving import delete_arrivals
from learning.arrivals.tray import put_in_tray
from learning.models import Arrival, Feed, ScreenedImage, ScreenedVisit
from learning.screening.intake import add_to_visit, open_screening, saved
from learning.screening.uploads import MOST_FILES, Upload, UploadDescription
from learning.versions.promotion import promotions_in_force
from methods.decisions.places import SIDES, Places
from methods.decisions.recommendations import Point, Rules


def screen_visits(attempt: Attempt, feed: Feed) -> None:
    waiting = feed.arrivals.filter(state=Arrival.State.WAITING)
    if not (promotion := promotions_in_force(feed.camera).first()):
        with attempt.writing():
            reason = f"cannot be screened until the camera {feed.camera} has a promoted model"
            put_in_tray(waiting, reason)
        return
    unread = feed.arrivals.filter(state=Arrival.State.NEW, due_at__lte=timezone.now())
    # The rest of a patient's pictures may be next in line.
    awaited = set(unread.values_list("patient", flat=True))
    visits: dict[tuple[Patient, str], list[Arrival]] = defaultdict(list)
    for arrival in waiting.select_related("patient"):
        if arrival.patient and arrival.patient_id not in awaited:
            visits[arrival.patient, _label(arrival)].append(arrival)
    for (patient, label), arrivals in visits.items():
        try:
            _screen_if_due(attempt, feed, promotion.version.rules, patient, label, arrivals)
        except ScreenedVisit.DoesNotExist:  # A manager has just corrected or deleted it.
            _postpone(attempt, arrivals, timezone.now())
        except Refusal as refusal:
            with attempt.writing():
                put_in_tray(_rows(arrivals), f"could not be screened: {refusal}".removesuffix("."))


def _label(arrival: Arrival) -> str:
    """Without the day, next year's pictures would pass for a late eye of this visit."""
    return arrival.place.visit or arrival.day.isoformat()


def _screen_if_due(
    attempt: Attempt,
    feed: Feed,
    rules: Rules,
    patient: Patient,
    label: str,
    arrivals: Sequence[Arrival],
) -> None:
    theirs = ScreenedVisit.objects.filter(
        patient__in=list(spellings_of(patient)),
        screening__camera=feed.camera,
        screening__feeds__isnull=False,
    )
    visit = theirs.filter(label=label).select_related("screening__job").last()
    if visit and visit.screening.waiting:
        _postpone(attempt, arrivals, timezone.now())
        return
    fresh = _without_repeats(arrivals, list(theirs))
    due_at = max(arrival.due_at for arrival in arrivals if arrival.due_at)
    if fresh and not (visit or due_at <= timezone.now() or _is_complete(feed, rules, fresh)):
        _postpone(attempt, arrivals, due_at)
        return
    if len(fresh) + (visit.screening.images.count() if visit else 0) > MOST_FILES:
        raise Refusal(f"its visit has more than {MOST_FILES} pictures.")

    with ExitStack() as stack:
        uploads = [_upload(stack, arrival, label) for arrival in fresh]
        originals = stack.enter_context(saved(feed.project, uploads))
        with attempt.writing(), locked(feed.project_id):
            if fresh and visit:
                add_to_visit(feed.actor, visit.pk, uploads, originals)
            elif fresh:
                point = Point(feed.point)
                feed.screenings.add(
                    open_screening(feed.actor, feed.camera, uploads, originals, point)
                )
            delete_arrivals(_rows(arrivals))


def _postpone(attempt: Attempt, arrivals: Sequence[Arrival], until: datetime) -> None:
    if any(arrival.due_at != until for arrival in arrivals):
        with attempt.writing():
            _rows(arrivals).update(due_at=until)


def _without_repeats(arrivals: Sequence[Arrival], visits: Sequence[ScreenedVisit]) -> list[Arrival]:
    """Less the pictures that have come before as the same eye of this patient.

    One that comes as another eye or visit stays, so that its screening shows the mix-up.
    """
    screened = ScreenedImage.objects.filter(
        eye__visit__in=visits, fingerprint__in=[arrival.fingerprint for arrival in arrivals]
    )
    known = set(
        screened.exclude(original="").values_list("fingerprint", "eye__side", "eye__visit__label")
    )
    fresh = []
    for arrival in arrivals:
        picture, visit = (arrival.fingerprint, arrival.place.eye), arrival.place.visit
        if not any(each[:2] == picture and visit in ("", each[2]) for each in known):
            known.add((*picture, _label(arrival)))
            fresh.append(arrival)
    return fresh


def _is_complete(feed: Feed, rules: Rules, arrivals: Sequence[Arrival]) -> bool:
    places = Places.of(arrival.place for arrival in arrivals)
    eyes = [places[places.eyes == side] for side in SIDES]
    return all(
        len(eye) >= feed.pictures_per_eye and all(map(any, rules.showing_required(eye)))
        for eye in eyes
    )


def _upload(stack: ExitStack, arrival: Arrival, label: str) -> Upload:
    assert arrival.patient
    file = UploadedFile(stack.enter_context(arrival.open()), arrival.name)
    place = arrival.place._replace(patient=arrival.patient.unambiguous_id, visit=label)
    return Upload(file, UploadDescription(place, arrival.patient.demographics))


def _rows(arrivals: Sequence[Arrival]) -> QuerySet[Arrival]:
    return Arrival.objects.filter(pk__in=[arrival.pk for arrival in arrivals])
