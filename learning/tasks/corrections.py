from annotation.grading.consensus import locked
from annotation.models import Camera, Removal
from annotation.photographs.removed import CARRY_LOOKS
from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.corrections import projects, removals
from learning.sources.moving import carry_looks


@task(removals.TASK, "Remove photographs", queue=Queue.SHORT)
def remove(attempt: Attempt, *, removal_id: int) -> None:
    removals.carry_out(attempt, Removal.objects.get(pk=removal_id))


@task(projects.TASK, "Delete a project", queue=Queue.SHORT)
def delete_project(attempt: Attempt, *, removal_id: int) -> None:
    projects.empty_project(attempt, Removal.objects.get(pk=removal_id))


@task(CARRY_LOOKS, "Follow moved test patients", queue=Queue.SHORT)
def follow_test_patients(attempt: Attempt, *, origin_id: int, camera_id: int) -> None:
    """Removed test photographs have been imported again, into another camera."""
    cameras = Camera.objects.in_bulk([origin_id, camera_id])
    if len(cameras) == 2:
        with attempt.writing(), locked(cameras[camera_id].project_id):
            carry_looks(cameras[origin_id], cameras[camera_id])
