"""Sending screened pictures to graders, which makes them photographs of the project."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from annotation.errors import Conflict, Refusal
from annotation.files import DamagedFile
from annotation.grading.consensus import locked
from annotation.grading.managing import queue_photographs
from annotation.grading.policies import MOST_GRADERS, Policy
from annotation.models import Camera, Exposure, Photograph, Project, Role, Split, User
from annotation.photographs.storing import Details, add_photograph, update_details
from imaging.render import examine
from learning.models import ScreenedImage, Screening
from learning.screening.conflicts import describe_conflict
from learning.screening.explaining import check_done
from methods.decisions.recommendations import MIX_UPS


@dataclass(frozen=True)
class Sent:
    photographs: list[int]
    queued: int
    """The rest were already queued or graded, or are of a field that is not graded."""
    complete: bool
    """Whether all that the camera has screened is now in the project."""
    left_out: int
    """Pictures that were not sent with the rest, because their details need correcting."""
    warning: str


def send_to_graders(
    *, actor: User, screening: Screening, image_ids: Collection[int] | None = None
) -> Sent:
    """Send pictures to graders. By default, that is every picture that was scored."""
    check_done(screening)
    project, images = screening.camera.project, _chosen(screening, image_ids)
    for image in images:
        # The picture may have been imported under other details since it was screened.
        if conflict := describe_conflict(project, image):
            raise Conflict(f"Nothing was sent: {image.name} {conflict}. Correct the wrong one.")
    warning = blindness_warning(project, images)
    ids = list(dict.fromkeys(_bring_in(actor, screening, image).pk for image in images))
    queued = queue_photographs(actor=actor, project=project, ids=ids)
    left_out = screening.images.filter(lack__in=MIX_UPS).count() if image_ids is None else 0
    return Sent(ids, queued, _count_if_complete(screening.camera), left_out, warning)


def blindness_warning(project: Project, images: Sequence[ScreenedImage]) -> str:
    """A warning if too few graders are still blind to a picture that is yet to be graded."""
    fingerprints = [image.fingerprint for image in images]
    sighted: defaultdict[str, set[int | None]] = defaultdict(set)
    sightings = project.sightings.filter(fingerprint__in=fingerprints)
    stored = project.photographs.filter(fingerprint__in=fingerprints)
    exposures = Exposure.objects.filter(photograph__in=stored)
    for fingerprint, user in [
        *sightings.values_list("fingerprint", "seen_by"),
        *exposures.values_list("photograph__fingerprint", "user"),
    ]:
        sighted[fingerprint].add(user)
    graded = set(stored.exclude(consensus=None).values_list("fingerprint", flat=True))
    graders = set(project.memberships.holding(Role.GRADER).values_list("user", flat=True))
    for image in images:
        patient = image.eye.visit.patient
        needed = graders_needed(project, training=bool(patient and patient.split == Split.TRAIN))
        blind = len(graders - sighted[image.fingerprint])
        if blind < needed and not image.error and image.fingerprint not in graded:
            return (
                f"Grading needs {needed} {'grader who has' if needed == 1 else 'graders who have'} "
                f"not seen these results, and the project has {blind or 'none'}. "
                "Photographs that are sent will wait until you add a grader."
            )
    return ""


def graders_needed(project: Project, *, training: bool = False) -> int:
    """The most graders that one photograph can need, since held-out ones may have a stricter
    policy.
    """
    policy = project.policy if training else project.held_out_policy or project.policy
    return MOST_GRADERS[Policy(policy)]


def _chosen(screening: Screening, image_ids: Collection[int] | None) -> list[ScreenedImage]:
    images = screening.images.select_related("eye__visit__patient")
    if image_ids is None:
        images = images.scored() or images.filter(lack__in=MIX_UPS)
    else:
        images = images.filter(pk__in=image_ids)
        if unknown := set(image_ids) - {image.pk for image in images}:
            raise Refusal(f"The screening has no image {min(unknown)}.")
    if not images:
        raise Refusal("There is no photograph to send. Choose one that could be read.")
    for image in images:
        if image.error:
            raise Refusal(f"Nothing was sent: {image.name} {image.error}.")
    return list(images)


def _bring_in(actor: User, screening: Screening, image: ScreenedImage) -> Photograph:
    project, visit = screening.camera.project, image.eye.visit
    assert image.sighting_id is not None
    sighting = project.sightings.filter(pk=image.sighting_id)
    details = Details(
        name=image.name,
        patient=visit.patient.unambiguous_id if visit.patient else "",
        visit=visit.label,
        eye=image.eye.side,
        field_name=image.field,
    )
    try:
        if stored := project.photographs.filter(pk__in=sighting.values("photograph")).first():
            photograph, took_details = update_details(
                actor=actor,
                project=project,
                photograph_id=stored.pk,
                details=details,
                replace=False,
            )
        else:
            # Marked before it exists, so that no round can take it for a random one in between.
            sighting.update(picked=True)
            # Without a label it would be pooled with the patient's other unlabelled visits.
            details = replace(details, visit=visit.label or screening.created_at.date().isoformat())
            with image.open() as file:
                photograph, took_details = add_photograph(
                    actor=actor,
                    camera=screening.camera,
                    file=file,
                    facts=examine(file),
                    details=details,
                )
    except DamagedFile:
        raise
    except Refusal as refusal:
        raise Refusal(f"{image.name} {refusal}.") from None
    if took_details:
        screening.images.filter(pk=image.pk).update(sent=True)
    return photograph


def _count_if_complete(camera: Camera) -> bool:
    """If all of a camera's screened pictures were sent, count them as a consecutive series."""
    images = ScreenedImage.objects.filter(screening__camera=camera).scored()
    with locked(camera.project_id) as project:
        if images.filter(sighting__photograph=None).exists():
            return False
        project.sightings.filter(pk__in=images.values("sighting"), picked=True).update(picked=False)
    return True
