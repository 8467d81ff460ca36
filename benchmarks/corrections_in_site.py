"""The part of `corrections` that runs inside a site.

Each action prepares the project, and returns how to preview it and how to carry it out.
"""

import time
from functools import partial

from django.db import connection

from annotation.importing.history import record_of
from annotation.models import FileName, Import, Project
from benchmarks.bulk_actions_in_site import Meter, grades, visits
from jobs.models import Job, Status
from learning.corrections import projects
from learning.corrections.imports import preview_undoing
from learning.corrections.removals import start_removal
from learning.corrections.setting_aside import preview_setting_aside, set_photographs_aside
from tests.support.cast import run_jobs
from tests.support.versions import untrained_version


def undo_photographs(project):
    """A model has relied on them, so each that was queued is remembered."""
    untrained_version(project.cameras.get())
    FileName.objects.update(import_record=record_of(project, None, Import.Kind.PHOTOGRAPHS))
    return undoing(project)


def undo_grades(project):
    grades()()
    return undoing(project)


def undo_details(project):
    visits()()
    return undoing(project)


def set_aside(project):
    ids = list(project.photographs.values_list("pk", flat=True))
    return (
        partial(preview_setting_aside, project=project, ids=ids),
        lambda preview: set_photographs_aside(actor=None, project=project, ids=preview.ids),
    )


def delete_project(project):
    preview = partial(projects.preview_deletion, project=project)
    return preview, partial(projects.delete_project, actor=None)


def undoing(project):
    record = project.import_records.get()
    return partial(preview_undoing, record=record), partial(
        start_removal, actor=None, record=record
    )


def measure(action):
    show, carry_out = action(Project.objects.get())
    start = time.process_time()
    preview = show()
    meter, shown = Meter(), time.process_time()
    with connection.execute_wrapper(meter):
        carry_out(preview=preview)
        run_jobs()
    seconds = time.process_time() - shown
    assert not Job.objects.exclude(status=Status.DONE).exists()
    figures = {"queries": meter.queries, "transaction": meter.longest}
    return {"preview": shown - start, "seconds": seconds, **figures}
