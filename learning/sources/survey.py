"""A camera's sources as a manager sees them, and splitting the camera by them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import Count, Max, Sum

from annotation.blinding.disclosure import Disclosure
from annotation.errors import Conflict, Refusal
from annotation.models import Camera, Membership, User
from annotation.photographs import traits
from annotation.photographs.set_aside import pictures_set_aside
from annotation.photographs.storing import unsaved_camera
from annotation.typed_json import StoredModel
from jobs.models import Job, Status
from learning.cached_jobs import cached_answer
from learning.models import Enquiry
from learning.sources.finding import CameraSource, sources_among
from learning.sources.moving import Move, move_photographs, preview_move
from learning.sources.shortcuts import ShortcutCheck
from learning.training.dataset import disclosed_labels
from methods.decisions.shortcuts import Shortcut

SAMPLES = 8
SAMPLES_AMONG = 400


class Survey(StoredModel):
    sources: list[CameraSource]
    unplaced: int
    """Photographs that are in no source: strays, and those that are not yet measured."""
    unmeasured: int
    unembedded: int
    shortcuts: list[Shortcut]

    @property
    def key(self) -> str:
        """It changes whenever a photograph changes source."""
        members = [sorted(source.photographs) for source in self.sources]
        return hashlib.sha256(repr(members).encode()).hexdigest()[:16]


def survey_camera(camera: Camera) -> Survey:
    """A worker's answer, for every one of the camera's photographs."""
    photographs = camera.photographs.admitted()
    sources = sources_among(camera, photographs)
    return Survey(
        sources=sources,
        unplaced=max(photographs.count() - sum(len(each.photographs) for each in sources), 0),
        unmeasured=photographs.filter(measured=None).count(),
        unembedded=photographs.filter(embeddings=None).count(),
        shortcuts=ShortcutCheck(camera, sources=sources).of_labels(),
    )


def ask_for_survey(camera: Camera, *, renew: bool = True) -> Enquiry:
    """The latest survey. With `renew`, one is started if the camera has changed since."""
    subject, basis = _subject(camera), _basis(camera) if renew else ""
    task = "learning.survey_sources"
    return cached_answer(camera.project, subject, basis, renew, task, camera_id=camera.pk)


def answer_of(enquiry: Enquiry) -> Survey | None:
    return Survey.model_validate(enquiry.answer) if enquiry.answer else None


def latest_survey(camera: Camera) -> Survey | None:
    """The one that was last shown, whether or not the camera has changed since."""
    enquiry = Enquiry.objects.filter(project=camera.project_id, subject=_subject(camera)).first()
    return answer_of(enquiry) if enquiry else None


def _subject(camera: Camera) -> str:
    return f"sources:{camera.pk}"


def _basis(camera: Camera) -> str:
    """Nothing in it depends on whether graders agreed, or a new search would give that away."""
    state = (
        camera.photographs.aggregate(Count("pk"), Sum("pk")),
        pictures_set_aside(camera.project).aggregate(Count("pk"), Sum("pk")),
        Job.objects.filter(task=traits.TASK, status=Status.DONE).count(),
        camera.shards.aggregate(Max("pk")),
        disclosed_labels(camera).aggregate(Count("pk"), Max("consensus")),
        camera.rounds.aggregate(Max("pk")),
    )
    return hashlib.sha256(repr(state).encode()).hexdigest()


@dataclass(frozen=True)
class ShownSource:
    number: int
    source: CameraSource
    samples: list[int]
    """The ids of some of its photographs, chosen at random and never by their labels."""

    @property
    def count(self) -> int:
        return len(self.source.photographs)


def show_sources(member: Membership, survey: Survey | None) -> list[ShownSource]:
    """A photograph's source may all but give its grade. So no sample is one that the viewer may
    still be asked to read.
    """
    sources = survey.sources if survey else []
    candidates = [source.photographs[:SAMPLES_AMONG] for source in sources]
    disclosure = Disclosure(member)
    showable = disclosure.showable([pk for ids in candidates for pk in ids])
    samples = [[pk for pk in ids if pk in showable][:SAMPLES] for ids in candidates]
    disclosure.show_photographs([pk for ids in samples for pk in ids], labels=False)
    return [
        ShownSource(number, source, ids)
        for number, (source, ids) in enumerate(zip(sources, samples, strict=True), 1)
    ]


def split_camera(
    *, actor: User | None, camera: Camera, key: str, names: Mapping[int, str], dry_run: bool = False
) -> list[Move]:
    """Move each numbered source of the survey with this `key` to the camera named for it.

    Sources that are given one name go to one camera, and those that are given none stay.
    """
    survey = latest_survey(camera)
    if survey is None or survey.key != key:
        raise Conflict("The camera's sources have changed. Look at them again first.")
    project, still_here = camera.project, set(camera.photographs.values_list("pk", flat=True))
    if not names:
        raise Refusal("Name a camera for at least one source.")
    by_slug: dict[str, tuple[str, list[int]]] = {}
    for number, name in names.items():
        if not 1 <= number <= len(survey.sources):
            raise Refusal(f"There is no source {number}. The camera has {len(survey.sources)}.")
        target = unsaved_camera(project, name)
        ids = still_here.intersection(survey.sources[number - 1].photographs)
        by_slug.setdefault(target.slug, (name, []))[1].extend(ids)
    if dry_run:
        return [preview_move(project=project, ids=ids, to=to) for to, ids in by_slug.values()]
    return [
        move_photographs(actor=actor, project=project, ids=ids, to=to)
        for to, ids in by_slug.values()
    ]
