"""A clinician's sign-off of a visit's result, and whether it still holds."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet

from annotation import audit
from annotation.errors import Conflict, Refusal
from annotation.grading.consensus import locked
from annotation.models import Membership, WebhookEvent
from annotation.webhooks.events import announce
from learning.models import ScreenedImage, ScreenedVisit, Screening, SignOff
from learning.models.screenings import Screened, SignedFinding, SignedImage, SignedResult
from learning.screening.explaining import check_done
from methods.decisions.recommendations import RETAKE, ROUTINE

LONGEST_COMMENT = 500
"""So that it is printed whole on the visit's one page."""
CHANGED = (
    "This result has changed, or has been signed off, since you were shown it. "
    "Nothing was signed. Look at it again."
)


def sign_off(
    *,
    member: Membership,
    screening: Screening,
    visit_id: int,
    revision: str,
    recommendation: str | None = None,
    urgent: bool | None = None,
    comment: str = "",
) -> SignOff:
    """Record a clinician's decision on the result that had this `revision`.

    What is left out is the model's. A decision that differs from the model's needs a `comment`.
    """
    check_may_sign(member)
    comment = " ".join(comment.split())
    with locked(member.project.pk) as project:
        if not (visit := _visits(screening).filter(pk=visit_id).first()):
            raise Conflict(CHANGED)
        check_done(visit.screening)
        if not all(each.recommendation for each in images_of(visit)):
            raise Conflict("The screening has no results yet.")
        recommendation = recommendation or visit.recommendation
        new = SignOff(
            screening=screening,
            result=result_of(visit),
            clinician=member.user,
            recommendation=recommendation,
            urgent=visit.urgent and _refers(recommendation) if urgent is None else urgent,
            comment=comment,
        )
        if visit.sign_off and _repeats(new, visit.sign_off):
            return visit.sign_off
        if revision != revision_of(visit):
            raise Conflict(CHANGED)
        _check_decision(new)
        new.save()
        new.images.set(images_of(visit))
        visit.last_sign_off, visit.signed = new, True
        visit.save(update_fields=["last_sign_off", "signed"])
        announce(project, WebhookEvent.SCREENING_SIGNED_OFF, screening=screening.pk, visit=visit.pk)
        # The trail outlives the patient and is read by graders, so it leaves out the decision.
        audit.record(
            member.user, "screening.signed_off", project, number=screening.pk, visit=visit.pk
        )
    return new


def check_may_sign(member: Membership) -> None:
    if not member.clinician:
        raise PermissionDenied("Only the project's clinicians can sign off a result.")


def match_sign_offs(screening: Screening) -> None:
    """Give each visit the last sign-off of any of its images, and say whether it still holds.

    The caller holds the project's lock.
    """
    if screening.sign_offs.exists():
        visits = list(_visits(screening))
        for visit in visits:
            visit.last_sign_off = last = sign_offs_of(visit).last()
            visit.signed = last is not None and last.result == result_of(visit)
        ScreenedVisit.objects.bulk_update(visits, ["last_sign_off", "signed"])


def sign_offs_of(visit: ScreenedVisit) -> QuerySet[SignOff]:
    """Oldest first, with those that were made before a correction brought its images here."""
    sign_offs = SignOff.objects.filter(images__in=images_of(visit))
    return sign_offs.select_related("clinician").distinct()


def result_of(visit: ScreenedVisit) -> SignedResult:
    return SignedResult(
        **_finding(visit),
        patient=visit.patient_id,
        visit=visit.label,
        model_version=visit.screening.version.number,
        point=visit.screening.point,
        images=[
            SignedImage(**_finding(image), id=image.pk, eye=image.eye.side, field=image.field)
            for image in images_of(visit)
        ],
    )


def revision_of(visit: ScreenedVisit) -> str:
    """Changes with the result and with each sign-off, so nobody overrides a colleague unawares."""
    state = [result_of(visit).model_dump(), visit.last_sign_off_id]
    return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()[:16]


def images_of(visit: ScreenedVisit) -> Sequence[ScreenedImage]:
    images = (image for eye in visit.eyes.all() for image in eye.images.all())
    return sorted(images, key=lambda image: image.pk)


def _visits(screening: Screening) -> QuerySet[ScreenedVisit]:
    """Read afresh, with their screening, whatever the caller loaded before it took the lock."""
    visits = ScreenedVisit.objects.filter(screening=screening.pk)
    return visits.prefetch_related("screening__promotion__version", "eyes__images")


def _finding(unit: Screened) -> dict[str, Any]:
    return {name: getattr(unit, name) for name in SignedFinding.model_fields}


def _refers(recommendation: str) -> bool:
    return recommendation not in (RETAKE, ROUTINE)


def _check_decision(new: SignOff) -> None:
    if new.recommendation not in (labels := new.screening.labels):
        raise Refusal(f"The recommendation must be one of: {', '.join(labels)}.")
    if new.overrules and new.urgent and not _refers(new.recommendation):
        raise Refusal("Only a referral can be urgent.")
    if new.overrules and not new.comment:
        raise Refusal("To overrule the model, give a reason.")
    if len(new.comment) > LONGEST_COMMENT:
        raise Refusal(f"A comment can have at most {LONGEST_COMMENT} characters.")


def _repeats(new: SignOff, last: SignOff) -> bool:
    decision = ("clinician_id", "recommendation", "urgent", "comment")
    return all(getattr(new, name) == getattr(last, name) for name in decision)
