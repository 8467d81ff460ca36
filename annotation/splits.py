"""Which patients are held out. The split is random and belongs to a patient, across cameras."""

from django.utils import timezone

from annotation.errors import Refusal
from annotation.models import Patient, Project, Split


def patient_for(
    project: Project,
    identifier: str,
    *,
    fingerprint: str,
    split: Split | None = None,
    otherwise: Split | None = None,
) -> Patient:
    """The patient with this id, made on first sight.

    A sheet's `split` must be the patient's. Without one, a new patient's is `otherwise`, or random.
    """
    patient = project.patients.filter(identifier=identifier).first() if identifier else None
    if patient is None:
        subject = identifier or fingerprint
        return project.patients.create(
            identifier=identifier,
            group=project.lot("group", subject),
            split=split or otherwise or _random_split(project, subject),
        )
    if split and split != patient.split and patient.moved_at is None:
        raise Refusal(f"is listed under {split}, but its patient is already in {patient.split}")
    return patient


def join_patients(first: Patient, second: Patient) -> None:
    """Keep two patients who share a picture on one side of the split. Training wins."""
    both = Patient.objects.filter(project=first.project_id, group__in=[first.group, second.group])
    winner = min(first.split, second.split, key=Split.values.index)
    both.exclude(split=winner).update(split=winner, moved_at=timezone.now())
    both.update(group=first.group)


def _random_split(project: Project, subject: str) -> Split:
    chance = project.chance("split", subject)
    if chance < project.test_share:
        return Split.TEST
    return (
        Split.VALIDATION if chance < project.test_share + project.validation_share else Split.TRAIN
    )
