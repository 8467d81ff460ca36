"""Giving many photographs their details in one transaction.

Nearly every row of a sheet is about a picture with one file name, and either agrees about its
patient or names them for the first time. Such rows are worked out in memory, and stored together.
Any other row could join or part groups of patients, so it is left to `update_details`.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from operator import attrgetter

from django.db.models import Count, Exists, Model, OuterRef
from django.utils.text import slugify

from annotation import audit, bulk, clock
from annotation.blinding.exposure import recheck_screenings
from annotation.bulk import among
from annotation.errors import Refusal
from annotation.models import (
    Cohort,
    FileName,
    Patient,
    Photograph,
    Project,
    ReadingRequest,
    Sighting,
    Split,
    User,
)
from annotation.photographs.blocklist import Blocklist
from annotation.photographs.copies import DESCRIBING, describe_from
from annotation.photographs.patient_ids import patient_key
from annotation.photographs.patients import could_be, keys_meant
from annotation.photographs.storing import LEARNED, Details, take_details
from annotation.projects.splits import unsaved_patient, winning_side
from imaging.tags import NO_DEMOGRAPHICS

_OF_COPY = ("patient_id", *DESCRIBING, "attributes")
_OF_PATIENT = ("group", "split", "split_given", "cohort_id", "moved_at")
_OF_NEW_PATIENT = ("identifier", "key", *_OF_PATIENT)


class Entangled(Exception):
    """The row depends on more than the batch has read. Nothing of it will be stored."""


class DetailsBatch:
    """Does what `update_details` would do row by row. The caller holds the project's lock."""

    def __init__(self, project: Project, rows: Iterable[tuple[int, Details]], *, replace: bool):
        self._project, self._replace = project, replace
        ids, identifiers = zip(*((pk, details.patient) for pk, details in rows), strict=True)
        needed = ("project", "name", "fingerprint", "modality", "set_aside_reason", *LEARNED)
        self._photographs = {
            p.pk: p for p in project.photographs.filter(pk__in=among(ids)).only(*needed)
        }
        self._copies: dict[int, list[FileName]] = defaultdict(list)
        for copy in FileName.objects.filter(photograph__in=among(ids)).defer("labels"):
            self._copies[copy.photograph_id].append(copy)
        keys = {key for identifier in identifiers for key in keys_meant(identifier)}
        owners = {each.patient_id for each in self._photographs.values()}
        named = project.patients.filter(key__in=keys).values_list("pk", flat=True)
        self._patients = {
            p.pk: p for p in Patient.objects.filter(pk__in=among(owners.union(named)))
        }
        self._having: dict[str, list[Patient]] = defaultdict(list)
        for patient in self._patients.values():
            self._having[patient.key].append(patient)
        self._patients_before = _Before(self._patients.values(), _OF_PATIENT)
        self._photographs_before = _Before(self._photographs.values(), LEARNED)
        self._copies_before = _Before([copies[0] for copies in self._copies.values()], _OF_COPY)
        self._taken: list[tuple[Photograph, FileName]] = []
        self._changed: list[Photograph] = []
        self._new_patients: list[Patient] = []
        self._replaced_patients: list[int] = []
        self._left_out: set[str | int] = set()
        """The ids' keys and the groups of entangled rows. Later rows of theirs must wait too."""

    def take(self, photograph_id: int, details: Details) -> tuple[Photograph, bool]:
        """Like `update_details`, but nothing is stored until `save`."""
        if not (photograph := self._photographs.get(photograph_id)):
            raise Entangled
        owner = photograph.patient = self._patients[photograph.patient_id]
        keys = keys_meant(details.patient)
        having = [each for key in keys for each in self._having[key]]
        involved: set[str | int] = {*keys, owner.group, *(each.group for each in having)}
        copy, *other_copies = self._copies[photograph_id]
        try:
            is_owners = copy.patient_id == (owner.pk if owner.identifier else None)
            if other_copies or not is_owners or involved & self._left_out:
                raise Entangled
            copy.patient = owner if owner.identifier else None
            changed = take_details(
                photograph, copy, details, self._attribute, replace=self._replace
            )
        except Entangled:
            self._left_out |= involved
            raise
        self._taken.append((photograph, copy))
        if changed:
            self._changed.append(photograph)
        return photograph, changed

    def save(self, actor: User | None) -> None:
        rows = [{name: vars(new)[name] for name in _OF_NEW_PATIENT} for new in self._new_patients]
        ids = bulk.insert(Patient(project=self._project), rows)
        for patient, pk in zip(self._new_patients, ids, strict=True):
            patient.pk = pk
        for photograph, copy in self._taken:
            if photograph.patient_id is None:  # Setting a new patient again gives both its id.
                photograph.patient = copy.patient = photograph.patient
        self._patients_before.store_changes(self._patients.values())
        self._photographs_before.store_changes(self._changed)
        self._copies_before.store_changes([copy for _, copy in self._taken])
        if self._replaced_patients:
            Patient.objects.filter(pk__in=among(self._replaced_patients)).only("pk").delete()
        changed = [photograph.pk for photograph in self._changed]
        audit.record_each(actor, "photograph.described", self._project, changed)
        sightings = Sighting.objects.filter(photograph__in=among(changed))
        for pk in set(sightings.values_list("photograph", flat=True)):
            recheck_screenings(self._photographs[pk])

    def _attribute(self, photograph: Photograph, copy: FileName, details: Details) -> None:
        owner, cohort = photograph.patient, self._cohort(details)
        if details.demographics != NO_DEMOGRAPHICS:
            raise Entangled
        if not patient_key(details.patient):
            if details.split:
                self._give_split(photograph, details.split, cohort)
        elif could_be(owner, details.patient):
            _check_side(owner, details, cohort)
        else:
            self._name_patient(photograph, details, cohort)
            copy.patient = photograph.patient
            describe_from(photograph, own=[copy])

    def _give_split(self, photograph: Photograph, split: Split, cohort: Cohort | None) -> None:
        """`splits.give_split`, for a picture that is on its own."""
        owner = self._lone_owner(photograph)
        if self._is_committed(photograph):
            self._move(owner, split)
        else:
            owner.split, owner.split_given, owner.cohort = split, True, cohort

    def _name_patient(
        self, photograph: Photograph, details: Details, cohort: Cohort | None
    ) -> None:
        """`splits.identify` and `give_patient`, for a picture that is on its own."""
        former, committed = self._lone_owner(photograph), self._is_committed(photograph)
        key, *numbered = keys_meant(details.patient)
        having = self._having[key]
        if numbered or having[1:] or former.moved_at or self._is_barred(photograph, details):
            raise Entangled
        if having:
            patient = having[0]
            if patient.pk and not self._ungrouped.get(patient.pk):
                raise Entangled
            _check_side(patient, details, cohort)
        else:
            patient = unsaved_patient(
                self._project,
                details.patient,
                fingerprint=photograph.fingerprint,
                split=details.split,
                otherwise=Split(former.split) if committed else None,
                cohort=cohort if details.split else former.cohort,
            )
            having.append(patient)
            self._new_patients.append(patient)
        if committed:
            if patient.split != former.split:
                self._move(patient, former.split)
                patient.moved_at = self._now  # If not the patient, then the photograph has moved.
            patient.group = former.group
        photograph.patient = patient
        self._replaced_patients.append(former.pk)

    def _move(self, patient: Patient, other_side: str) -> None:
        if (side := winning_side(patient.split, other_side)) != patient.split:
            patient.split, patient.moved_at = side, self._now

    def _lone_owner(self, photograph: Photograph) -> Patient:
        """Its patient, who must have no id, no other photograph, and no group with anybody."""
        owner = photograph.patient
        if owner.identifier or self._ungrouped.get(owner.pk) != 1 or not photograph.is_personal:
            raise Entangled
        return owner

    def _is_committed(self, photograph: Photograph) -> bool:
        return photograph.patient.split_given or photograph.pk in self._ever_queued

    def _is_barred(self, photograph: Photograph, details: Details) -> bool:
        try:
            self._blocklist.refuse(identifier=details.patient, fingerprint=photograph.fingerprint)
        except Refusal:
            return True
        return False

    def _cohort(self, details: Details) -> Cohort | None:
        if not details.cohort:
            return None
        if cohort := self._cohorts.get(slugify(details.cohort, allow_unicode=True)):
            return cohort
        raise Entangled

    @cached_property
    def _ungrouped(self) -> dict[int, int]:
        """How many photographs each patient has who is alone in their group, with no near copy."""
        group = Patient.objects.filter(project=OuterRef("project"), group=OuterRef("group"))
        near = Photograph.near_copies.through.objects.filter(
            from_photograph__patient=OuterRef("pk")
        )
        alone = Patient.objects.filter(
            ~Exists(group.exclude(pk=OuterRef("pk"))), ~Exists(near), pk__in=among(self._patients)
        )
        return dict(alone.values_list("pk").annotate(Count("photographs")))

    @cached_property
    def _ever_queued(self) -> set[int]:
        requests = ReadingRequest.objects.filter(photograph__in=among(self._photographs))
        return set(requests.values_list("photograph", flat=True))

    @cached_property
    def _cohorts(self) -> dict[str, Cohort]:
        return {cohort.slug: cohort for cohort in self._project.cohorts.all()}

    @cached_property
    def _blocklist(self) -> Blocklist:
        return Blocklist(self._project)

    @cached_property
    def _now(self) -> datetime:
        return clock.now()


class _Before:
    """Some columns of some rows, as they are stored."""

    def __init__(self, instances: Iterable[Model], names: Sequence[str]) -> None:
        self._names, self._values_of = names, attrgetter(*names)
        self._stored = {each.pk: self._values_of(each) for each in instances}

    def store_changes(self, instances: Iterable[Model]) -> None:
        """Only the columns that have changed are stored, since each has indexes to update."""
        changed = [each for each in instances if self._values_of(each) != self._stored[each.pk]]
        names = [
            name
            for place, name in enumerate(self._names)
            if any(getattr(each, name) != self._stored[each.pk][place] for each in changed)
        ]
        if changed:
            bulk.update(type(changed[0]), names, list(map(vars, changed)))


def _check_side(patient: Patient, details: Details, cohort: Cohort | None) -> None:
    """Whether another side is refused or taken is for `splits.confirm` to say."""
    if details.split and (details.split, cohort and cohort.pk) != (
        patient.split,
        patient.cohort_id,
    ):
        raise Entangled
