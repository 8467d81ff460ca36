"""Which patients are held out. The split is random and belongs to a patient, across cameras."""

from typing import Any, Protocol

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation import bulk, clock
from annotation.errors import Refusal
from annotation.models import Cohort, Patient, Photograph, Project, RemovedPhotograph, Split
from annotation.photographs.blocklist import refuse_erased
from annotation.photographs.copies import linked_sets
from annotation.photographs.patient_ids import patient_key
from annotation.photographs.patients import find_patient, patients_with_id, spellings_of
from imaging.tags import NO_DEMOGRAPHICS, Demographics

LONGEST_ID = 100
RELIED_ON = ~Q(identifier="") | Q(split_given=True) | Q(photographs__requests__isnull=False)
"""A filter for the patients whose side something relies on."""
_PRECEDENCE = Split.values


def patient_for(
    project: Project,
    identifier: str,
    *,
    fingerprint: str,
    demographics: Demographics = NO_DEMOGRAPHICS,
    split: Split | None = None,
    otherwise: Split | None = None,
    cohort: Cohort | None = None,
) -> Patient:
    """The patient with this id in any spelling, made on first sight.

    A sheet's `split` must be the patient's. Without one, a new patient's is `otherwise`, or random.
    Where either is the side of cohorts, `cohort` says which.
    """
    identifier = identifier if patient_key(identifier) else ""
    refuse_erased(
        project, identifier=identifier, fingerprint=fingerprint, demographics=demographics
    )
    if patient := find_patient(project, identifier, demographics):
        confirm(patient, demographics=demographics, split=split, cohort=cohort)
        return patient
    number = 1
    if namesake := patients_with_id(project, identifier).order_by("number").last():
        number = namesake.number + 1
        # They may be one person after all, whose birth date was mistyped.
        if not otherwise and namesake.split != Split.COHORT:
            otherwise = Split(namesake.split)
    patient = unsaved_patient(
        project,
        identifier,
        number=number,
        fingerprint=fingerprint,
        demographics=demographics,
        split=split,
        otherwise=otherwise,
        cohort=cohort,
    )
    patient.save()
    return patient


def unsaved_patient(
    project: Project,
    identifier: str,
    *,
    number: int = 1,
    fingerprint: str,
    demographics: Demographics = NO_DEMOGRAPHICS,
    split: Split | None,
    otherwise: Split | None,
    cohort: Cohort | None,
) -> Patient:
    key = patient_key(identifier)
    if number > 1:
        identifier = f"{identifier[: LONGEST_ID - len(f' ({number})')]} ({number})"
    return Patient(
        project=project,
        identifier=identifier,
        key=key,
        number=number,
        **demographics._asdict(),
        group=project.lot("group", identifier or fingerprint),
        split=split or otherwise or _random_split(project, key or fingerprint),
        split_given=bool(split),
        cohort=cohort,
    )


def confirm(
    patient: Patient, *, demographics: Demographics, split: Split | None, cohort: Cohort | None
) -> None:
    """Check new details against a stored patient: refuse another split, and keep any new facts."""
    known = zip(patient.demographics, demographics, strict=True)
    if (merged := Demographics(*(old or new for old, new in known))) != patient.demographics:
        patient.issuer, patient.birth_date = merged
        spellings_of(patient).update(**merged._asdict())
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


class Register(Protocol):
    """Where the rules of the split find patients, and change a patient's whole group.

    It is the database, but for an import of details, which works most rows out in memory.
    """

    def patient_for(self, project: Project, identifier: str, **facts: Any) -> Patient: ...

    def is_uncommitted(self, photograph: Photograph) -> bool: ...

    def only_screened(self, patient: Patient) -> bool: ...

    def update(self, patient: Patient, **values: object) -> None: ...

    def move(self, patient: Patient, side: str) -> None:
        """Put them on this side, and note the time if they were not."""


class _Stored:
    def patient_for(self, project: Project, identifier: str, **facts: Any) -> Patient:
        return patient_for(project, identifier, **facts)

    def is_uncommitted(self, photograph: Photograph) -> bool:
        return _is_uncommitted(photograph)

    def only_screened(self, patient: Patient) -> bool:
        return _only_screened(patient)

    def update(self, patient: Patient, **values: object) -> None:
        _group(patient).update(**values)
        patient.refresh_from_db()

    def move(self, patient: Patient, side: str) -> None:
        _move(_group(patient), side)
        patient.refresh_from_db()


STORED: Register = _Stored()


def identify(
    photograph: Photograph,
    identifier: str,
    *,
    demographics: Demographics,
    split: Split | None,
    cohort: Cohort | None,
    register: Register = STORED,
) -> Patient:
    """The patient that a stored picture is said to be of.

    A new one starts on the picture's side.
    """
    known = photograph.patient
    is_free = register.is_uncommitted(photograph) or not photograph.is_personal
    return register.patient_for(
        photograph.project,
        identifier,
        fingerprint=photograph.fingerprint,
        demographics=demographics,
        split=split,
        otherwise=None if is_free else Split(known.split),
        cohort=cohort if split or not photograph.is_personal else known.cohort,
    )


def give_patient(photograph: Photograph, patient: Patient) -> None:
    """Store a photograph under this patient."""
    former = photograph.patient
    hand_over(photograph, patient, STORED)
    if former.moved_at:
        patient.save(update_fields=["moved_at"])
    photograph.save(update_fields=["patient"])
    if not former.identifier and not former.photographs.exists():
        former.delete()


