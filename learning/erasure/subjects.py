"""Who is to be erased, and what else that touches."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import Q, QuerySet

from annotation.errors import Refusal
from annotation.grading.policies import Resolution
from annotation.models import (
    Consensus,
    FileName,
    Patient,
    Photograph,
    Project,
    RemovedPhotograph,
    Sighting,
    Snapshot,
)
from annotation.models.photographs import EYELESS
from annotation.photographs.blocklist import has_erased_namesake
from annotation.photographs.copies import linked_sets, shared_pictures
from annotation.photographs.patient_ids import is_placeholder
from annotation.photographs.patients import (
    is_numbered,
    namesakes_described,
    patients_with_id,
    spellings_of,
)
from learning.arrivals.erasing import arrivals_of_patients, arrived_pictures
from learning.erasure.copies import grades_of
from learning.erasure.dependants import (
    Label,
    labels_in,
    snapshots_holding,
    tunings_resting_on,
    versions_resting_on,
)
from learning.models import ModelVersion, Screening, Tuning
from learning.screening.erasing import screened_sketches

LINKED = {"erase": "Erase them too: this is one person", "keep": "Keep them: they are other people"}


@dataclass(frozen=True)
class SharedPicture:
    photograph: Photograph
    stored_under: str
    also_under: list[str]
    """The other ids that it, or a near copy of it, came with."""


@dataclass(frozen=True)
class Subject:
    project: Project
    patient: Patient
    linked: str = ""
    """What becomes of `other_ids`."""

    @property
    def choices(self) -> dict[str, "Subject"]:
        """What each answer about `other_ids` would erase."""
        return {each: replace(self, linked=each) for each in LINKED} if self.other_ids else {}

    @cached_property
    def spellings(self) -> list[Patient]:
        return list(spellings_of(self.patient))

    @cached_property
    def other_ids(self) -> list[str]:
        """The ids that share a picture with this patient.

        They are the same person, or a clerk's slip.
        """
        others = [each for each in self._linked if each.identifier and each not in self.spellings]
        return sorted(each.unambiguous_id for each in others)

    @cached_property
    def shared(self) -> list[SharedPicture]:
        """The pictures that tie `other_ids` to the patient."""
        linked = {patient.pk: patient for patient in self._linked}
        others: dict[int, set[str]] = defaultdict(set)
        for photograph, owner, other in shared_pictures(Patient.objects.filter(pk__in=linked)):
            sharer = linked.get(other)
            if sharer and sharer.identifier and sharer.person != linked[owner].person:
                others[photograph].add(sharer.unambiguous_id)
        photographs = Photograph.objects.filter(pk__in=others).order_by("pk")
        return [
            SharedPicture(each, linked[each.patient_id].unambiguous_id, sorted(others[each.pk]))
            for each in (photographs if self.other_ids else [])
        ]

    @cached_property
    def ids(self) -> list[str]:
        """The ids that are erased."""
        return sorted(each.unambiguous_id for each in self.patients if each.identifier)

    @cached_property
    def patients(self) -> list[Patient]:
        """The patients to erase, including those without an id whose picture is one of theirs."""
        alone = self.other_ids and self.linked == "keep"
        named = self.spellings if alone else self._linked
        copies = Photograph.objects.filter(near_copies__patient__in=named)
        screened = Sighting.objects.filter(patient__in=named).values("photograph__patient")
        same = Q(pk__in=copies.values("patient")) | Q(pk__in=screened)
        return list({*named, *self.project.patients.filter(same, identifier="")})

    @cached_property
    def erased_copies(self) -> list[FileName]:
        """The erased patients' names for photographs that stay because they belong to a kept
        patient.
        """
        theirs = FileName.objects.filter(patient__in=self.patients).order_by("pk")
        return list(theirs.exclude(photograph__in=self.photographs).select_related("photograph"))

    @property
    def copies(self) -> dict[Photograph, list[FileName]]:
        by_photograph = defaultdict(list)
        for copy in self.erased_copies:
            by_photograph[copy.photograph].append(copy)
        return by_photograph

    @cached_property
    def copies_of_others(self) -> list[FileName]:
        """Kept patients' names for photographs that go, because the stored file is this one's."""
        names = FileName.objects.filter(photograph__in=self.photographs).exclude(patient=None)
        others = names.exclude(patient__in=self.patients).order_by("pk")
        return list(others.select_related("patient", "photograph"))

    @cached_property
    def fingerprints(self) -> set[str]:
        """The fingerprints of their pictures, whether imported or only screened."""
        personal = self.photographs.exclude(modality__in=EYELESS)
        pictures = personal, Sighting.objects.filter(patient__in=self.patients)
        known = {each for rows in pictures for each in rows.values_list("fingerprint", flat=True)}
        known |= {fingerprint for _, fingerprint in self._arrived}
        return known | {each.fingerprint for each in self._gone}

    @cached_property
    def sketches(self) -> dict[bytes, str]:
        """The perceptual hashes of their pictures, each with its fingerprint."""
        filed = self.project.sketches.filter(photograph__in=self.photographs)
        imported = filed.values_list("data", "photograph__fingerprint")
        removed = [(each.sketch, each.fingerprint) for each in self._gone if each.sketch]
        pairs = [*imported, *removed, *screened_sketches(self.patients), *self._arrived]
        return {bytes(sketch): fingerprint for sketch, fingerprint in pairs}

    @property
    def photographs(self) -> QuerySet[Photograph]:
        return Photograph.objects.filter(patient__in=self.patients)

    @cached_property
    def photograph_ids(self) -> set[int]:
        return set(self.photographs.values_list("pk", flat=True))

    @cached_property
    def screenings(self) -> list[Screening]:
        """The screenings that lose a visit, with its pictures and results."""
        return list(Screening.objects.filter(visits__patient__in=self.patients).distinct())

    @cached_property
    def arrivals(self) -> list[int]:
        """The ids of their files that feeds have brought, and that are not placed yet."""
        return arrivals_of_patients(self.project, self.patients, self.fingerprints, self.sketches)

    @cached_property
    def snapshots(self) -> list[Snapshot]:
        """The snapshots that hold one of the photographs, or a visit, attribute or grade that
        came with a copy.
        """
        removed = {each.number for each in self.removed}
        return snapshots_holding(
            self.project, self.photograph_ids | self._described_by_them | removed
        )

    @cached_property
    def versions(self) -> list[ModelVersion]:
        return versions_resting_on(self.project, self._labels)

    @cached_property
    def tunings(self) -> list[Tuning]:
        return tunings_resting_on(self.project, self._labels)

    @cached_property
    def removed(self) -> list[RemovedPhotograph]:
        """Their pictures that a manager removed, which snapshots and models may still hold."""
        same = Q(fingerprint__in=self.photographs.values("fingerprint"))
        theirs = self.project.removed_photographs.filter(same | Q(patient__in=self.patients))
        return list(theirs.select_related("patient"))

    @cached_property
    def _arrived(self) -> list[tuple[bytes, str]]:
        return arrived_pictures(self.project, self.patients)

    @cached_property
    def _gone(self) -> list[RemovedPhotograph]:
        """Those of them that have not been imported again, perhaps as somebody else's."""
        stored = self.project.photographs.filter(
            fingerprint__in=[r.fingerprint for r in self.removed]
        )
        back = {"", *stored.values_list("fingerprint", flat=True)}
        return [each for each in self.removed if each.fingerprint not in back]

    @cached_property
    def _linked(self) -> list[Patient]:
        """The patient, and all whom a chain of shared pictures ties to them."""
        group = self.project.patients.filter(group=self.patient.group)
        linked = next(each for each in linked_sets(group) if self.patient in each)
        return list({*linked, *self.spellings})

    @cached_property
    def _passes_with_their_grades(self) -> dict[int, int]:
        """The passes that hold their imported grades of photographs that stay, each with its
        photograph.
        """
        return {
            grade.reading.request_id: photograph.pk
            for photograph, copies in self.copies.items()
            for grade in grades_of(photograph, copies)
        }

    @property
    def _described_by_them(self) -> set[int]:
        """The photographs that stay, and whose exported row may hold something of theirs."""
        return set(self._passes_with_their_grades.values()) | {
            photograph.pk
            for photograph, copies in self.copies.items()
            if any(copy.visit == photograph.visit != "" for copy in copies)
            or any(
                each in photograph.attributes.items()
                for c in copies
                for each in c.attributes.items()
            )
        }

    @cached_property
    def _labels(self) -> list[Label]:
        imported = Q(
            request__in=list(self._passes_with_their_grades), resolution=Resolution.IMPORTED
        )
        stored = Consensus.objects.filter(Q(request__photograph__in=self.photographs) | imported)
        return labels_in(stored) + [
            Label(pk, each.camera_id, each.patient.split, each.labelled_at)
            for each in self.removed
            if each.camera_id and each.labelled_at
            for pk in each.labels
        ]


