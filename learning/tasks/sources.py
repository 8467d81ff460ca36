"""Finding the sources among all of a camera's photographs."""

from annotation.models import Camera
from annotation.typed_json import as_json
from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.cached_jobs import store_answer
from learning.sources.survey import survey_camera


@task("learning.survey_sources", "Find a camera's sources", queue=Queue.SHORT)
def survey_sources(attempt: Attempt, *, camera_id: int) -> None:
    store_answer(attempt, as_json(survey_camera(Camera.objects.get(pk=camera_id))))
