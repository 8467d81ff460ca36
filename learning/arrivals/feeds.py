"""Setting up feeds, and telling how they are doing."""

import re
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from pathlib import Path, PurePosixPath
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from annotation import audit
from annotation.errors import Conflict, Refusal
from annotation.grading.consensus import locked
from annotation.models import Project, User
from annotation.photographs.storing import camera_named, find_camera
from imaging.details.patterns import Pattern
from jobs.models import Worker
from learning.models import Arrival, Feed
from learning.versions.promotion import promotions_in_force
from methods.decisions.places import Place

OF_KIND = {
    Feed.Kind.DICOM: ["ae_title", "address"],
    Feed.Kind.FOLDER: ["folder", "pattern", "dates"],
}
OF_DESTINATION = {
    Feed.Destination.STUDY: ["needs_patient"],
    Feed.Destination.SCREENING: ["point", "pictures_per_eye", "wait_minutes"],
}
SETTINGS = [
    *("name", "kind", "destination", "paused"),
    *(name for names in (*OF_KIND.values(), *OF_DESTINATION.values()) for name in names),
]
"""With the camera, all that a manager sets."""


def feeds_of(project: Project) -> QuerySet[Any]:
    """Its feeds, each with how many of its files are `on_their_way` and `in_tray`."""
    in_tray = Q(arrivals__state=Arrival.State.TRAY)
    counted = project.feeds.select_related("camera").annotate(
        on_their_way=Count("arrivals", filter=~in_tray), in_tray=Count("arrivals", filter=in_tray)
    )
    return counted.order_by("name")


def save_feed(*, actor: User | None, feed: Feed, camera: str = "", **changes: Any) -> Feed:
    """Change a feed's `SETTINGS` and camera, or add one that is unsaved."""
    with locked(feed.project_id) as project:
        if not (is_new := feed.pk is None):
            feed = project.feeds.get(pk=feed.pk)
            if changes.get("kind", feed.kind) != feed.kind:
                raise Refusal("A feed cannot change its kind. Add another.")
        before = _settings_of(feed)
        for name, value in changes.items():
            setattr(feed, name, value.strip() if isinstance(value, str) else value)
        _check(feed)
        if camera:
            # A camera that is new has no model, so for screening it can only be a slip.
            feed.camera = (find_camera if feed.screens else camera_named)(project, camera)
        elif is_new:
            raise Refusal("Name the feed's camera.")
        feed.problem = ""
        feed.save()
        changed = sorted(name for name, now in _settings_of(feed).items() if now != before[name])
        if is_new:
            about = {"kind": feed.kind, "destination": feed.destination, "camera": feed.camera.slug}
            audit.record(actor, "feed.added", project, feed=feed.name, **about)
        elif changed:
            waiting = feed.arrivals.filter(state=Arrival.State.WAITING)
            waiting.update(state=Arrival.State.NEW, due_at=timezone.now())
            audit.record(actor, "feed.changed", project, feed=feed.name, settings=changed)
    return feed


def remove_feed(*, actor: User | None, feed: Feed) -> None:
    """What it has placed stays."""
    with locked(feed.project_id) as project:
        if feed.arrivals.exists():
            raise Conflict(
                f"{feed} still has files on their way or in the tray. Pause it, and remove it once "
                "they are placed or discarded."
            )
        audit.record(actor, "feed.removed", project, feed=feed.name)
        feed.delete()


def feeds_at(address: str) -> list[Feed]:
    """The DICOM senders that are named at this IP address, whether they are open or not."""
    host = ip_address(address)
    if isinstance(host, IPv6Address):
        host = host.ipv4_mapped or host
    senders = Feed.objects.current().filter(kind=Feed.Kind.DICOM).order_by("pk")
    return [feed for feed in senders if host in ip_network(feed.address)]


def project_folder(project: Project) -> Path | None:
    """The one folder within which its managers may have the server watch."""
    return settings.WATCH_ROOT / project.slug if settings.WATCH_ROOT else None


def hindrance_of(feed: Feed) -> str:
    """Why its pictures do not get where they should, if they do not."""
    if feed.paused or feed.project.archived_at:
        return "It is paused." if feed.paused else "The project is archived."
    if feed.kind == Feed.Kind.DICOM and not _runs(Worker.RECEIVER):
        return "The DICOM receiver is not running. Whoever runs the server can turn it on."
    if feed.kind == Feed.Kind.FOLDER and not _runs(Worker.WATCHER):
        return "No folder is being watched. Whoever runs the server can turn that on."
    if feed.screens and not promotions_in_force(feed.camera).exists():
        return f"{feed.camera} has no promoted model, so its pictures go to the tray."
    return feed.problem


def _runs(role: str) -> bool:
    return Worker.objects.alive().filter(role=role).exists()


def _settings_of(feed: Feed) -> dict[str, object]:
    return {"camera": feed.camera_id} | {name: getattr(feed, name) for name in SETTINGS}


def _check(feed: Feed) -> None:
    try:
        feed.clean_fields(exclude={field.name for field in Feed._meta.fields} - set(SETTINGS))
    except ValidationError as error:
        name, (problem, *_) = next(iter(error.message_dict.items()))
        raise Refusal(f"{name}: {problem}") from None
    if feed.project.feeds.filter(name=feed.name).exclude(pk=feed.pk).exists():
        raise Refusal(f"There is a feed called “{feed.name}” already.")
    for kind, names in OF_KIND.items():
        if kind != feed.kind and (given := [name for name in names if getattr(feed, name)]):
            raise Refusal(f"The setting “{given[0]}” is only for a feed of the kind “{kind}”.")
    (_check_sender if feed.kind == Feed.Kind.DICOM else _check_folder)(feed)


def _check_sender(feed: Feed) -> None:
    if not re.fullmatch(r"[ -\[\]-~]+", feed.ae_title):
        raise Refusal("Give the sender's AE title: up to 16 ASCII characters, and no backslash.")
    network = _network(feed.address)
    feed.address = str(network.network_address if network.num_addresses == 1 else network)
    others = Feed.objects.filter(ae_title=feed.ae_title).exclude(pk=feed.pk)
    if any(network.overlaps(_network(other.address)) for other in others):
        raise Refusal(
            f"The sender {feed.ae_title} at this address has a feed already, here or in another "
            "project. Give the camera a second AE title to send to both."
        )


def _network(address: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(address, strict=False)
    except ValueError:
        raise Refusal(
            "Give the sender's IP address, such as 10.2.0.15, or its network, such as 10.2.0.0/24."
        ) from None


def _check_folder(feed: Feed) -> None:
    """The watcher refuses links, since a folder can become one at any time."""
    path = PurePosixPath(feed.folder.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or ":" in feed.folder[:2]:
        raise Refusal("Name a folder within the project's own, such as room-2, without / or “..”.")
    feed.folder = "/".join(path.parts)
    if feed.pattern and not set(Pattern(feed.options).subjects) <= set(Place._fields):
        raise Refusal("A feed's pattern can have {patient}, {visit}, {eye} and {field}.")
