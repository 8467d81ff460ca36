"""A screening's job."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from annotation.bars import refuse_barred
from annotation.errors import Refusal
from annotation.models import Project, Sighting
from annotation.pictures import open_original
from annotation.sightings import record_sightings
from imaging.refusals import UnreadablePicture
from imaging.render import examine
from inference.bundle import Bundle
from inference.ensemble import embed_jointly
from inference.screening import Result, Results, screen_vectors
from jobs.runner import Attempt
from learning.models import ScreenedEye, ScreenedImage, Screening
from learning.screening.measures import brightness
from learning.screening.warm import warm_bundle
from methods.places import Place
from methods.recommendations import Point

PROGRESS_EVERY = 5

Vector = np.ndarray | UnreadablePicture


def run_screening(attempt: Attempt, screening: Screening) -> None:
    images = list(screening.images.filter(recommendation="").select_related("eye__visit"))
    if not images:
        return
    bundle = warm_bundle(screening.version)
    with ThreadPoolExecutor(1) as beside:
        examining = beside.map(_examine, images)
        vectors = list(_embed(attempt, bundle, images))
    fingerprints = dict(zip(images, examining, strict=True))
    _vet(screening.camera.project, fingerprints)
    checked = (
        UnreadablePicture(image.error) if image.error else vector
        for image, vector in zip(images, vectors, strict=True)
    )
    # The files were sorted into visits as they came in, so a visit's id stands for its patient.
    places = [Place(str(each.eye.visit_id), "", each.eye.side, each.field) for each in images]
    results = screen_vectors(bundle, checked, places, Point(screening.point))
    with attempt.writing():
        _store(screening, fingerprints, results)
    for image in images:
        if image.error:
            image.original.delete(save=False)


def _open(image: ScreenedImage) -> BinaryIO:
    if not image.original:
        raise UnreadablePicture(image.error)
    try:
        return open_original(str(image.original))
    except FileNotFoundError:
        raise UnreadablePicture("is no longer stored") from None


def _embed(attempt: Attempt, bundle: Bundle, images: Sequence[ScreenedImage]) -> Iterator[Vector]:
    sources = (partial(_open, image) for image in images)
    for done, vector in enumerate(embed_jointly(bundle.embedders, sources), 1):
        if done % PROGRESS_EVERY == 0:
            attempt.progress(done, len(images))
        yield vector


def _examine(image: ScreenedImage) -> str:
    """Measure the picture, and return its fingerprint. One that cannot be read has none."""
    try:
        with _open(image) as file:
            facts = examine(file)
            image.brightness = brightness(file, facts.outline)
    except UnreadablePicture as problem:
        image.error = str(problem)
        return ""
    image.outline, image.megapixels = facts.outline, facts.width * facts.height / 1e6
    return facts.fingerprint


def _vet(project: Project, fingerprints: Mapping[ScreenedImage, str]) -> None:
    firsts: dict[tuple[int, str], ScreenedImage] = {}
    for image, fingerprint in fingerprints.items():
        # One picture given as both eyes, or as two fields, would clear what was never seen.
        first = firsts.setdefault((image.eye.visit_id, fingerprint), image)
        if fingerprint and (first.eye.side, first.field) != (image.eye.side, image.field):
            image.error = f"is the same picture as {first.name}, given as another eye or field"
        try:
            refuse_barred(project, identifier="", fingerprint=fingerprint)
        except Refusal as refusal:
            image.error = str(refusal)


def _store(
    screening: Screening, fingerprints: Mapping[ScreenedImage, str], results: Results
) -> None:
    project, images = screening.camera.project, list(fingerprints)
    # A patient may have been erased meanwhile.
    remaining = set(screening.images.values_list("pk", flat=True))
    sightings = {
        image.pk: Sighting(
            project=project,
            fingerprint=fingerprints[image],
            patient_id=image.eye.visit.patient_id,
        )
        for image, result in zip(images, results.images, strict=True)
        if image.pk in remaining and not result.error
    }
    record_sightings(project, list(sightings.values()))
    for image, result in zip(images, results.images, strict=True):
        ScreenedImage.objects.filter(pk=image.pk).update(
            **_said(result),
            error=result.error or "",
            unfamiliarity=result.unfamiliarity,
            brightness=image.brightness,
            megapixels=image.megapixels,
            outline=image.outline,
            original="" if image.error else image.original,
            sighting=sightings.get(image.pk),
        )
    for result in results.eyes:
        ScreenedEye.objects.filter(pk=images[result.pictures[0]].eye_id).update(**_said(result))
    for result in results.visits:
        screening.visits.filter(pk=result.place.patient).update(**_said(result))


def _said(result: Result) -> dict[str, Any]:
    names = ("recommendation", "urgent", "lack", "probabilities")
    return {name: getattr(result, name) for name in names}
