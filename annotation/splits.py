"""Which patients are held out. The split is random and belongs to a patient, across cameras."""

from django.utils import timezone

from annotation.errors import Refusal
from annotation.models import Patient, Photograph, Project, Split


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
            split_given=bool(split),
        )
    if split and split != patient.split and patient.moved_at is None:
        raise Refusal(f"is listed under {split}, but its patient is already in {patient.split}")
    return patient


def identify(
    photograph: Photograph, identifier: str, *, split: Split | None, replace: bool
) -> None:
    """Give a stored photograph its patient, leaving nobody on both sides. The caller saves it.

    If it has another id already, the two patients are joined, and `replace` says which it keeps.
    """
    project, known = photograph.project, photograph.patient
    free = _is_uncommitted(photograph)
    if not identifier or identifier == known.identifier:
        if split and free:
            known.split, known.split_given = split, True
            known.save()
        elif split and split != known.split and known.moved_at is None:
            raise Refusal(f"is listed under {split}, but is already in {known.split}")
        return
    named = patient_for(
        project,
        identifier,
        fingerprint=photograph.fingerprint,
        split=split,
        otherwise=None if free else Split(known.split),
    )
    if not free:
        join_patients(known, named)
    if replace or not known.identifier:
        known.refresh_from_db()
        if known.moved_at:
            # Reports go stale by their patients' moves, so the move follows the photograph.
            Patient.objects.filter(pk=named.pk).update(moved_at=timezone.now())
        photograph.patient = named


def join_patients(first: Patient, second: Patient) -> None:
    """Keep two patients who share a picture on one side of the split. Training wins."""
    both = Patient.objects.filter(project=first.project_id, group__in=[first.group, second.group])
    winner = min(first.split, second.split, key=Split.values.index)
    both.exclude(split=winner).update(split=winner, moved_at=timezone.now())
    both.update(group=first.group)


def _is_uncommitted(photograph: Photograph) -> bool:
    """Whether its side was a lone draw that nothing has relied on yet.

    Letting training win over such draws would leave hardly any patient held out.
    """
    patient = photograph.patient
    if patient.identifier or patient.split_given or photograph.requests.exists():
        return False
    group = Patient.objects.filter(project=patient.project_id, group=patient.group)
    return not group.exclude(pk=patient.pk).exists()


def _random_split(project: Project, subject: str) -> Split:
    # A spreadsheet turns 007 into 7, and a typist HN1 into hn1. They draw the same side.
    chance = project.chance("split", subject.casefold().lstrip("0"))
    if chance < project.test_share:
        return Split.TEST
    return (
        Split.VALIDATION if chance < project.test_share + project.validation_share else Split.TRAIN
    )