def hand_over(photograph: Photograph, patient: Patient, register: Register) -> None:
    """Make it this patient's, leaving nobody on both sides of the split. The caller saves both."""
    former, is_free = photograph.patient, register.is_uncommitted(photograph)
    if not is_free and not patient.split_given and register.only_screened(patient):
        register.update(patient, split=former.split, cohort_id=former.cohort_id)
    if former.identifier:
        register.move(patient, winning_side(former.split, patient.split))
        if patient.split != former.split:
            former.moved_at = clock.now()  # Not saved: only the photograph changes sides.
    elif is_free:
        _follow(former, patient, register)
    else:
        join_patients(former, patient, register)
    if former.moved_at and (not patient.moved_at or patient.moved_at < former.moved_at):
        # Reports go stale by their patients' moves, so the move follows the photograph.
        patient.moved_at = former.moved_at
    photograph.patient = patient


def regroup(project: Project, group: int) -> None:
    """Part the patients of a group who no longer share a picture. Each keeps their side."""
    for linked in linked_sets(project.patients.filter(group=group)):
        # The group's number stays with the patient who drew it.
        if all(project.lot("group", each.identifier) != group for each in linked):
            own = project.lot("group of", linked[0].pk)
            project.patients.filter(pk__in=[each.pk for each in linked]).update(group=own)


def join_sharers(photograph: Photograph) -> None:
    """Put all who have this picture, or a near copy of it, on its side of the split."""
    for other in {
        *Patient.objects.filter(file_names__photograph=photograph),
        *Patient.objects.filter(photographs__near_copies=photograph),
    }:
        photograph.patient.refresh_from_db()
        other.refresh_from_db()
        if other.group != photograph.patient.group:
            join_patients(photograph.patient, other)


def keep_together(photograph: Photograph, copy: Photograph) -> None:
    """Put two photographs of one picture on one side, moving the one that less depends on."""
    photograph.patient.refresh_from_db()
    copy.patient.refresh_from_db()
    if _is_uncommitted(photograph):
        _follow(photograph.patient, copy.patient)
    elif _is_uncommitted(copy):
        _follow(copy.patient, photograph.patient)
    else:
        join_patients(copy.patient, photograph.patient)


def join_patients(first: Patient, second: Patient, register: Register = STORED) -> None:
    """Keep two patients who share a picture on one side of the split. Training wins."""
    group, side = first.group, winning_side(first.split, second.split)
    register.update(second, group=group)
    register.move(first, side)
    register.move(second, side)


def give_split(
    photograph: Photograph, split: Split, cohort: Cohort | None, register: Register = STORED
) -> None:
    """Apply the split that a sheet gives for a stored picture without naming its patient."""
    patient = photograph.patient
    if register.is_uncommitted(photograph):
        register.update(patient, split=split, split_given=True, cohort=cohort)
    else:
        register.move(patient, winning_side(patient.split, split))


def keep_side(patient: Patient, side: str) -> None:
    """A picture that models knew on this side has come back as this patient's. Training wins."""
    STORED.move(patient, winning_side(patient.split, side))
    # Or a later sheet could place a patient without an id as if nothing relied on their side.
    Patient.objects.filter(pk=patient.pk).update(split_given=True)
    patient.refresh_from_db()


def release_sides(project: Project, patients: QuerySet[Patient]) -> None:
    """Take back the side or cohort that a sheet gave them, where nothing relies on it any more."""
    free = patients.filter(~_holds_pictures(), Q(split_given=True) | Q(split=Split.COHORT))
    keys = dict(free.values_list("pk", "key"))
    rows = [{"id": pk, "split": _random_split(project, key or str(pk))} for pk, key in keys.items()]
    bulk.update(Patient, ["split"], rows)
    Patient.objects.filter(pk__in=keys).update(split_given=False, cohort=None)


def winning_side(*sides: str) -> str:
    return min(sides, key=_PRECEDENCE.index)


def _follow(patient: Patient, leader: Patient, register: Register = STORED) -> None:
    register.update(patient, group=leader.group, split=leader.split, cohort_id=leader.cohort_id)


def _move(patients: QuerySet[Patient], *sides: str) -> None:
    winner = winning_side(*sides)
    patients.exclude(split=winner).update(split=winner, moved_at=clock.now())


def _group(patient: Patient) -> QuerySet[Patient]:
    return Patient.objects.filter(project=patient.project_id, group=patient.group)


def _only_screened(patient: Patient) -> bool:
    """Whether the patient has only been screened, so that nothing depends on their side."""
    return not Patient.objects.filter(_holds_pictures(), pk=patient.pk).exists()


def _holds_pictures() -> Exists:
    """A filter for the patients whose group has a photograph, or had one that models relied on."""
    stored = Photograph.objects.filter(patient=OuterRef("pk"))
    removed = RemovedPhotograph.objects.filter(patient=OuterRef("pk"), binds_split=True)
    group = Patient.objects.filter(project=OuterRef("project"), group=OuterRef("group"))
    return Exists(group.filter(Exists(stored) | Exists(removed)))


def _is_uncommitted(photograph: Photograph) -> bool:
    """Whether its side was drawn for it and its copies alone, and nothing relies on that yet.

    Letting training win over such draws would leave hardly any patient held out.
    """
    return not _group(photograph.patient).filter(RELIED_ON).exists()


def _random_split(project: Project, subject: str) -> Split:
    chance = project.chance("split", subject.lstrip("0"))
    if chance < project.test_share:
        return Split.TEST
    return (
        Split.VALIDATION if chance < project.test_share + project.validation_share else Split.TRAIN
    )
