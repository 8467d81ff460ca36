"""Archiving, restoring and deleting a project."""

from itertools import chain
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import ManyToOneRel, Q, QuerySet
from django.utils import timezone

from annotation import audit
from annotation.errors import Conflict
from annotation.export.snapshots import folder_of
from annotation.files import files_in
from annotation.grading.consensus import locked, release
from annotation.importing.background import discard
from annotation.importing.report import counted
from annotation.models import Assignment, AuditEntry, Grade, Photograph, Project, Removal, User
from annotation.models.projects import new_key
from annotation.photographs.thumbnails import FOLDER as THUMBNAILS
from jobs.dispatch import enqueue, stop
from jobs.models import UNFINISHED, Job, Status
from jobs.runner import Attempt
from learning.arrivals.receiving import FOLDER as ARRIVALS
from learning.corrections.photographs import delete_photographs, losses
from learning.corrections.preview import Preview, ids_and_patients, time_of_preview
from learning.corrections.removals import CHUNK, complete
from learning.erasure import clearing
from learning.erasure.deleting import delete_rows
from learning.erasure.restarting import jobs_of
from learning.models import Arrival, Round, ScreenedImage, ScreenedVisit, Screening, SeenFile
from learning.versions.lookup import versions_of

TASK = "learning.delete_project"


def preview_archiving(*, project: Project) -> Preview:
    if project.archived_at:
        raise Conflict("This project is archived already.")
    effects = [
        "Grading, importing, rounds and screening stop, and nothing can be changed.",
        "Nothing is deleted. Managers can still look, export, change who has access, erase a "
        "patient, and restore the project.",
    ]
    if held := _leases(project).values("user").distinct().count():
        effects.append(
            f"Readers who have a photograph open, and lose their unsent answers: {held}."
        )
    if _rounds_and_imports(project).exists():
        effects.append("Rounds and imports that are under way are cancelled.")
    return Preview(project, f"Archive {project}", effects=effects)


def archive_project(*, actor: User | None, project: Project) -> None:
    with transaction.atomic():
        # Jobs are locked before the project, in the order that a job's own writes lock them.
        stop(_rounds_and_imports(project), Status.CANCELLED, "The project was archived.")
        with locked(project.pk) as project:
            if not project.archived_at:
                for assignment in _leases(project):
                    release(project, assignment)
                project.archived_at = timezone.now()
                project.save(update_fields=["archived_at"])
                audit.record(actor, "project.archived", project)


def preview_restoring(*, project: Project) -> Preview:
    return Preview(project, f"Restore {project}", effects=["Work on it can go on."])


def restore_project(*, actor: User | None, project: Project) -> None:
    with locked(project.pk) as project:
        if project.archived_at:
            project.archived_at = None
            project.save(update_fields=["archived_at"])
            audit.record(actor, "project.restored", project)


def preview_deletion(*, project: Project) -> Preview:
    made_at = time_of_preview(project)
    ids, patients = ids_and_patients([project.photographs.all()])
    lost_grades, of_grading = losses(project, ids)
    counts = [
        counted(versions_of(project).count(), "model"),
        counted(project.snapshots.count(), "snapshot"),
        counted(Screening.objects.filter(camera__project=project).count(), "screening"),
    ]
    effects = [
        f"All of it is deleted for good, with its files, {counts[0]}, {counts[1]} and {counts[2]}.",
        "Other projects, people's accounts and earlier backups stay as they are.",
    ]
    if not project.archived_at:
        effects.append("To keep the project and only stop work on it, archive it instead.")
    return Preview(
        project,
        f"Delete {project}",
        ids,
        patients,
        effects,
        lost_grades=lost_grades,
        of_grading=of_grading,
        made_at=made_at,
    )


def delete_project(*, actor: User | None, preview: Preview) -> Removal:
    """The project is gone for everybody at once, and its name is free. A job then empties it."""
    assert preview.made_at
    project = preview.project
    with transaction.atomic():
        stop(jobs_of(project, Job.objects.all()), Status.CANCELLED, "The project was deleted.")
        with locked(project.pk) as project:
            later = Grade.objects.filter(created_at__gt=preview.made_at, reading__project=project)
            if later.exists():
                raise Conflict("Nothing was deleted, because a grade has come since the preview.")
            audit.record(actor, "project.deleted", slug=project.slug, count=len(preview.ids))
            removal = project.removals.create(actor=actor, ids=[], previewed_at=preview.made_at)
            removal.job = enqueue(TASK, removal_id=removal.pk)
            removal.save(update_fields=["job"])
            project.memberships.all().delete()
            # No address or command can give this slug.
            project.slug, project.key = f"deleted:{project.pk}", new_key()
            project.deleted_at = timezone.now()
            project.save()
    return removal


def empty_project(attempt: Attempt, removal: Removal) -> None:
    """Delete its rows and files, a chunk at a time so that other projects' graders never wait."""
    project = removal.project
    for earlier in project.erasures.all(), project.removals.exclude(pk=removal.pk):
        removal.files += chain(*earlier.values_list("files", flat=True))
    for folder in _folders(project):
        for name in files_in(folder):
            default_storage.delete(name)
    discard(project.imports.all())
    total = project.photographs.count()
    for rows in _largest_first(project, removal):
        while ids := list(rows.order_by().values_list("pk", flat=True)[:CHUNK]):
            delete = delete_photographs if rows.model is Photograph else delete_rows
            with attempt.writing():
                removal.files += delete(rows.model._base_manager.filter(pk__in=ids))
                removal.done += len(ids)
                removal.save(update_fields=["files", "done"])
                attempt.progress(min(removal.done, total), total)
            clearing.delete_files(attempt, removal)
    clearing.compact_database()
    complete(attempt, removal)


def _leases(project: Project) -> QuerySet[Assignment]:
    return project.assignments.filter(state=Assignment.State.HELD)


def _rounds_and_imports(project: Project) -> QuerySet[Job]:
    rounds = Round.objects.filter(camera__project=project)
    theirs = Q(pk__in=rounds.values("jobs")) | Q(pk__in=project.imports.values("job"))
    return Job.objects.filter(theirs, status__in=UNFINISHED)


def _folders(project: Project) -> list[str]:
    """They also hold what no row names, such as checkpoints and the leftovers of a crash."""
    of_project = ["originals", f"{THUMBNAILS}originals", "screened", "starters"]
    of_project += [ARRIVALS, THUMBNAILS + ARRIVALS]
    of_camera = ("embeddings", "models", "tunings")
    return [
        folder_of(project),
        *(f"{kind}/{project.pk}" for kind in of_project),
        *(f"{kind}/{camera.pk}" for camera in project.cameras.all() for kind in of_camera),
    ]


def _largest_first(project: Project, removal: Removal) -> list[QuerySet[Any]]:
    """All that it holds, in an order in which no row takes many others with it."""
    of_screenings = [
        ScreenedImage.objects.of(project),
        ScreenedVisit.objects.filter(screening__camera__project=project),
    ]
    rest = [
        relation.field.model._base_manager.filter(**{relation.field.name: project})
        for relation in Project._meta.get_fields(include_hidden=True)
        if isinstance(relation, ManyToOneRel) and relation.field.model not in (AuditEntry, Removal)
    ]
    return [
        *(model.objects.filter(feed__project=project) for model in (Arrival, SeenFile)),
        *of_screenings,
        project.photographs.all(),
        project.patients.all(),
        project.removals.exclude(pk=removal.pk),
        *rest,
    ]
