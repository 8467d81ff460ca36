"""Removing photographs, with their grades and files.

Unlike an erased patient's, a removed picture may be imported again. `RemovedPhotograph` keeps what
must hold then, and what a later erasure has to find.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any, cast

from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from annotation import audit, bulk, clock
from annotation.blinding.exposure import seen_by
from annotation.bulk import among
from annotation.export.changes import REMOVED, VISIT_CHANGED
from annotation.grading.eyes import fields_left_behind, part_from_eyes
from annotation.importing.report import counted
from annotation.models import (
    Consensus,
    Download,
    Examination,
    Exposure,
    FileName,
    Grade,
    Patient,
    Photograph,
    Project,
    ReaderStudy,
    ReadingRequest,
    RemovedPhotograph,
    Sighting,
    User,
)
from annotation.models.photographs import EYELESS, PhotographQuerySet
from annotation.projects.splits import regroup, release_sides
from learning.corrections.preview import Preview, ids_and_patients, in_slices, time_of_preview
from learning.corrections.staleness import Staleness, labels_of
from learning.erasure.deleting import delete_rows
from learning.erasure.dependants import snapshots_holding
from learning.models import Arrival, Look, ModelVersion, ScreenedImage, ScreenedVisit, Tuning

PHOTOGRAPH = "reading__request__photograph"
LEFT_BEHIND = "Other fields that were graded with these as one eye, and will be read again"


def preview_removal(*, project: Project, ids: Collection[int]) -> Preview:
    made_at = time_of_preview(project)
    ids, patients = ids_and_patients(in_slices(project, ids))
    staleness = Staleness.without(project, map(labels_of, in_slices(project, ids)))
    lost_grades, of_grading = losses(project, ids)
    return Preview(
        project,
        f"Remove {counted(len(ids), 'photograph')}",
        ids,
        patients,
        effects=[*effects_of_removing(), *effects_on_snapshots(project, ids)],
        lost_grades=lost_grades,
        stale_versions=staleness.versions,
        of_grading=of_grading,
        made_at=made_at,
    )


def effects_of_removing() -> list[str]:
    return [
        "The photographs' files, details and grades are deleted for good. One that is graded "
        "after this preview stays.",
        "You can import the files again. A patient whom a model or a snapshot may rest on then "
        "keeps their side of the split.",
    ]


def effects_on_snapshots(project: Project, ids: Collection[int]) -> list[str]:
    names = ", ".join(f"“{each}”" for each in snapshots_holding(project, set(ids)))
    return [f"These snapshots never change, and so still hold them: {names}."] if names else []


def losses(project: Project, ids: Collection[int]) -> tuple[int, list[str]]:
    """How many grades go with these photographs, and what else should give a manager pause."""
    grades = here = urgent = 0
    studies: set[ReaderStudy] = set()
    for photographs in in_slices(project, ids):
        theirs = Grade.objects.filter(**{f"{PHOTOGRAPH}__in": photographs}, revision=0)
        counts = theirs.aggregate(all=Count("pk"), here=Count("reading__reader"))
        grades, here = grades + counts["all"], here + counts["here"]
        waiting = project.urgent_findings.filter(acknowledged_at=None)
        urgent += waiting.filter(photograph__in=photographs).count()
        studies.update(project.reader_studies.filter(requests__photograph__in=photographs))
    names = ", ".join(sorted(f"“{study}”" for study in studies))
    sentences = [
        (here, f"This project's own readers gave {here:,} of them."),
        (urgent, f"It deletes {counted(urgent, 'urgent finding')} that nobody has acknowledged."),
        (parted := fields_left_behind(project, ids), f"{LEFT_BEHIND}: {parted:,}."),
        (studies, f"These reader studies lose photographs: {names}."),
    ]
    return grades, [sentence for applies, sentence in sentences if applies]


def graded_after(time: datetime) -> Exists:
    return Exists(Grade.objects.filter(**{PHOTOGRAPH: OuterRef("pk")}, created_at__gt=time))


def remove(actor: User | None, project: Project, ids: Collection[int]) -> list[str]:
    """Delete these under the project's lock, and return the names of their files."""
    photographs = Photograph.objects.filter(pk__in=among(ids))
    names = FileName.objects.filter(photograph__in=among(ids)).exclude(patient=None)
    patients = {
        *photographs.values_list("patient", flat=True),
        *names.values_list("patient", flat=True),
    }
    _remember(project, photographs)
    # A screening has its own copy of the picture, and its result stands.
    sightings = Sighting.objects.filter(photograph__in=among(ids))
    ScreenedImage.objects.filter(sighting__in=sightings).update(sent=False)
    sightings.update(photograph=None)
    same_visit = photographs.filter(patient=OuterRef("patient"), visit=OuterRef("visit"))
    left = Photograph.objects.filter(Exists(same_visit), patient__in=among(patients))
    others = list(left.exclude(pk__in=among(ids)).values_list("pk", flat=True))
    part_from_eyes(project, ids, for_good=True)
    files = delete_photographs(photographs)
    audit.record_each(actor, REMOVED, project, ids)
    audit.record_each(actor, VISIT_CHANGED, project, others)
    tidy_patients(project, patients)
    return files


