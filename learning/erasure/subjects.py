"""Who is to be erased, and what else that touches."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Min, Q, QuerySet

from annotation.errors import Refusal
from annotation.models import Consensus, Patient, Photograph, Project, Sighting, Snapshot, Split
from learning.models import ModelVersion, Tuning
from methods.borrowing import Source

LINKED = {"erase": "Erase them too: this is one person", "keep": "Keep them: they are other people"}


@dataclass(frozen=True)
class Subject:
    project: Project
    patient: Patient
    linked: str = ""
    """What becomes of `other_ids`."""

    @cached_property
    def other_ids(self) -> list[str]:
        """Those that share a picture with this patient: one person, or else a clerk's slip."""
        others = self._group.exclude(pk=self.patient.pk).exclude(identifier="")
        return sorted(others.values_list("identifier", flat=True))

    @cached_property
    def patients(self) -> list[Patient]:
        """With those that have no id, and whose picture is one of theirs."""
        alone = self.other_ids and self.linked == "keep"
        named = [self.patient] if alone else list(self._group)
        copies = Photograph.objects.filter(near_copies__patient__in=named)
        screened = Sighting.objects.filter(patient__in=named).values("photograph__patient")
        same = Q(pk__in=copies.values("patient")) | Q(pk__in=screened)
        return list({*named, *self.project.patients.filter(same, identifier="")})

    @cached_property
    def fingerprints(self) -> set[str]:
        """Of their pictures, imported or only screened."""
        pictures = self.photographs, Sighting.objects.filter(patient__in=self.patients)
        return {each for rows in pictures for each in rows.values_list("fingerprint", flat=True)}

    @property
    def photographs(self) -> QuerySet[Photograph]:
        return Photograph.objects.filter(patient__in=self.patients)

    @cached_property
    def photograph_ids(self) -> set[int]:
        return set(self.photographs.values_list("pk", flat=True))

    @cached_property
    def snapshots(self) -> list[Snapshot]:
        """Those that hold one of the photographs."""
        held = self.project.snapshots.values_list("pk", "photographs").iterator(1)
        ids = [pk for pk, photographs in held if not self.photograph_ids.isdisjoint(photographs)]
        return list(Snapshot.objects.filter(pk__in=ids).defer("photographs"))

    @cached_property
    def versions(self) -> list[ModelVersion]:
        """Those that borrowed a label, or could be trained, calibrated or judged on one."""
        in_study = self._labels.exclude(request__photograph__patient__split=Split.COHORT)
        by_camera = in_study.values_list("request__photograph__camera")
        labelled_at = dict(by_camera.annotate(Min("created_at")))
        ids = set(self._labels.values_list("pk", flat=True))

        def is_affected(version: ModelVersion) -> bool:
            on_loan = any(not ids.isdisjoint(lent) for lent in version.borrowed.values())
            if on_loan and version.evaluation["sources"]["used"] != Source.OWN:
                return True
            since = labelled_at.get(version.camera_id)
            return since is not None and since <= version.created_at

        versions = ModelVersion.objects.filter(camera__project=self.project)
        return list(filter(is_affected, versions.select_related("camera").defer("trained_on")))

    @cached_property
    def tunings(self) -> list[Tuning]:
        """A camera's first that had one of the labels, and all after it, which carried on."""
        labels = set(self._labels.values_list("pk", flat=True))
        affected: list[Tuning] = []
        for tuning in Tuning.objects.filter(camera__project=self.project):
            carries_on = any(each.camera_id == tuning.camera_id for each in affected)
            if carries_on or not labels.isdisjoint(tuning.known + tuning.validated_on):
                affected.append(tuning)
        return affected

    @property
    def _group(self) -> QuerySet[Patient]:
        return self.project.patients.filter(group=self.patient.group)

    @property
    def _labels(self) -> QuerySet[Consensus]:
        return Consensus.objects.filter(request__photograph__patient__in=self.patients)


def find_subject(
    project: Project, *, patient: str = "", photograph: int | None = None, linked: str = ""
) -> Subject:
    """By their id, or by one of their photographs, as they may have no id."""
    if bool(patient) == (photograph is not None):
        raise Refusal("Give either the patient's id or the number of one of their photographs.")
    if patient:
        found = project.patients.filter(identifier=patient).first()
        missing = "No patient has exactly this id. Zeros and capitals count."
    else:
        found = project.patients.filter(photographs=photograph).first()
        missing = f"The project has no photograph {photograph}."
    if found is None:
        raise Refusal(missing)
    return Subject(project, found, linked)
