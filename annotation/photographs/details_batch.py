"""Giving many photographs their details in one transaction.

Nearly every row of a sheet is about a picture with one file name, and either agrees about its
patient or names them for the first time. Such rows are worked out in memory, and stored together.
Any other row could join or part groups of patients, so it is left to `update_details`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from typing import Any

from django.db.models import Count, Exists, Model, OuterRef
from django.utils.text import slugify

from annotation import audit, bulk, clock
from annotation.blinding.exposure import recheck_screenings
from annotation.bulk import among
from annotation.errors import Refusal
from annotation.grading.eyes import follow_corrections
from annotation.models import (
    Cohort,
    FileName,
    Patient,
    Photograph,
    Project,
    Sighting,
    Split,
    User,
)
from annotation.photographs.blocklist import Blocklist
from annotation.photographs.copies import DESCRIBING, describe_from
from annotation.photographs.patient_ids import patient_key
from annotation.photographs.patients import could_be, keys_meant
from annotation.photographs.storing import LEARNED, Details, take_details
from annotation.projects.splits import RELIED_ON, give_split, hand_over, identify, unsaved_patient
from imaging.tags import NO_DEMOGRAPHICS

_READ = ("project_id", "name", "fingerprint", "modality", "set_aside_reason", *LEARNED)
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
        stored = project.photographs.filter(pk__in=among(ids))
        self._photographs = {p.pk: p for p in bulk.read(stored, _READ, project=project)}
        self._copies: dict[int, list[FileName]] = defaultdict(list)
        copies = FileName.objects.filter(photograph__in=among(ids))
        for copy in bulk.read(copies, ("photograph_id", "name", *_OF_COPY)):
            self._copies[copy.photograph_id].append(copy)
        keys = {key for identifier in identifiers for key in keys_meant(identifier)}
        owners = {each.patient_id for each in self._photographs.values()}
        named = project.patients.filter(key__in=keys).values_list("pk", flat=True)
        self._register = _LonePatients(project, owners.union(named))
        self._patients = self._register.stored
        self._patients_before = _Before(self._patients.values(), _OF_PATIENT)
        self._photographs_before = _Before(self._photographs.values(), LEARNED)
        self._copies_before = _Before([first for first, *_ in self._copies.values()], _OF_COPY)
        self._taken: list[tuple[Photograph, FileName]] = []
        self._changed: list[Photograph] = []
        self._replaced_patients: set[int] = set()
        self._left_out: set[str | int] = set()
        """The ids' keys and the groups of entangled rows. Later rows of theirs must wait too."""

    def take(self, photograph_id: int, details: Details) -> tuple[Photograph, bool]:
        """Like `update_details`, but nothing is stored until `save`."""
        if not (photograph := self._photographs.get(photograph_id)):
            raise Entangled
        owner = photograph.patient = self._patients[photograph.patient_id]
        keys = keys_meant(details.patient)
        having = [each for key in keys for each in self._register.having[key]]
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
        new = self._register.new
        rows = [{name: vars(patient)[name] for name in _OF_NEW_PATIENT} for patient in new]
        ids = bulk.insert(Patient(project=self._project), rows)
        for patient, pk in zip(new, ids, strict=True):
            patient.pk = pk
        for photograph, copy in self._taken:
            if photograph.patient_id is None:  # Setting a new patient again gives both its id.
                photograph.patient = copy.patient = photograph.patient
        self._patients_before.store_changes(
            patient for pk, patient in self._patients.items() if pk not in self._replaced_patients
        )
        self._photographs_before.store_changes(self._changed)
        self._copies_before.store_changes([copy for _, copy in self._taken])
        if self._replaced_patients:
            Patient.objects.filter(pk__in=among(self._replaced_patients)).only("pk").delete()
        changed = [photograph.pk for photograph in self._changed]
        follow_corrections(self._project, changed)
        audit.record_each(actor, "photograph.described", self._project, changed)
        sightings = Sighting.objects.filter(photograph__in=among(changed))
        for pk in set(sightings.values_list("photograph", flat=True)):
            recheck_screenings(self._photographs[pk])

    def _attribute(self, photograph: Photograph, copy: FileName, details: Details) -> None:
        owner, register = photograph.patient, self._register
        split, cohort = details.split, self._cohort(details)
        if details.demographics != NO_DEMOGRAPHICS:
            raise Entangled
        if not patient_key(details.patient):
            if split:
                give_split(photograph, split, cohort, register)
        elif could_be(owner, details.patient):
            _check_side(owner, split, cohort)
        else:
            patient = identify(
                photograph,
                details.patient,
                demographics=details.demographics,
                split=split,
                cohort=cohort,
                register=register,
            )
            hand_over(photograph, patient, register)
            self._replaced_patients.add(owner.pk)
            copy.patient = patient
            describe_from(photograph, own=[copy])

    def _cohort(self, details: Details) -> Cohort | None:
        if not details.cohort:
            return None
        if cohort := self._cohorts.get(slugify(details.cohort, allow_unicode=True)):
            return cohort
        raise Entangled

    @cached_property
    def _cohorts(self) -> dict[str, Cohort]:
        return {cohort.slug: cohort for cohort in self._project.cohorts.all()}


