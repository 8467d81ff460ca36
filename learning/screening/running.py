"""A screening's job."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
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
        list(examining)
    _refuse_repeats(images)
    _refuse_erased(screening.camera.project, images)
    checked = (
        UnreadablePicture(image.error) if image.error else vector
        for image, vector in zip(images, vectors, strict=True)
    )
    # The files were sorted into visits as they came in, so a visit's id stands for its patient.
    places = [Place(str(each.eye.visit_id), "", each.eye.side, each.field) for each in images]
    results = screen_vectors(bundle, checked, places, Point(screening.point))
    with attempt.writing():
        _store(screening, images, results)
    for image in images:
        if image.error:
            image.original.delete(save=False)


def _open(image: ScreenedImage) -> BinaryIO:
    if not image.original:
        raise UnreadablePicture(image.error)
    return open_original(str(image.original))


def _embed(attempt: Attempt, bundle: Bundle, images: Sequence[ScreenedImage]) -> Iterator[Vector]:
    sources = (partial(_open, image) for image in images)
    for done, vector in enumerate(embed_jointly(bundle.embedders, sources), 1):
        if done % PROGRESS_EVERY == 0:
            attempt.progress(done, len(images))
        yield vector


def _examine(image: ScreenedImage) -> None:
    try:
        with _open(image) as file:
            facts = examine(file)
            image.facts, image.brightness = asdict(facts), brightness(file, facts.outline)
    except UnreadablePicture as problem:
        image.error = str(problem)
    except FileNotFoundError:
        image.error = "is no longer stored"


def _refuse_repeats(images: Sequence[ScreenedImage]) -> None:
    """One picture given as both eyes, or as two fields, would clear what was never seen."""
    firsts: dict[tuple[int, str], ScreenedImage] = {}
    for image in images:
        if image.facts:
            first = firsts.setdefault((image.eye.visit_id, image.examined.fingerprint), image)
            if (first.eye.side, first.field) != (image.eye.side, image.field):
                image.error = f"is the same picture as {first.name}, of another eye or field"


def _refuse_erased(project: Project, images: Sequence[ScreenedImage]) -> None:
    for image in images:
        try:
            if image.facts:
                refuse_barred(project, identifier="", fingerprint=image.examined.fingerprint)
        except Refusal as refusal:
            image.error = str(refusal)


def _store(screening: Screening, images: Sequence[ScreenedImage], results: Results) -> None:
    project = screening.camera.project
    # A patient may have been erased meanwhile.
    remaining = set(screening.images.values_list("pk", flat=True))
    sightings = {
        image.pk: Sighting(
            project=project,
            fingerprint=image.examined.fingerprint,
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
            facts=image.facts,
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
