"""Showing screenings to a person, who is then never asked to grade their pictures."""

import io
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.core.exceptions import PermissionDenied
from django.db.models import Case, Count, Prefetch, Q, QuerySet, When, prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from PIL import Image

from annotation import audit
from annotation.blinding.disclosure import Disclosure
from annotation.errors import Conflict
from annotation.export.spreadsheets import csv_lines
from annotation.grading.consensus import locked
from annotation.models import AuditEntry, Membership, Project, User
from annotation.photographs.near_copies import find_near_copies
from annotation.photographs.renditions import (
    SIZES,
    checked_size,
    jpeg_response,
    rendition_of,
    this_sitting,
)
from imaging.decoding.picture_file import PictureFile
from imaging.render import as_jpeg, render
from inference.explain.methods import as_overlay
from inference.explain.patch_scores import over_field
from learning.models import ScreenedEye, ScreenedImage, ScreenedVisit, Screening, SignOff
from learning.models.screenings import Review
from learning.screening.conflicts import StoredCopy, conflicting_copies, without_whereabouts
from learning.screening.explaining import check_done
from learning.screening.sending import blindness_warning
from learning.versions.promotion import promotion_standing
from methods.decisions.recommendations import NOTICE, RETAKE, ROUTINE, URGENCY_WORDS, Lack
from methods.learners.examples import REFERABLE


@dataclass(frozen=True)
class Shown:
    """A screening with its results, less any late picture that the model has yet to see."""

    screening: Screening
    visits: list[ScreenedVisit]
    to_manager: bool
    """Nobody else is told anything of the study, or of where else a picture is held."""

    @cached_property
    def conflicts(self) -> dict[int, list[StoredCopy]]:
        """By image id, where the project now holds each picture that is in conflict."""
        if not self.to_manager:
            return {}
        project = self.screening.camera.project
        disputed = (image for image in self.images if image.lack == Lack.CONFLICT)
        return {image.pk: conflicting_copies(project, image) for image in disputed}

    @cached_property
    def blindness_warning(self) -> str:
        project = self.screening.camera.project
        return blindness_warning(project, self.images) if self.to_manager else ""

    @property
    def urgent_first(self) -> list[ScreenedVisit]:
        """The urgent visits first, and then by the priority of their recommendations."""
        order = list(self.screening.labels)

        def rank(visit: ScreenedVisit) -> tuple[bool, int]:
            decision = visit.sign_off or visit
            return not decision.urgent, order.index(decision.recommendation)

        return sorted(self.visits, key=rank)

    @property
    def eyes(self) -> list[ScreenedEye]:
        return [eye for visit in self.visits for eye in visit.eyes.all()]

    @property
    def images(self) -> list[ScreenedImage]:
        """In the order of the upload."""
        images = (image for eye in self.eyes for image in eye.images.all())
        return sorted(images, key=lambda image: image.pk)


@dataclass(frozen=True)
class HistoryEntry:
    """One screening in the list. Its counts are None while they are kept from the viewer."""

    screening: Screening
    photographs: int
    patients: list[str]
    recommendations: dict[str, int] | None
    urgent: int | None
    reviews: dict[Review, int] | None
    decisions: dict[str, int] | None
    """The clinicians' recommendations that are in force."""
    decided_urgent: int | None


def may_send(member: Membership) -> bool:
    return member.manager or member.operator


def sees_all(member: Membership) -> bool:
    return member.manager or member.clinician


def check_may_see(member: Membership) -> None:
    if not (sees_all(member) or may_send(member)):
        raise PermissionDenied("Screening is for the project's managers, operators and clinicians.")


def screenings_for(member: Membership) -> QuerySet[Screening]:
    """The gate of screenings. An operator gets those that they sent."""
    check_may_see(member)
    screenings = Screening.objects.filter(camera__project=member.project)
    if not sees_all(member):
        screenings = screenings.filter(actor=member.user.username)
    return screenings.select_related("camera__project", "job", "promotion__version").defer(
        *(f"promotion__version__{name}" for name in ("trained_on", "borrowed", "doubts"))
    )


def find_screening(member: Membership, id: int) -> Screening:
    return get_object_or_404(screenings_for(member), pk=id)


def must_ask(member: Membership, screening: Screening) -> bool:
    """Whether this person must confirm first, as looking bars them from grading the pictures."""
    own = screening.actor == member.user.username
    return _reads(member) and not own and not screening.seen_by.contains(member.user)


