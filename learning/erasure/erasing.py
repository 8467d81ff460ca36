"""The transaction that erases a patient."""

from collections import defaultdict
from itertools import chain
from typing import Any

from django.db import models
from django.utils import timezone

from annotation import audit
from annotation.errors import Conflict, Refusal
from annotation.grading.consensus import locked
from annotation.importing.background import discard
from annotation.models import Erasure, FileName, Patient, Photograph, Project, Snapshot, User
from annotation.photographs.blocklist import add_to_blocklist
from annotation.projects.splits import regroup
from jobs.dispatch import enqueue
from jobs.models import Job
from learning.erasure.copies import erase_copies
from learning.erasure.deleting import delete_rows
from learning.erasure.dependants import forget_enquiries, retire_tunings
from learning.erasure.restarting import restarting_jobs
from learning.erasure.subjects import Subject, find_subject
from learning.models import Arrival, ModelVersion
from learning.screening.erasing import erase_screened_copies, erase_sign_offs


def erase_patient(*, actor: User | None, project: Project, **who: Any) -> Erasure:
    """Erase a patient, who is named by the arguments that `find_subject` takes."""
    refuse_undecided(find_subject(project, **who))
    # Any upload or report may name the patient, and none is needed for longer than a day.
    discard(project.imports.all())
    with restarting_jobs(project, Job.objects.all()) as project:
        subject = find_subject(project, **who)
        refuse_undecided(subject)
        return _erase(actor, subject)


def resume_erasure(*, erasure: Erasure) -> None:
    with locked(erasure.project_id):
        erasure.refresh_from_db()
        if erasure.status != Erasure.Status.STOPPED:
            raise Conflict(f"{erasure} has not stopped half way.")
        _start_clearing(erasure)


def refuse_undecided(subject: Subject) -> None:
    if subject.other_ids and not subject.linked:
        raise Refusal(
            f"This patient shares a picture with {', '.join(subject.other_ids)}. Say whether to "
            "erase or keep them (linked)."
        )


def _erase(actor: User | None, subject: Subject) -> Erasure:
    project, ids = subject.project, sorted(subject.photograph_ids)
    erasure = project.erasures.create(
        photographs=ids, snapshots=len(subject.snapshots), versions=len(subject.versions), files=[]
    )
    _bar(erasure, subject)
    erasure.files += _withdraw(subject.snapshots)
    _flag_versions(subject)
    retire_tunings(subject.tunings, "A patient whom its network had learned from was erased.")
    forget_enquiries(project, subject.photograph_ids)
    erasure.files += erase_screened_copies(
        project, subject.photographs, subject.fingerprints, subject.sketches
    )
    erasure.files += delete_rows(Arrival.objects.filter(pk__in=subject.arrivals))
    for photograph, copies in subject.copies.items():
        erase_copies(actor, project, photograph, copies)
    project.removed_photographs.filter(pk__in=[each.pk for each in subject.removed]).delete()
    # A removal that has stopped half way may have left some of their files.
    erasure.files += chain(
        *project.removals.filter(completed_at=None).values_list("files", flat=True)
    )
    subject.photographs.update(state=Photograph.State.SET_ASIDE, consensus=None)
    erasure.files += delete_rows(Patient.objects.filter(pk__in=[p.pk for p in subject.patients]))
    erase_sign_offs(project)
    regroup(project, subject.patient.group)
    _start_clearing(erasure)
    counts = {"snapshots": erasure.snapshots, "models": erasure.versions}
    audit.record(
        actor, "patient.erased", project, erasure=erasure.pk, photographs=len(ids), **counts
    )
    return erasure


def _bar(erasure: Erasure, subject: Subject) -> None:
    """A kept patient who had one of the pictures too may import their own file of it again."""
    spared = defaultdict(list)
    for copy in subject.copies_of_others:
        assert copy.patient_id
        spared[copy.photograph.fingerprint].append(copy.patient_id)
    theirs = models.Q(patient__in=subject.patients) | models.Q(
        patient=None, photograph__in=subject.photographs
    )
    add_to_blocklist(
        erasure,
        patients=subject.patients,
        fingerprints={each: spared[each] for each in subject.fingerprints},
        sketches={sketch: spared[fingerprint] for sketch, fingerprint in subject.sketches.items()},
        file_names=FileName.objects.filter(theirs).values_list("name", flat=True),
    )


def _start_clearing(erasure: Erasure) -> None:
    erasure.job = enqueue("learning.clear_erased", erasure_id=erasure.pk)
    erasure.save()


def _withdraw(snapshots: list[Snapshot]) -> list[str]:
    rows = Snapshot.objects.filter(pk__in=[snapshot.pk for snapshot in snapshots])
    rows.update(withdrawn_at=timezone.now(), file="", photographs=[])
    return [str(snapshot.file) for snapshot in snapshots]


def _flag_versions(subject: Subject) -> None:
    for version in subject.versions:
        version.holds_erased = True
        version.doubts = [each for each in version.doubts if each[0] not in subject.photograph_ids]
        # Without its digest, the next round trains anew even if it would use the same labels.
        version.digest = ""
    ModelVersion.objects.bulk_update(subject.versions, ["holds_erased", "doubts", "digest"])
