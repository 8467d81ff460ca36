"""Taking a file in. Once `receive` has returned, the file and its row outlast a power cut."""

import hashlib
from datetime import date
from functools import partial

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from annotation.errors import Conflict
from annotation.files import save_hashed
from annotation.grading.consensus import locked
from annotation.importing.storing import LONGEST_NAME
from annotation.photographs.thumbnails import delete_with_thumbnail
from imaging.errors import UnreadablePicture, check_length
from imaging.tags import HEAD, read_tags
from jobs.dispatch import enqueue
from jobs.models import UNFINISHED, Job, Queue
from learning.arrivals.identifying import Erased, identify
from learning.models import Arrival, Feed

FOLDER = "arrivals"
TASK = "learning.place_arrivals"


class Closed(Conflict):
    """The feed is paused or gone, or its project is archived."""


def receive(
    feed: Feed,
    name: str,
    data: bytes,
    *,
    size: int | None = None,
    day: date | None = None,
    seen_as: str = "",
) -> str:
    """Store a file for the feed's job to place. If it is not stored, say why.

    `size` is that of a file too large to have been read, and `seen_as` is a watched file's digest.
    Raises `Closed`, or an outage such as a full disk, and then the file should come again.
    """
    name, sha256 = name[-LONGEST_NAME:], hashlib.sha256(data).hexdigest()
    arrival = Arrival(feed=feed, name=name, sha256=sha256, day=day or timezone.localdate())
    try:
        check_length(size or len(data))
        arrival.tags = read_tags(data[:HEAD])
    except UnreadablePicture as problem:
        # It may name a patient where no erasure would look, so the tray gets only a note of it.
        arrival.state, arrival.reason = Arrival.State.TRAY, str(problem)
    else:
        # The file is written before the transaction opens, so that graders never wait for a disk.
        arrival.file = save_hashed(f"{FOLDER}/{feed.project_id}", data, "")
        arrival.due_at = timezone.now()
    is_kept = False
    try:
        with locked(feed.project_id):
            refusal = _record(arrival)
            if seen_as:
                feed.seen_files.get_or_create(digest=seen_as)
        is_kept = arrival.pk is not None
    finally:
        if arrival.file and not is_kept:
            arrival.file.delete(save=False)
    return refusal


def start_placing(feed: Feed) -> None:
    """Have a job look at the feed's arrivals. Call this under the project's lock."""
    lock = f"feed {feed.pk}"
    if not Job.objects.filter(lock=lock, status__in=UNFINISHED).exists():
        # Somebody may be waiting at the camera, and the short queue may be training.
        queue = Queue.SCREENING if feed.screens else Queue.SHORT
        enqueue(TASK, lock=lock, queue=queue, project_id=feed.project_id, feed_id=feed.pk)


def start_due_placing() -> None:
    """For the sweep: visits that have waited long enough, and whatever a job has left."""
    due = Arrival.objects.filter(due_at__lte=timezone.now()).order_by()
    if ids := list(due.values_list("feed", flat=True).distinct()):
        for feed in Feed.objects.current().filter(pk__in=ids, project__archived_at=None):
            with locked(feed.project_id):
                start_placing(feed)


def delete_arrivals(arrivals: QuerySet[Arrival]) -> int:
    """Delete and count them. Their files go once the caller's transaction has committed."""
    files = list(arrivals.values_list("file", flat=True))
    arrivals.delete()
    for name in filter(None, files):
        transaction.on_commit(partial(delete_with_thumbnail, name), robust=True)
    return len(files)


def count_erased(feed: Feed) -> None:
    Feed.objects.filter(pk=feed.pk).update(erased=F("erased") + 1)


def _record(arrival: Arrival) -> str:
    feed = arrival.feed
    counts = {"received": F("received") + 1, "received_at": timezone.now()}
    if not Feed.objects.open().filter(pk=feed.pk).update(**counts):
        raise Closed(f"{feed} takes no pictures now.")
    try:
        identify(arrival)
    except Erased as refusal:
        count_erased(feed)
        return str(refusal)
    same_name = feed.arrivals.filter(name=arrival.name)
    same_file = same_name.filter(sha256=arrival.sha256)
    # One that could not be read makes way. In a folder, it may have been this file half written.
    replaced = same_name if feed.kind == Feed.Kind.FOLDER else same_file
    delete_arrivals(replaced.filter(state=Arrival.State.TRAY, fingerprint=""))
    if not same_file.exists():
        arrival.save()
    if arrival.file:
        start_placing(feed)
    return arrival.reason