def delete_photographs(photographs: QuerySet[Photograph]) -> list[str]:
    # A constraint forbids a final photograph to lose its consensus, even on its way out.
    photographs.update(state=Photograph.State.SET_ASIDE, consensus=None)
    return delete_rows(photographs)


def tidy_patients(project: Project, ids: Collection[int]) -> None:
    """These have lost pictures. Delete those of whom nothing is left, and free the others' ties."""
    patients = Patient.objects.filter(pk__in=among(ids))
    others = project.patients.filter(group=OuterRef("group")).exclude(pk=OuterRef("pk"))
    joined = set(patients.filter(Exists(others)).values_list("group", flat=True))
    holders = [Photograph, FileName, RemovedPhotograph, Examination, Sighting]
    holders += [ScreenedVisit, Arrival]
    is_empty = [~Exists(each._default_manager.filter(patient=OuterRef("pk"))) for each in holders]
    patients.filter(*is_empty).delete()
    for group in joined:
        regroup(project, group)
    release_sides(project, patients)


def _remember(project: Project, photographs: PhotographQuerySet) -> None:
    """A photograph that nothing has used, and whose grades nobody has seen, leaves no trace."""
    snapshot_at = _latest(project.snapshots.all(), "as_of")
    uses = [
        _latest(ModelVersion.with_outside.filter(camera__project=project), "created_at"),
        _latest(Look.objects.filter(camera__project=project), "created_at"),
        _latest(Tuning.objects.filter(camera__project=project), "round__created_at"),
        snapshot_at,
    ]
    used_at = max(filter(None, uses), default=None)
    viewers = _viewers(project, photographs)
    labels: dict[int, dict[int, datetime]] = defaultdict(dict)
    theirs = Consensus.objects.filter(request__photograph__in=photographs)
    for photograph, pk, time in theirs.values_list("request__photograph", "pk", "created_at"):
        labels[photograph][pk] = time
    queued = Exists(ReadingRequest.objects.filter(photograph=OuterRef("pk")))
    rows = []
    for row in photographs.annotate(was_queued=queued).values_list(
        *("pk", "patient", "camera", "fingerprint", "modality", "created_at", "was_queued"),
        *("filedsketch__key", "filedsketch__data"),
        named=True,
    ):
        binds_split = bool(row.was_queued and used_at and row.created_at <= used_at)
        in_snapshot = snapshot_at and row.created_at <= snapshot_at
        if binds_split or in_snapshot or viewers[row.pk]:
            rows.append(
                {
                    "number": row.pk,
                    "patient_id": row.patient,
                    "camera_id": row.camera,
                    "fingerprint": "" if row.modality in EYELESS else row.fingerprint,
                    "sketch_key": row.filedsketch__key,
                    "sketch": row.filedsketch__data or b"",
                    "binds_split": binds_split,
                    "labels": list(labels[row.pk]),
                    "labelled_at": min(labels[row.pk].values(), default=None),
                    "seen_by": sorted(viewers[row.pk]),
                }
            )
    bulk.insert(RemovedPhotograph(project=project, removed_at=clock.now()), rows)


def _latest(rows: QuerySet[Any], column: str) -> datetime | None:
    return cast(datetime | None, rows.aggregate(time=Max(column))["time"])


def _viewers(project: Project, photographs: PhotographQuerySet) -> dict[int, set[int]]:
    """By photograph, the people who have been shown its grades or have downloaded its label."""
    viewers = defaultdict(set)
    exposures = Exposure.objects.filter(photograph__in=photographs)
    for photograph, user in exposures.values_list("photograph", "user"):
        viewers[photograph].add(user)
    for download in Download.objects.filter(project=project).select_related("user"):
        for pk in photographs.filter(seen_by(download.user, project)).values_list("pk", flat=True):
            viewers[pk].add(download.user_id)
    return viewers