def show(member: Membership, screening: Screening) -> Shown:
    if not screening.has_results:
        return Shown(screening, [], member.manager)
    _reveal(member.user, member.project, [screening])
    visits = screening.visits.select_related("patient", "last_sign_off__clinician")
    visits = visits.prefetch_related(
        Prefetch("eyes", ScreenedEye.objects.exclude(recommendation="")),
        Prefetch("eyes__images", ScreenedImage.objects.exclude(recommendation="")),
        "eyes__images__sighting",
    )
    shown = Shown(screening, list(visits), member.manager)
    if not member.manager:
        for image in shown.images:  # These rows are only read.
            image.error, image.sighting = without_whereabouts(image.error), None
    return shown


def show_visit(member: Membership, screening: Screening, visit_id: int) -> ScreenedVisit:
    """One visit of a screening, with its eyes and images."""
    get_object_or_404(screening.visits.only("screening"), pk=visit_id)
    for visit in show(member, screening).visits:
        if visit.pk == visit_id:
            return visit
    raise Conflict("The screening has no results yet.")


def awaiting_sign_off(member: Membership) -> QuerySet[ScreenedVisit]:
    """The visits with no sign-off in force, most pressing first. `show_awaiting` shows a page.

    What a clinician found before the result changed still counts towards its place.
    """
    if not sees_all(member):
        raise PermissionDenied("Only clinicians and managers can see what awaits sign-off.")
    priority = Case(
        When(Q(urgent=True) | Q(last_sign_off__urgent=True), then=0),
        When(last_sign_off__isnull=False, then=1),
        When(recommendation=RETAKE, then=3),
        When(recommendation=ROUTINE, then=4),
        default=2,
    )
    visits = ScreenedVisit.objects.filter(screening__camera__project=member.project, signed=False)
    visits = visits.exclude(recommendation="")
    return visits.select_related("patient", "last_sign_off__clinician").order_by(priority, "pk")


def without_result(member: Membership) -> QuerySet[ScreenedVisit]:
    """The visits that the model has not judged, oldest first. Any of them may be urgent."""
    visits = ScreenedVisit.objects.filter(screening__in=screenings_for(member), recommendation="")
    return visits.select_related("patient", "screening__job", "screening__camera")


def screenings_behind(member: Membership, visits: Sequence[ScreenedVisit]) -> QuerySet[Screening]:
    return screenings_for(member).filter(pk__in={visit.screening_id for visit in visits})


def show_awaiting(member: Membership, visits: Sequence[ScreenedVisit]) -> Sequence[ScreenedVisit]:
    screenings = screenings_behind(member, visits).in_bulk()
    _reveal(member.user, member.project, list(screenings.values()))
    for visit in visits:
        visit.screening = screenings[visit.screening_id]
    return visits


def history(member: Membership, screenings: Sequence[Screening]) -> list[HistoryEntry]:
    """Somebody who also reads is told only what they have seen already."""
    prefetch_related_objects(screenings, "visits__patient", "visits__last_sign_off")
    told = [each for each in screenings if each.has_results]
    if _reads(member):
        told = list(member.user.screenings_seen.filter(pk__in=[each.pk for each in told]))
    _reveal(member.user, member.project, told)
    images = ScreenedImage.objects.filter(screening__in=screenings).order_by()
    sizes = dict(images.values_list("screening").annotate(Count("pk")))
    lines = []
    for screening in screenings:
        visits, known = screening.visits.all(), screening in told
        decided = [visit.sign_off for visit in visits if visit.sign_off]
        reviews = Counter(visit.review for visit in visits)
        lines.append(
            HistoryEntry(
                screening,
                photographs=sizes.get(screening.pk, 0),
                patients=sorted({visit.identifier for visit in visits} - {""}),
                recommendations=_counted(screening, visits) if known else None,
                urgent=sum(visit.urgent for visit in visits) if known else None,
                reviews=dict(reviews) if known else None,
                decisions=_counted(screening, decided) if known else None,
                decided_urgent=sum(each.urgent for each in decided) if known else None,
            )
        )
    return lines


def _counted(screening: Screening, rows: Iterable[ScreenedVisit | SignOff]) -> dict[str, int]:
    """How many have each recommendation, in order of priority."""
    counts = Counter(row.recommendation for row in rows)
    return {name: counts[name] for name in screening.labels if counts[name]}


def _reads(member: Membership) -> bool:
    return member.grader or member.adjudicator


