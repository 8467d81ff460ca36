"""Carrying out a confirmed removal or undoing, a chunk at a time so that graders never wait.

A small one is done when the request returns. A job does a larger one, and deletes the files of
both. Each transaction notes how far it got, so a crash loses nothing.
"""

from django.db.models import QuerySet
from django.utils import timezone

from annotation import audit
from annotation.blinding.amending import end_managers_amending
from annotation.bulk import among
from annotation.errors import Refusal
from annotation.importing.report import counted
from annotation.models import Import, ImportRecord, Photograph, Project, Removal, User
from annotation.photographs.set_aside import sort_by_modality
from jobs.dispatch import enqueue
from jobs.models import Job
from jobs.runner import Attempt
from learning.corrections.imports import added_by, empty_cameras, labels_brought, take_back
from learning.corrections.photographs import graded_after, remove
from learning.corrections.preview import Preview, in_slices
from learning.corrections.staleness import Staleness, labels_of
from learning.erasure.clearing import delete_files, drop_vectors
from learning.erasure.deleting import delete_rows
from learning.erasure.dependants import forget_enquiries, retire_tunings, tunings_resting_on
from learning.erasure.restarting import restarting_jobs
from learning.models import Shard

TASK = "learning.remove"
CHUNK = 100


def start_removal(
    *, actor: User | None, preview: Preview, record: ImportRecord | None = None
) -> Removal:
    """Remove the photographs of `preview_removal`, or undo the `record` of `preview_undoing`."""
    if not preview.ids:
        raise Refusal("There is no photograph to remove.")
    assert preview.made_at
    project, ids = preview.project, list(preview.ids)
    removal = Removal(
        project=project, record=record, actor=actor, ids=ids, previewed_at=preview.made_at
    )
    staleness = _staleness(removal) if len(ids) <= CHUNK else None
    with restarting_jobs(project, _other_jobs()):
        removal.save()
        if record:
            audit.record(actor, "import.undone", project, number=record.pk, count=len(ids))
        else:
            audit.record(actor, "photographs.removed", project, count=len(ids))
        if staleness:
            _retire_tunings(project, staleness)
            _do_next_chunk(removal, staleness)
        removal.job = enqueue(TASK, removal_id=removal.pk)
        removal.save(update_fields=["job"])
    return removal


def carry_out(attempt: Attempt, removal: Removal) -> None:
    project, total = removal.project, len(removal.ids)
    if removal.done < total:
        staleness = _staleness(removal)
        with attempt.writing():
            _retire_tunings(project, staleness)
        while removal.done < total:
            delete_files(attempt, removal)
            with attempt.writing(), restarting_jobs(project, _other_jobs()):
                _do_next_chunk(removal, staleness)
                attempt.progress(removal.done, total)
    if removal.photographs:
        with attempt.writing(), restarting_jobs(project, Job.objects.none()):
            emptied = Shard.objects.filter(camera__project=project, embeddings=None)
            removal.files += delete_rows(emptied)
            removal.save(update_fields=["files"])
        delete_files(attempt, removal)
        drop_vectors(attempt, removal)
    complete(attempt, removal)


def complete(attempt: Attempt, removal: Removal) -> None:
    delete_files(attempt, removal)
    with attempt.writing():
        removal.completed_at = timezone.now()
        removal.save(update_fields=["completed_at"])


def outcome_of(removal: Removal) -> str:
    """What has become of it so far, for whoever asked."""
    total = len(removal.ids)
    if removal.done < total:
        doing = f"Undoing {removal.record}" if removal.record else "Removing photographs"
        return f"{doing} in the background: {removal.done:,} of {total:,} are done."
    removed = f"Removed {counted(total - removal.spared, 'photograph')}."
    done = f"Undid {removal.record}." if removal.record else removed
    if removal.spared:
        done += f" Kept, for a grade that came after the preview: {removal.spared:,}."
    return done


def _other_jobs() -> QuerySet[Job]:
    """They may be about to write what they have read of the photographs."""
    return Job.objects.exclude(task=TASK)


def _staleness(removal: Removal) -> Staleness:
    project, rest = removal.project, removal.ids[removal.done :]
    if removal.record:
        return Staleness.without(project, labels_brought(removal.record, rest))
    spared = graded_after(removal.previewed_at)
    return Staleness.without(
        project, (labels_of(s.exclude(spared)) for s in in_slices(project, rest))
    )


def _retire_tunings(project: Project, staleness: Staleness) -> None:
    why = "Labels that its network had learned from were removed."
    retire_tunings(tunings_resting_on(project, staleness.labels), why)


def _do_next_chunk(removal: Removal, staleness: Staleness) -> None:
    project, record, actor = removal.project, removal.record, removal.actor
    chunk = set(removal.ids[removal.done : removal.done + CHUNK])
    going = chunk
    if record:
        added = Photograph.objects.filter(added_by(record), pk__in=among(chunk))
        going = set(added.values_list("pk", flat=True))
        take_back(actor, record, chunk - going)
    photographs = Photograph.objects.filter(pk__in=among(going))
    is_spared = dict(photographs.values_list("pk", graded_after(removal.previewed_at)))
    if spared := sum(is_spared.values()):
        # That one stays could tell a manager who graded it that it has since been adjudicated.
        end_managers_amending(project)
    if ids := [pk for pk in is_spared if not is_spared[pk]]:
        forget_enquiries(project, ids)
        removal.files += remove(actor, project, ids)
    staleness.record()
    removal.done, removal.spared = removal.done + len(chunk), removal.spared + spared
    if removal.done == len(removal.ids):
        _tidy_cameras(removal)
    removal.save(update_fields=["done", "spared", "files"])


def _tidy_cameras(removal: Removal) -> None:
    project = removal.project
    if removal.record and removal.record.kind == Import.Kind.PHOTOGRAPHS:
        removal.files += delete_rows(empty_cameras(project))
        project.cohorts.filter(patients=None).delete()
    # Colour photographs that strayed into a red-free camera had its own pictures set aside.
    for camera in project.cameras.all():
        sort_by_modality(camera, Photograph.objects.none())
