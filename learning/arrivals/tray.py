"""The tray, where what cannot be placed waits for a manager."""

from collections.abc import Collection, Mapping

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone

from annotation import audit
from annotation.errors import Conflict, Refusal
from annotation.grading.consensus import locked
from annotation.models import Project, User
from annotation.photographs.renditions import (
    checked_size,
    jpeg_response,
    rendition_of,
    this_sitting,
)
from learning.arrivals.identifying import Erased, describe, identify
from learning.arrivals.receiving import delete_arrivals, start_placing
from learning.corrections.photographs import tidy_patients
from learning.models import Arrival, Feed


def arrivals_of(project: Project) -> QuerySet[Arrival]:
    arrivals = Arrival.objects.filter(feed__project=project)
    return arrivals.select_related("feed__project", "feed__camera")


def tray_of(project: Project) -> QuerySet[Arrival]:
    return arrivals_of(project).filter(state=Arrival.State.TRAY)


def put_in_tray(arrivals: QuerySet[Arrival], reason: str) -> None:
    arrivals.update(state=Arrival.State.TRAY, reason=reason, due_at=None)


def forget_patients(project: Project, ids: Collection[int | None]) -> None:
    """These have lost an arrival. The row of one who was known only by that goes too."""
    if known := list(filter(None, ids)):
        tidy_patients(project, known)


def give_details(
    *, actor: User | None, project: Project, arrival_id: int, texts: Mapping[str, str]
) -> None:
    """Give a file in the tray these fields of `Place`, and have it placed.

    If it still could not be, nothing changes.
    """
    with locked(project.pk):
        arrival = _chosen(project, [arrival_id]).get()
        if not arrival.is_kept:
            raise Refusal(f"{arrival.name} {arrival.reason}. It was not kept, so discard it.")
        former = arrival.patient_id
        arrival.given = arrival.details | {name: text.strip() for name, text in texts.items()}
        try:
            describe(arrival)
        except Refusal as refusal:
            raise Refusal(f"{arrival.name}: {refusal}") from None
        try:
            problem = identify(arrival)
        except Erased as refusal:
            problem = str(refusal)
        if problem:
            raise Refusal(f"{arrival.name} {problem}.")
        arrival.save(update_fields=["given", "details", "patient"])
        forget_patients(project, {former} - {arrival.patient_id})
        _try_again(Arrival.objects.filter(pk=arrival.pk))
        audit.record(actor, "arrival.described", project, number=arrival.pk)


def retry(*, actor: User | None, project: Project, ids: Collection[int] | None) -> int:
    """Have these placed by their feeds' settings as they now are, and count them. None is all."""
    with locked(project.pk):
        if count := _try_again(_chosen(project, ids).exclude(file="")):
            audit.record(actor, "arrivals.retried", project, count=count)
    return count


def discard(*, actor: User | None, project: Project, ids: Collection[int] | None) -> int:
    """Delete the server's copies of these, and count them. None is all of the tray."""
    with locked(project.pk):
        chosen = _chosen(project, ids)
        patients = set(chosen.values_list("patient", flat=True))
        if count := delete_arrivals(chosen):
            forget_patients(project, patients)
            audit.record(actor, "arrivals.discarded", project, count=count)
    return count


def arrival_picture(user: User, project: Project, arrival_id: int, size: str) -> HttpResponse:
    """One entry in the audit trail stands for a sitting with the tray's pictures."""
    arrival = get_object_or_404(tray_of(project).exclude(fingerprint=""), pk=arrival_id)
    jpeg = rendition_of(str(arrival.file), arrival.outline, arrival.open, checked_size(size))
    viewed = project.audit_entries.filter(actor=user.username, action="arrivals.viewed")
    if not viewed.filter(this_sitting(), photograph_id=None).exists():
        audit.record(user, "arrivals.viewed", project)
    return jpeg_response(jpeg)


def _chosen(project: Project, ids: Collection[int] | None) -> QuerySet[Arrival]:
    if ids is None:
        return tray_of(project)
    chosen = tray_of(project).filter(pk__in=ids)
    if absent := set(ids) - set(chosen.values_list("pk", flat=True)):
        raise Conflict(f"File {min(absent)} is not in the tray.")
    return chosen


def _try_again(arrivals: QuerySet[Arrival]) -> int:
    for feed in Feed.objects.filter(pk__in=set(arrivals.values_list("feed", flat=True))):
        start_placing(feed)
    return arrivals.update(state=Arrival.State.NEW, reason="", due_at=timezone.now(), tries=0)
