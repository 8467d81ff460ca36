"""What rests on photographs and labels that are about to go, by erasure or by a correction."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from annotation.models import Consensus, Project, Snapshot, Split
from jobs.dispatch import stop
from jobs.models import UNFINISHED, Job, Status
from learning.models import Enquiry, ModelVersion, Round, Tuning
from methods.learners.borrowing import LabelSource


class Label(NamedTuple):
    pk: int
    """The consensus row's."""
    camera: int
    split: str
    created_at: datetime

    @property
    def of_cohort(self) -> bool:
        return self.split == Split.COHORT


def labels_in(consensuses: QuerySet[Consensus]) -> list[Label]:
    columns = ("request__photograph__camera", "request__photograph__patient__split", "created_at")
    return list(map(Label._make, consensuses.values_list("pk", *columns)))


def snapshots_holding(project: Project, photograph_ids: set[int]) -> list[Snapshot]:
    held = project.snapshots.values_list("pk", "photographs").iterator(1)
    ids = [pk for pk, photographs in held if not photograph_ids.isdisjoint(photographs)]
    return list(Snapshot.objects.filter(pk__in=ids).defer("photographs"))


def versions_resting_on(project: Project, labels: Sequence[Label]) -> list[ModelVersion]:
    """The versions that borrowed one of them, or could be trained, calibrated or judged on one."""
    in_study = ((label.camera, label.created_at) for label in labels if not label.of_cohort)
    labelled_at, ids = dict(sorted(in_study, reverse=True)), {label.pk for label in labels}

    def is_affected(version: ModelVersion) -> bool:
        on_loan = any(not ids.isdisjoint(lent) for lent in version.borrowed.values())
        if on_loan and version.evaluation.sources.used != LabelSource.OWN:
            return True
        since = labelled_at.get(version.camera_id)
        return since is not None and since <= version.created_at

    versions = ModelVersion.objects.filter(camera__project=project).select_related("camera")
    return list(filter(is_affected, versions.defer("trained_on"))) if labels else []


def tunings_resting_on(project: Project, labels: Sequence[Label]) -> list[Tuning]:
    """The first fine-tuning of each camera that had one of them, and all that continued it."""
    ids = {label.pk for label in labels}
    affected: list[Tuning] = []
    for tuning in Tuning.objects.filter(camera__project=project):
        carries_on = any(each.camera_id == tuning.camera_id for each in affected)
        if carries_on or not ids.isdisjoint(tuning.known + tuning.validated_on):
            affected.append(tuning)
    return affected


def retire_tunings(retired: Collection[Tuning], why: str) -> None:
    """No later tuning carries on from these, and no round that is under way finishes with them."""
    tunings = Tuning.objects.filter(pk__in=[tuning.pk for tuning in retired])
    tunings.update(holds_erased=True, checkpoint="")
    rounds = Round.objects.filter(camera__in=tunings.values("camera")).exclude(fine_tune={})
    stop(Job.objects.filter(pk__in=rounds.values("jobs")), Status.CANCELLED, why)


def forget_enquiries(project: Project, photograph_ids: Collection[int]) -> None:
    """Maps and lists of similar photographs are worked out again when somebody next looks."""
    enquiries = Enquiry.objects.filter(project=project)
    about_them = Q(arguments__photograph_id__in=list(photograph_ids))
    theirs = about_them | Q(pk__in=enquiries.values("job"))
    stop(Job.objects.filter(theirs, status__in=UNFINISHED), Status.CANCELLED)
    enquiries.delete()
