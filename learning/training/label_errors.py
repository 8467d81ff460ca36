"""Sending the training labels that a model strongly doubts for another blind read.

They are sent by count and never listed, so nobody learns which they are by sending them.
"""

from collections import Counter
from dataclasses import dataclass

from django.db.models import BooleanField, ExpressionWrapper

from annotation import audit
from annotation.blinding.amending import undisclosed_to_a_manager
from annotation.errors import Refusal
from annotation.grading.consensus import locked
from annotation.grading.rereading import read_again, restore, unreadable, with_blind_readers
from annotation.models import Camera, Photograph, Project, Purpose, User
from annotation.protocols.schema import REFERABLE
from learning.models import Doubt, ModelVersion

STRONG = 0.25
"""A label is strongly doubted when its out-of-fold probability is below this. Wrong labels flatten
the calibration, so a lower bar would find fewest where there are most."""
MOST_AT_ONCE = 100


@dataclass(frozen=True)
class LabelErrors:
    ready: list[tuple[Photograph, float]]
    """With the probability of each one's label, most doubted first."""
    without_readers: int


def likely_label_errors(version: ModelVersion) -> LabelErrors:
    """The labels that the version learned and strongly doubts, unless they were read again."""
    camera, learned = version.camera, set(version.trained_on)
    strong = {pk: probability for pk, probability in version.doubts if probability < STRONG}
    photographs = (
        camera.photographs.training()
        .labelled()
        .filter(pk__in=strong, gold=False, consensus__doubt=None)
        .exclude(consensus__request__purpose=Purpose.DOUBTED)
        # An eye's label may rest on a lesion in another field, which the model has not seen.
        .filter(consensus__request__eye_pass=None)
        .only("camera", "consensus")
    )
    standing = {each.pk: each for each in photographs if each.consensus_id in learned}
    staffed = with_blind_readers(camera.project, standing)
    ready = [(standing[pk], probability) for pk, probability in strong.items() if pk in staffed]
    return LabelErrors(ready, len(standing) - len(staffed))


def send_for_rereading(*, actor: User, camera: Camera, count: int) -> int:
    """Send up to `count` of those that the newest version doubts most, and say how many went."""
    if not 1 <= count <= MOST_AT_ONCE:
        raise Refusal(f"Send from 1 to {MOST_AT_ONCE} labels at a time.")
    with locked(camera.project_id) as project:
        version = camera.versions.first()
        if version is None or not (chosen := likely_label_errors(version).ready[:count]):
            raise Refusal("No doubted label can be read again at the moment.")
        # Shuffled, so that a place in the queue does not say how strong the doubt is.
        chosen.sort(key=lambda each: project.lot("doubt", each[0].pk))
        Doubt.objects.bulk_create(
            Doubt(
                consensus_id=photograph.consensus_id,
                request=read_again(project, photograph),
                version=version,
                probability=probability,
                sent_by=actor,
            )
            for photograph, probability in chosen
        )
        audit.record(actor, "labels.doubted", project, camera=camera.slug, count=len(chosen))
    return len(chosen)


def restore_unreadable() -> None:
    """The periodic sweep: a label comes back when those who could read it again skip or leave."""
    waiting = Doubt.objects.filter(request__superseded=False, request__consensuses=None)
    open_projects = Project.objects.filter(archived_at=None)
    for project in open_projects.filter(pk__in=waiting.values("version__camera__project")):
        passes = waiting.filter(version__camera__project=project).values_list("request", flat=True)
        if unreadable(project, list(passes.all())):
            with locked(project.pk):
                for doubt in waiting.filter(request__in=unreadable(project, list(passes.all()))):
                    restore(project, doubt.request, doubt.consensus)


def outcomes(camera: Camera) -> Counter[str]:
    """How many of those sent are waiting, and were confirmed, changed or given up."""
    undisclosed = undisclosed_to_a_manager(camera.project, "request__photograph")
    rows = Doubt.objects.filter(version__camera=camera).values_list(
        "request__superseded",
        ExpressionWrapper(undisclosed, BooleanField()),
        "request__photograph__consensus__targets",
        "consensus__targets",
    )
    counts: Counter[str] = Counter()
    for superseded, amendable, after, before in rows:
        if superseded:
            counts["given_up"] += 1
        elif amendable or after is None:
            counts["waiting"] += 1
        else:
            counts["confirmed" if after[REFERABLE] == before[REFERABLE] else "changed"] += 1
    return counts