class _LonePatients:
    """A `Register` in memory, of patients who are each a group of their own.

    Asked about anybody else it raises `Entangled`, and the rules ask before they change a thing.
    """

    def __init__(self, project: Project, ids: Collection[int]) -> None:
        self._project = project
        columns = [
            field.attname for field in Patient._meta.concrete_fields if not field.primary_key
        ]
        patients = bulk.read(Patient.objects.filter(pk__in=among(ids)), columns)
        self.stored = {patient.pk: patient for patient in patients}
        self.new: list[Patient] = []
        self.having: dict[str, list[Patient]] = defaultdict(list)
        """The stored and the new ones, by their id's key."""
        for patient in patients:
            self.having[patient.key].append(patient)

    def patient_for(self, project: Project, identifier: str, **facts: Any) -> Patient:
        key, *numbered = keys_meant(identifier)
        having = self.having[key]
        if numbered or having[1:] or self._is_barred(identifier, facts["fingerprint"]):
            raise Entangled
        if not having:
            having.append(unsaved_patient(project, identifier, **facts))
            self.new += having
        elif having[0].pk and not self._ungrouped.get(having[0].pk):
            raise Entangled
        else:
            _check_side(having[0], facts["split"], facts["cohort"])
        return having[0]

    def is_uncommitted(self, photograph: Photograph) -> bool:
        """Its patient must have no id, no other photograph, and no group with anybody."""
        owner = photograph.patient
        if owner.identifier or self._ungrouped.get(owner.pk) != 1 or not photograph.is_personal:
            raise Entangled
        return owner.pk not in self._relied_on

    def only_screened(self, patient: Patient) -> bool:
        """`patient_for` gives out none such. A new patient is on their picture's side already."""
        return False

    def update(self, patient: Patient, **values: object) -> None:
        for name, value in values.items():
            setattr(patient, name, value)

    def move(self, patient: Patient, side: str) -> None:
        if side != patient.split:
            patient.split, patient.moved_at = side, self._now

    def _is_barred(self, identifier: str, fingerprint: str) -> bool:
        try:
            self._blocklist.refuse(identifier=identifier, fingerprint=fingerprint)
        except Refusal:
            return True
        return False

    @cached_property
    def _ungrouped(self) -> dict[int, int]:
        """How many photographs each patient has who is alone in their group, with no near copy."""
        group = Patient.objects.filter(project=OuterRef("project"), group=OuterRef("group"))
        near = Photograph.near_copies.through.objects.filter(
            from_photograph__patient=OuterRef("pk")
        )
        alone = Patient.objects.filter(
            ~Exists(group.exclude(pk=OuterRef("pk"))), ~Exists(near), pk__in=among(self.stored)
        )
        return dict(alone.values_list("pk").annotate(Count("photographs")))

    @cached_property
    def _relied_on(self) -> set[int]:
        relied_on = Patient.objects.filter(RELIED_ON, pk__in=among(self.stored))
        return set(relied_on.values_list("pk", flat=True))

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
        changed, befores, afters = [], [], []
        for each in instances:
            if (after := self._values_of(each)) != (before := self._stored[each.pk]):
                changed.append(each)
                befores.append(before)
                afters.append(after)
        if changed:
            columns = zip(
                self._names, zip(*befores, strict=True), zip(*afters, strict=True), strict=True
            )
            names = [name for name, before, after in columns if before != after]
            bulk.update(type(changed[0]), names, list(map(vars, changed)))


def _check_side(patient: Patient, split: Split | None, cohort: Cohort | None) -> None:
    """Whether another side is refused or taken is for `splits.confirm` to say."""
    if split and (split, cohort and cohort.pk) != (patient.split, patient.cohort_id):
        raise Entangled
