"""Which photographs a person has been exposed to, and so is never asked to grade.

`disclosure` records the exposures. The queue reads them here, and an import extends them to a
picture that somebody saw screened before it arrived.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.blinding.amending import amendable_since
from annotation.compiled import compiled_once
from annotation.grading.consensus import locked
from annotation.grading.policies import Resolution, Stage
from annotation.models import (
    Assignment,
    Consensus,
    Download,
    Exposure,
    Photograph,
    Project,
    Reading,
    Sighting,
    User,
)
from annotation.models.readings import NOT_OVERTAKEN, deciding_pass
from annotation.photographs.eyes import of_any_field
from jobs.dispatch import enqueue


def last_download(user: User, project: Project) -> datetime | None:
    return next((download.at for download in _download(user.pk, project.pk)), None)


@compiled_once
def _download(user: int, project: int) -> QuerySet[Download]:
    return Download.objects.filter(user=user, project=project)


def seen_by(user: User, project: Project, photograph: str = "pk") -> Q:
    """A filter for the rows whose `photograph` this person can no longer grade blind."""
    return of_any_field(project, photograph, partial(_seen_singly, user, project))


def _seen_singly(user: User, project: Project, photograph: str) -> Q:
    seen = Q(Exists(Exposure.objects.filter(user=user, photograph=OuterRef(photograph))))
    if downloaded_at := last_download(user, project):
        downloaded = Consensus.objects.filter(
            request__photograph=OuterRef(photograph), created_at__lte=downloaded_at
        )
        its_pass = (
            deciding_pass("request", OuterRef) if project.grades_eyes else OuterRef("request")
        )
        # A label that is only their own grade has told them nothing.
        own = Reading.objects.filter(NOT_OVERTAKEN, request=its_pass, reader=user)
        downloaded = downloaded.exclude(Exists(own), resolution=Resolution.SINGLE)
        # Any other label of a pass in which they could still amend was left out of the download.
        amendable = Assignment.objects.filter(
            amendable_since(downloaded_at),
            request=its_pass,
            user=user,
            stage=Stage.GRADING,
        )
        seen |= Q(Exists(downloaded.exclude(Exists(amendable))))
    return seen


def record_sightings(project: Project, sightings: Sequence[Sighting]) -> None:
    """Save these sightings, each tied to the photograph with the same pixels, if there is one."""
    with locked(project.pk):
        known = project.photographs.filter(fingerprint__in=[each.fingerprint for each in sightings])
        ids = dict(known.values_list("fingerprint", "pk"))
        for sighting in sightings:
            sighting.photograph_id = ids.get(sighting.fingerprint)
        Sighting.objects.bulk_create(sightings)


def take_up(photograph: Photograph) -> None:
    """Expose a photograph that is being imported to everybody who has seen it screened.

    The caller holds the project's lock.
    """
    same = Sighting.objects.filter(
        project=photograph.project_id, fingerprint=photograph.fingerprint
    )
    if same.exists():
        # Arriving again with the rest of its folder, it is no longer here by anybody's choice.
        same.filter(photograph=photograph).update(picked=False)
        viewers = User.objects.filter(sightings__in=same.filter(photograph=None)).distinct()
        exposures = [Exposure(user=user, photograph=photograph) for user in viewers]
        Exposure.objects.bulk_create(exposures, ignore_conflicts=True)
        if same.filter(photograph=None).update(photograph=photograph):
            recheck_screenings(photograph)


def recheck_screenings(photograph: Photograph) -> None:
    """Have a worker compare the photograph's new details with the screenings of its picture."""
    if Sighting.objects.filter(photograph=photograph).exists():
        enqueue("learning.recheck_screenings", photograph_id=photograph.pk)
