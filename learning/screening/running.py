"""A screening's job: the model's opinion of each file, and from those the results."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from itertools import tee
from typing import BinaryIO

import numpy as np

from annotation.errors import Refusal
from annotation.files import DamagedFile
from annotation.models import Camera, Project
from annotation.photographs.blocklist import refuse_erased, refuse_erased_copy
from annotation.photographs.thumbnails import delete_with_thumbnail, keep_thumbnail
from imaging.errors import UnreadablePicture
from imaging.render import examine
from inference.copies import Signature
from inference.screening import Assessment, assess
from jobs.runner import Attempt
from learning.models import ScreenedImage, Screening
from learning.screening.drift import brightness
from learning.screening.intake import promotion_for
from learning.screening.results import update_results
from learning.screening.warm import warm_bundle
from methods.decisions.recommendations import Lack

PROGRESS_EVERY = 5
ASSESSED = [
    *("opinion", "lack", "error", "original", "outline", "brightness", "megapixels"),
    *("fingerprint", "sketch", "sketch_key", "heat"),
]


def run_screening(attempt: Attempt, screening: Screening) -> None:
    if not screening.images.filter(recommendation="").exists():
        return
    camera = screening.camera
    if screening.has_results:  # A late picture has come, and one model must judge them all.
        screening.promotion = promotion_for(camera)
    images = list(screening.images.exclude(original="").select_related("eye__visit__patient"))
    for image in images:
        image.error, image.heat = "", b""  # Conflicts are found anew.
    with ThreadPoolExecutor(1) as beside:
        assessed, assessments = tee(_assess(attempt, screening, images))
        list(beside.map(partial(_take_in, camera), images, assessed))
    unwanted = []
    for image in images:
        if image.opinion:
            _refuse_if_erased(camera.project, image)
        if image.error:
            unwanted.append(str(image.original))
            image.original = ""
    with attempt.writing():
        ScreenedImage.objects.bulk_update(images, ASSESSED)
        Screening.objects.filter(pk=screening.pk).update(promotion=screening.promotion)
        update_results(screening)
    for name in unwanted:
        delete_with_thumbnail(name)
    for image, assessment in zip(images, assessments, strict=True):
        if image.original and (facts := assessment.facts):
            keep_thumbnail(str(image.original), facts.outline, facts.thumbnail)


def sketch_screened_images(attempt: Attempt) -> None:
    """Let re-saved copies find the pictures that release 0.1.0 screened without a sketch."""
    unsketched = ScreenedImage.objects.filter(sketch=b"").exclude(fingerprint="")
    ids = list(unsketched.values_list("pk", flat=True))
    for done, pk in enumerate(ids):
        attempt.progress(done, len(ids))
        with suppress(ScreenedImage.DoesNotExist, UnreadablePicture):
            image = ScreenedImage.objects.get(pk=pk)
            with _open(image) as file:
                image.signature = Signature(image.fingerprint, examine(file).sketch)
            with attempt.writing():
                ScreenedImage.objects.bulk_update([image], ["sketch", "sketch_key"])


def _open(image: ScreenedImage) -> BinaryIO:
    try:
        return image.open()
    except DamagedFile:
        raise UnreadablePicture("was lost or damaged after the upload") from None


def _assess(
    attempt: Attempt, screening: Screening, images: Sequence[ScreenedImage]
) -> Iterator[Assessment]:
    assessments = assess(
        warm_bundle(screening.version),
        [partial(_open, image) for image in images],
        monochrome_camera=screening.camera.monochrome,
        outline=screening.camera.mask_outline,
    )
    for done, assessment in enumerate(assessments, 1):
        if done % PROGRESS_EVERY == 0:
            attempt.progress(done, len(images))
        yield assessment


def _take_in(camera: Camera, image: ScreenedImage, assessment: Assessment) -> None:
    opinion, facts = assessment.opinion, assessment.facts
    if facts is None:
        image.lack, image.error = opinion.lack, opinion.error or ""
        return
    image.opinion, image.signature = asdict(opinion), assessment.signature
    image.outline = camera.mask_outline or facts.outline
    image.megapixels = facts.width * facts.height / 1e6
    if assessment.heat is not None:
        image.heat = np.rint(255 * assessment.heat).astype(np.uint8).tobytes()
    with _open(image) as file:
        image.brightness = brightness(file, image.outline)


def _refuse_if_erased(project: Project, image: ScreenedImage) -> None:
    identifier = image.eye.visit.identifier
    try:
        refuse_erased(
            project,
            identifier=identifier,
            fingerprint=image.fingerprint,
            demographics=image.eye.visit.demographics,
        )
        refuse_erased_copy(project, bytes(image.sketch), identifier=identifier)
    except Refusal as refusal:
        image.lack, image.error = Lack.ERASED, str(refusal)
        image.opinion, image.signature, image.outline, image.heat = None, None, [], b""
