"""Why the model gave a visit its recommendation, in the words of the printed result and of FHIR."""

from collections.abc import Iterator

from annotation.errors import Conflict
from annotation.models import Eye
from learning.models import ScreenedEye, ScreenedVisit, Screening
from methods.decisions.recommendations import RETAKE, ROUTINE, Point
from methods.learners.examples import REFERABLE

AWAITS_MODEL = "A late picture has not been screened yet, so this result may change."


def check_done(screening: Screening) -> None:
    """Refuse what needs the results of all its pictures."""
    if screening.done:
        return
    if screening.has_results:
        raise Conflict(f"{AWAITS_MODEL} Try again once it has been.")
    raise Conflict("The screening has no results yet.")


def chance(probability: float | None) -> str:
    """A probability as a percentage, which is never rounded to 0 or 100."""
    if probability is None:
        return "–"
    if probability < 0.001:
        return "<0.1%"
    return ">99.9%" if probability > 0.999 else f"{probability:.1%}"


def explain(visit: ScreenedVisit) -> list[str]:
    """One or more sentences."""
    return [*_grounds(visit), *([AWAITS_MODEL] if visit.awaits_model else [])]


def _grounds(visit: ScreenedVisit) -> list[str]:
    if visit.recommendation == ROUTINE:
        screening = visit.screening
        threshold = screening.version.thresholds_at(Point(screening.point))[REFERABLE]
        return [
            "Both eyes are gradable, and neither reaches the threshold for referral, "
            f"{chance(threshold)}."
        ]
    if visit.recommendation == RETAKE:
        return [f"{visit.reason}, so the visit cannot be cleared."]
    lacking = [f"Besides: {visit.reason.lower()}."] if visit.reason else []
    return [*_grounds_for_referral(visit), *lacking]


def urgency_in_words(visit: ScreenedVisit) -> str:
    return {
        True: "Urgent: the model sees a finding that should not wait.",
        False: "Not flagged as urgent, which does not rule urgency out.",
        None: "Its urgency is unknown. A person should judge how soon it is seen.",
    }[visit.urgency]


def _grounds_for_referral(visit: ScreenedVisit) -> Iterator[str]:
    """For each side, the most probable of the referral's targets that reach their thresholds."""
    screening = visit.screening
    [referral] = (r for r in screening.version.rules.referrals if r.name == visit.recommendation)
    limits = screening.version.thresholds_at(Point(referral.point or screening.point))
    labels = {target.name: target.label for target in screening.camera.project.protocol.targets}
    referred = [eye for eye in visit.eyes.all() if eye.recommendation == referral.name]
    for side in (*Eye.values, ""):
        if not (eyes := [eye for eye in referred if eye.side == side]):
            continue
        reached = [
            (probability, name)
            for eye in eyes
            for name, probability in eye.probabilities.items()
            if name in referral.targets and name in limits and probability >= limits[name]
        ]
        if reached:
            probability, name = max(reached)
            yield (
                f"{eye_name(eyes[0])}: the probability of “{labels.get(name, name)}” is "
                f"{chance(probability)}, and the threshold is {chance(limits[name])}."
            )
        else:
            yield f"{eye_name(eyes[0])}: an urgent finding is always referred."


def eye_name(eye: ScreenedEye) -> str:
    return f"{eye.get_side_display() or 'Unnamed'} eye"
