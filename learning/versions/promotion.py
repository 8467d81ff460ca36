"""Which model version each camera screens with, and its standing at the gate today.

Every page, reply and file that says that a model has passed its gate takes that from here.
"""

from dataclasses import asdict

from django.db.models import QuerySet, TextChoices
from django.utils import timezone

from annotation import audit
from annotation.errors import Refusal
from annotation.grading.consensus import locked
from annotation.models import Camera, User
from learning.models import ModelVersion, Promotion
from learning.versions.gate import gate_of, run_gate
from methods.decisions.gate import Criteria, Verdict

LONGEST_REASON = 2000


def promotions_in_force(camera: Camera) -> QuerySet[Promotion]:
    """The promotion in force, and then those that rolling back would return to."""
    return Promotion.objects.filter(version__camera=camera, rolled_back_at=None)


def promoted(camera: Camera) -> ModelVersion | None:
    promotion = promotions_in_force(camera).select_related("version").first()
    return promotion.version if promotion else None


def promote(*, actor: User | None, version: ModelVersion, reason: str = "") -> Promotion:
    """Put the version before the gate, and into use. One that does not pass needs a `reason`."""
    camera, reason = version.camera, reason.strip()
    if version.outside:
        raise Refusal(f"{version.outside} is an outside model, and cannot screen here.")
    if len(reason) > LONGEST_REASON:
        raise Refusal(f"A reason can have at most {LONGEST_REASON:,} characters.")
    if "\0" in reason:
        raise Refusal("A reason cannot hold a null character.")
    judgement = run_gate(actor=actor, version=version)
    if has_passed(version):
        reason = ""
    elif not reason:
        raise Refusal(
            f"Model {version.number} has not passed the gate. "
            "To promote it all the same, give a reason."
        )
    with locked(camera.project_id):
        if (current := promotions_in_force(camera).first()) and current.version_id == version.pk:
            return current
        audit.record(
            actor,
            "model.promoted",
            camera.project,
            camera=camera.slug,
            number=version.number,
            verdict=judgement.verdict,
            reason=reason,
        )
        name = actor.username if actor else ""
        return version.promotions.create(judgement=judgement, reason=reason, actor=name)


def roll_back(*, actor: User | None, version: ModelVersion) -> ModelVersion | None:
    """Take the version out of use, and return the one promoted before it, which takes over.

    It is named so that a second click cannot roll back its predecessor too.
    """
    camera = version.camera
    with locked(camera.project_id):
        current = promotions_in_force(camera).first()
        if not current or current.version_id != version.pk:
            raise Refusal(f"Model {version.number} is not the one that {camera} screens with.")
        current.rolled_back_at = timezone.now()
        current.save(update_fields=["rolled_back_at"])
        earlier = promoted(camera)
        audit.record(
            actor,
            "model.rolled_back",
            camera.project,
            camera=camera.slug,
            number=version.number,
            to=earlier.number if earlier else None,
        )
    return earlier


class Standing(TextChoices):
    PASSED = "passed", "Passed its gate"
    OVERRIDDEN = "overridden", "Promoted by override"
    FAILED = "failed", "Failed its gate"
    MORE_PATIENTS = "more_patients", "More patients needed"
    NOT_JUDGED = "not_judged", "Not judged"
    GATE_RAISED = "gate_raised", "Not judged by today's gate"
    MASK_CHANGED = "mask_changed", "Trained with another field mask"
    STALE = "stale", "Stale"
    ERASED_PATIENT = "erased_patient", "Rests on an erased patient"


_BY_VERDICT = {
    Verdict.PASS: Standing.PASSED,
    Verdict.FAIL: Standing.FAILED,
    Verdict.MORE: Standing.MORE_PATIENTS,
}


def version_standing(version: ModelVersion) -> Standing:
    """The gate's latest verdict, unless something has happened since that makes it void."""
    if version.holds_erased:
        return Standing.ERASED_PATIENT
    if version.stale:
        return Standing.STALE
    if version.settings.field_mask != version.camera.field_mask:
        return Standing.MASK_CHANGED
    if not (judgement := version.judgement):
        return Standing.NOT_JUDGED
    standing = _BY_VERDICT[judgement.verdict]
    if standing == Standing.PASSED and _gate_asks_more(version, judgement.criteria):
        return Standing.GATE_RAISED
    return standing


def promotion_standing(promotion: Promotion) -> Standing:
    """An override covers the verdict that it was given for, and nothing that came later."""
    standing = version_standing(promotion.version)
    overridden = _BY_VERDICT[promotion.judgement.verdict]
    if promotion.reason and standing == overridden != Standing.PASSED:
        return Standing.OVERRIDDEN
    return standing


def has_passed(version: ModelVersion) -> bool:
    return version_standing(version) == Standing.PASSED


def _gate_asks_more(version: ModelVersion, judged_by: Criteria) -> bool:
    gate = gate_of(version.camera.project)
    return any(getattr(gate, name) > least for name, least in asdict(judged_by).items())
