"""A feed's job: reading each new arrival, and taking it where it belongs."""

import time
from datetime import timedelta
from uuid import UUID, uuid5

from django.db.models import QuerySet
from django.utils import timezone

from annotation.errors import Refusal
from annotation.files import DamagedFile
from annotation.grading.consensus import locked
from annotation.importing.history import record_of
from annotation.importing.storing import FILE_FAULTS, ExaminedFile, examine_bytes, store
from annotation.models import Import
from annotation.photographs.storing import Details
from imaging.render import Facts
from jobs.outages import outage_behind
from jobs.runner import Attempt
from learning.arrivals.identifying import Erased, describe, identify
from learning.arrivals.receiving import count_erased, delete_arrivals
from learning.arrivals.tray import forget_patients, put_in_tray
from learning.arrivals.visits import screen_visits
from learning.models import Arrival, Feed

BATCH_SECONDS = 5
"""Then the job ends, so that a backlog holds up no other job. The sweep starts the next."""
AGAIN_AFTER = timedelta(minutes=1)
MOST_TRIES = 3
KEEPS_FAILING = f"could not be placed in {MOST_TRIES} tries. An admin can see why under Jobs"
_IMPORTS = UUID("0b6f3f55-3c0e-4f0b-8f43-6d1d5a0c9e72")


def place_arrivals(attempt: Attempt, feed_id: int) -> None:
    feeds = Feed.objects.current().filter(pk=feed_id, project__archived_at=None)
    deadline = time.monotonic() + BATCH_SECONDS
    try:
        # The feed is read anew each time, since a manager may change it.
        while (feed := feeds.first()) and (arrival := _unread(feed).first()):
            _place(attempt, arrival)
            if time.monotonic() > deadline:
                break
        if feed and feed.screens:
            screen_visits(attempt, feed)
    except Exception as error:
        if outage_behind(error):  # No file is to blame, and the next would fare no better.
            due = Arrival.objects.filter(feed=feed_id).exclude(due_at=None)
            due.update(due_at=timezone.now() + AGAIN_AFTER, tries=0)
        raise


def _unread(feed: Feed) -> QuerySet[Arrival]:
    due = feed.arrivals.filter(due_at__lte=timezone.now())
    return due.filter(state=Arrival.State.NEW) if feed.screens else due


def _place(attempt: Attempt, arrival: Arrival) -> None:
    feed, row = arrival.feed, Arrival.objects.filter(pk=arrival.pk)
    with attempt.writing():
        if arrival.tries >= MOST_TRIES:
            put_in_tray(row, KEEPS_FAILING)
            return
        # Should this file kill the worker, the others go first, and it does not do so for ever.
        row.update(tries=arrival.tries + 1, due_at=timezone.now() + AGAIN_AFTER)
    try:
        examined = _examine(arrival)
        if _is_ready(attempt, arrival) and not feed.screens:
            _import(arrival, examined)
            with attempt.writing():
                delete_arrivals(row)
    except FILE_FAULTS as fault:
        with attempt.writing():
            put_in_tray(row, str(fault))


def _examine(arrival: Arrival) -> ExaminedFile:
    try:
        with arrival.open() as file:
            data = file.read()
    except DamagedFile:
        Arrival.objects.filter(pk=arrival.pk).update(fingerprint="")
        raise Refusal("was lost or damaged on the server. Send it again") from None
    examined = examine_bytes(data, None)
    facts = examined.found
    assert isinstance(facts, Facts)
    arrival.fingerprint, arrival.sketch = facts.fingerprint, facts.sketch
    arrival.outline = arrival.feed.camera.mask_outline or facts.outline
    return examined


def _is_ready(attempt: Attempt, arrival: Arrival) -> bool:
    """Whether it can be placed. If not, it has gone to the tray, or is deleted as an erased one."""
    feed, row = arrival.feed, Arrival.objects.filter(pk=arrival.pk)
    former = arrival.patient_id
    with attempt.writing(), locked(feed.project_id) as project:
        try:
            reason = identify(arrival)
        except Erased:
            count_erased(feed)
            delete_arrivals(row)
            forget_patients(project, {former})
            return False
        arrival.save(update_fields=["details", "patient", "fingerprint", "sketch", "outline"])
        forget_patients(project, {former} - {arrival.patient_id})
        if reason:
            put_in_tray(row, reason)
        elif feed.screens:
            due_at = timezone.now() + timedelta(minutes=feed.wait_minutes)
            row.update(state=Arrival.State.WAITING, due_at=due_at, tries=0)
    return not reason


def _import(arrival: Arrival, examined: ExaminedFile) -> None:
    """A feed's pictures of one day are one import, which can be undone like any other."""
    feed, description = arrival.feed, describe(arrival)
    key = uuid5(_IMPORTS, f"{feed.pk} {timezone.localdate()}")
    details = Details(
        name=arrival.name,
        folder=feed.name,
        patient=description.place.patient,
        visit=description.place.visit,
        eye=description.place.eye,
        field_name=description.place.field,
        demographics=description.demographics,
        import_record=record_of(feed.project, feed.actor, Import.Kind.PHOTOGRAPHS, key),
    )
    store(
        actor=feed.actor,
        project=feed.project,
        camera_name=feed.camera.name,
        examined=examined,
        details=details,
    )
