"""Working out a screening's results from the stored opinions and the details as they are now."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from annotation.blinding.exposure import record_sightings
from annotation.grading.consensus import locked
from annotation.models import Project, Sighting
from inference.copies import object_to_copies
from learning.models import ScreenedEye, ScreenedImage, ScreenedVisit, Screening
from learning.screening.announcing import announcing_results
from learning.screening.conflicts import describe_conflict, screened_copies
from learning.screening.signing import match_sign_offs
from learning.screening.visits import place_of
from methods.decisions.places import Place
from methods.decisions.recommendations import Lack, Point
from methods.decisions.results import Opinion, Result, results_of

SAID = ["recommendation", "urgent", "lack", "probabilities"]

Row = TypeVar("Row", ScreenedImage, ScreenedEye, ScreenedVisit)


def update_results(screening: Screening) -> None:
    """Work the results out from the stored opinions. This opens no file and runs no model.

    The lock keeps two screenings that finish together from each missing the other's pictures.
    """
    version = screening.version
    with locked(screening.camera.project_id) as project, announcing_results(project, screening):
        images = list(screening.images.select_related("eye__visit__patient", "sighting"))
        if not images:  # Its patients have been erased.
            return
        if any(each.opinion is None and not (each.error or each.lack) for each in images):
            return  # A late picture is yet to be assessed, and its job ends by coming here.
        places = [place_of(image.eye.visit.patient, image.details) for image in images]
        results = results_of(
            version.rules,
            {point: version.thresholds_at(point) for point in Point},
            _opinions(project, images, places),
            places,
            Point(screening.point),
        )
        for image, result in zip(images, results.images, strict=True):
            image.error, image.unfamiliarity = result.error or "", result.unfamiliarity
            _say(image, result)
        _update_sightings(project, screening, images)
        eyes = {_say(images[n].eye, each) for each in results.eyes for n in each.pictures}
        visits = {_say(images[n].eye.visit, each) for each in results.visits for n in each.pictures}
        ScreenedImage.objects.bulk_update(images, [*SAID, "error", "unfamiliarity", "sighting"])
        ScreenedEye.objects.bulk_update(eyes, SAID)
        ScreenedVisit.objects.bulk_update(visits, SAID)
        match_sign_offs(screening)


def screenings_with_copies(
    screening: Screening, images: Iterable[ScreenedImage]
) -> list[Screening]:
    """The others whose results may change when these images are corrected or deleted."""
    others = ScreenedImage.objects.of(screening.camera.project).exclude(screening=screening)
    ids = {
        copy.screening_id
        for image in images
        if image.signature
        for copy in screened_copies(others, image.signature)
    }
    return list(Screening.objects.filter(pk__in=ids).order_by("pk"))


def _opinions(
    project: Project, images: Sequence[ScreenedImage], places: Sequence[Place]
) -> list[Opinion]:
    """The model's opinions, replaced for pictures that cannot be what they are said to be."""
    signatures, names = [each.signature for each in images], [each.name for each in images]
    objections = object_to_copies(signatures, places, names)

    def opinion(row: int, image: ScreenedImage) -> Opinion:
        if image.opinion is None:
            return Opinion(image.lack, image.error)
        if conflict := describe_conflict(project, image):
            return Opinion(Lack.CONFLICT, conflict)
        return objections.get(row) or Opinion(**image.opinion)

    return [opinion(row, image) for row, image in enumerate(images)]


def _update_sightings(
    project: Project, screening: Screening, images: Sequence[ScreenedImage]
) -> None:
    """A picture has a sighting once it has scores. One in conflict is nobody's for certain."""
    known, new = list[Sighting](), list[Sighting]()
    for image in images:
        patient_id = None if image.error else image.eye.visit.patient_id
        if image.sighting:
            image.sighting.patient_id = patient_id
            known.append(image.sighting)
        elif not image.error:
            image.sighting = Sighting(
                project=project, fingerprint=image.fingerprint, patient_id=patient_id
            )
            new.append(image.sighting)
    Sighting.objects.bulk_update(known, ["patient"])
    if new:
        record_sightings(project, new)
        # Nobody has seen these scores, so the next look must be recorded like a first.
        screening.seen_by.clear()


def _say(row: Row, result: Result) -> Row:
    for name in SAID:
        setattr(row, name, getattr(result, name))
    return row