def find_subject(
    project: Project, *, patient: str = "", photograph: int | None = None, linked: str = ""
) -> Subject:
    """Find the patient by their id or, as they may have none, by one of their photographs."""
    if bool(patient) == (photograph is not None):
        raise Refusal("Give either the patient's id or the number of one of their photographs.")
    if patient:
        return Subject(project, _with_id(project, patient), linked)
    removed = project.patients.filter(removed_photographs__number=photograph or 0)
    if found := project.patients.filter(photographs=photograph).first() or removed.first():
        return Subject(project, found, linked)
    raise Refusal(f"The project has no photograph {photograph}.")


def _with_id(project: Project, identifier: str) -> Patient:
    if is_placeholder(identifier):
        raise Refusal(
            f"“{identifier}” stands for no id, and many people may have come under it. "
            "Erase the patient by each of their photographs."
        )
    having = list(patients_with_id(project, identifier.strip()))
    if not having:
        raise Refusal("No patient has this id, whatever its zeros, capitals and spaces.")
    first = having[0]
    if len({each.person for each in having}) > 1:
        raise Refusal(f"The id {identifier} {namesakes_described(having)}.")
    # Asking twice must not reach the namesake who is left.
    if not is_numbered(identifier.strip(), first) and has_erased_namesake(first):
        raise Refusal(
            f"A patient with the id {identifier} has been erased already. Somebody else has it "
            f"too: to erase them as well, give it as “{first.numbered_id}”."
        )
    return first