def _reveal(user: User, project: Project, screenings: Sequence[Screening]) -> None:
    these = Screening.objects.filter(pk__in=[each.pk for each in screenings])
    if fresh := list(these.exclude(seen_by=user).values_list("pk", flat=True)):
        scored = ScreenedImage.objects.filter(screening__in=fresh).exclude(sighting=None)
        sketches = scored.exclude(sketch=b"").values_list("sketch", flat=True)
        copies = [copy.pk for each in sketches for copy in find_near_copies(project, bytes(each))]
        sightings = project.sightings.filter(pk__in=scored.values("sighting"))
        with locked(project.pk):
            Disclosure.to(user, project).reveal_screened(sightings, copies)
            user.screenings_seen.add(*fresh)


def screened_picture(user: User, screening: Screening, image_id: int, size: str) -> HttpResponse:
    image = get_object_or_404(screening.images.exclude(fingerprint=""), pk=image_id)
    jpeg = rendition_of(str(image.original), image.outline, image.open, checked_size(size))
    _record_view(user, screening)
    return jpeg_response(jpeg)


def screened_heatmap(user: User, screening: Screening, image_id: int, size: str) -> HttpResponse:
    """The picture with the model's patch scores on it. Like a result, it ends one's blindness."""
    image = get_object_or_404(screening.images.exclude(fingerprint=""), pk=image_id)
    _reveal(user, screening.camera.project, [screening])
    if not image.heat:
        raise Conflict(
            f"{screening.version} is not a patch-level model, so it has no patch scores."
        )
    heat = np.frombuffer(image.heat, np.uint8).reshape(math.isqrt(len(image.heat)), -1) / 255
    side = SIZES[checked_size(size)]
    with image.open() as original:
        picture, frame = render(original, side, outline=image.outline), PictureFile(original).size
    _record_view(user, screening)
    enlarged = over_field(heat, screening.version.recipes[0].size, image.outline, frame)
    overlay = Image.open(io.BytesIO(as_overlay(enlarged))).convert("RGBA").resize(picture.size)
    picture.paste(overlay, mask=overlay)
    return jpeg_response(as_jpeg(picture))


def _record_view(user: User, screening: Screening) -> None:
    """One entry in the audit trail stands for a sitting with the screening's pictures."""
    recent = AuditEntry.objects.filter(this_sitting())
    viewed = recent.filter(
        # With these two, an index passes over both earlier sittings and a large import's entries.
        pk__gte=recent.order_by("created_at", "pk").values("pk")[:1],
        photograph_id=None,
        actor=user.username,
        action="screening.viewed",
        details__number=screening.pk,
    )
    if not viewed.exists():
        audit.record(user, "screening.viewed", screening.camera.project, number=screening.pk)


def export_screening(*, member: Membership, screening: Screening) -> Iterator[str]:
    """CSV, with one line for each file. The model's standing can change, so it is dated."""
    check_done(screening)
    shown, version = show(member, screening), screening.version
    audit.record(member.user, "screening.exported", member.project, number=screening.pk)
    targets = [REFERABLE, *(name for name in version.thresholds if name != REFERABLE)]
    said = ["recommendation", "urgent", "lack"]
    about = {
        "camera": screening.camera.slug,
        "model_version": version.number,
        "gate": promotion_standing(screening.promotion).value,
        "point": screening.point,
        "notice": NOTICE,
        "as_of": timezone.localdate().isoformat(),
    }
    header = [
        *("file", "patient", "visit", "eye", "field"),
        *(f"{name}_probability" for name in targets),
        *(f"{level}{name}" for level in ("", "eye_", "visit_") for name in said),
        *("unfamiliarity", "error", *about),
        *("review", "clinician", "clinician_recommendation", "clinician_urgent"),
        *("clinician_comment", "signed_at"),
    ]

    def row(image: ScreenedImage) -> Iterator[object]:
        eye, visit = image.eye, image.eye.visit
        yield from (image.name, visit.identifier, visit.label, eye.side, image.field)
        yield from map(image.probabilities.get, targets)
        for unit in (image, eye, visit):
            yield from (unit.recommendation, URGENCY_WORDS[unit.urgency], unit.lack)
        yield from (image.unfamiliarity, image.error, *about.values(), visit.review.value)
        if signed := visit.sign_off:
            yield from (signed.clinician.username, signed.recommendation)
            yield from (URGENCY_WORDS[signed.urgent], signed.comment)
            yield signed.created_at.isoformat(timespec="seconds")
        else:
            yield from [""] * 5

    return csv_lines(header, map(row, shown.images))
