"""Which patients are held out. The split is random and belongs to a patient, across cameras."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation.bars import refuse_barred
from annotation.errors import Refusal
from annotation.models import Cohort, Patient, Photograph, Project, Split


def patient_for(
    project: Project,
    identifier: str,
    *,
    fingerprint: str,
    split: Split | None = None,
    otherwise: Split | None = None,
    cohort: Cohort | None = None,
) -> Patient:
    """The patient with this id, made on first sight.

    A sheet's `split` must be the patient's. Without one, a new patient's is `otherwise`, or random.
    Where either is the side of cohorts, `cohort` says which.
    """
    refuse_barred(project, identifier=identifier, fingerprint=fingerprint)
    patient = project.patients.filter(identifier=identifier).first() if identifier else None
    if patient is None:
        subject = identifier or fingerprint
        return project.patients.create(
            identifier=identifier,
            group=project.lot("group", subject),
            split=split or otherwise or _random_split(project, subject),
            split_given=bool(split),
            cohort=cohort,
        )
    if split and (split, cohort) != (patient.split, patient.cohort) and _only_screened(patient):
        patient.split, patient.split_given, patient.cohort = split, True, cohort
        patient.save()
    if split and cohort and patient.cohort != cohort:
        where = f"the cohort {patient.cohort}" if patient.cohort else f"the study ({patient.split})"
        raise Refusal(
            f"is listed in the cohort {cohort}, but its patient is already in {where}. "
            "If this is somebody else, give the cohort's patients ids of their own"
        )
    if split and split != patient.split and patient.moved_at is None:
        raise Refusal(f"is listed under {split}, but its patient is already in {patient.split}")
    return patient


def identify(
    photograph: Photograph,
    identifier: str,
    *,
    split: Split | None,
    replace: bool,
    cohort: Cohort | None = None,
) -> None:
    """Give a stored photograph its patient, leaving nobody on both sides. The caller saves it.

    If it has another id already, the two patients are joined, and `replace` says which it keeps.
    """
    known = photograph.patient
    if not identifier:
        if split:
            _give_split(photograph, split, cohort)
        return
    free = _is_uncommitted(photograph)
    named = patient_for(
        photograph.project,
        identifier,
        fingerprint=photograph.fingerprint,
        split=split,
        otherwise=None if free else Split(known.split),
        cohort=cohort if split else known.cohort,
    )
    if named == known:
        return
    if free:
        _follow(known, named)
    else:
        join_patients(known, named)
    if replace or not known.identifier:
        photograph.patient = named
        if known.moved_at and not named.moved_at:
            # Reports go stale by their patients' moves, so the move follows the photograph.
            named.moved_at = known.moved_at
            named.save(update_fields=["moved_at"])


def keep_together(photograph: Photograph, copy: Photograph) -> None:
    """Put two photographs of one picture on one side, moving as little as has been relied on."""
    photograph.patient.refresh_from_db()
    copy.patient.refresh_from_db()
    if _is_uncommitted(photograph):
        _follow(photograph.patient, copy.patient)
    elif _is_uncommitted(copy):
        _follow(copy.patient, photograph.patient)
    else:
        join_patients(copy.patient, photograph.patient)


def join_patients(first: Patient, second: Patient) -> None:
    """Keep two patients who share a picture on one side of the split. Training wins."""
    both = Patient.objects.filter(project=first.project_id, group__in=[first.group, second.group])
    _move(both, first.split, second.split)
    both.update(group=first.group)
    first.refresh_from_db()
    second.refresh_from_db()


def _give_split(photograph: Photograph, split: Split, cohort: Cohort | None) -> None:
    patient = photograph.patient
    if _is_uncommitted(photograph):
        _group(patient).update(split=split, split_given=True, cohort=cohort)
    else:
        _move(_group(patient), patient.split, split)
    patient.refresh_from_db()


def _follow(patient: Patient, leader: Patient) -> None:
    _group(patient).update(group=leader.group, split=leader.split, cohort=leader.cohort_id)
    patient.refresh_from_db()


def _move(patients: QuerySet[Patient], *sides: str) -> None:
    winner = min(sides, key=Split.values.index)
    patients.exclude(split=winner).update(split=winner, moved_at=timezone.now())


def _group(patient: Patient) -> QuerySet[Patient]:
    return Patient.objects.filter(project=patient.project_id, group=patient.group)


def _only_screened(patient: Patient) -> bool:
    """Without a photograph, nothing relies on its side."""
    return not Photograph.objects.filter(patient__in=_group(patient)).exists()


def _is_uncommitted(photograph: Photograph) -> bool:
    """Whether its side was drawn for it and its copies alone, and nothing relies on that yet.

    Letting training win over such draws would leave hardly any patient held out.
    """
    relied_on = ~Q(identifier="") | Q(split_given=True) | Q(photographs__requests__isnull=False)
    return not _group(photograph.patient).filter(relied_on).exists()


def loosely(identifier: str) -> str:
    """What is left of an id when a spreadsheet drops its zeros, or a typist its capitals."""
    return identifier.casefold().lstrip("0")


def _random_split(project: Project, subject: str) -> Split:
    chance = project.chance("split", loosely(subject))
    if chance < project.test_share:
        return Split.TEST
    return (
        Split.VALIDATION if chance < project.test_share + project.validation_share else Split.TRAIN
    )
