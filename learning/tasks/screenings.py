"""Screening, and the baseline that its drift is measured against."""

from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.cached_jobs import store_answer
from learning.models import ModelVersion, Screening


@task("learning.screen", "Screen", queue=Queue.SCREENING)
def screen(attempt: Attempt) -> None:
    from learning.screening.running import run_screening

    run_screening(attempt, Screening.objects.get(job=attempt.job_id))


@task("learning.recheck_screenings", "Update screenings", queue=Queue.SHORT)
def recheck_screenings(attempt: Attempt, *, photograph_id: int) -> None:
    from learning.screening.results import update_results

    for screening in Screening.objects.filter(
        images__sighting__photograph=photograph_id
    ).distinct():
        with attempt.writing():
            update_results(screening)


@task("learning.sketch_screened_images", "Index screened pictures", queue=Queue.LONG)
def sketch_screened_images(attempt: Attempt) -> None:
    from learning.screening import running

    running.sketch_screened_images(attempt)


@task("learning.baseline", "Measure the baseline for drift", queue=Queue.SHORT)
def baseline(attempt: Attempt, *, version_id: int) -> None:
    from learning.screening.drift import measure_baseline

    store_answer(attempt, measure_baseline(ModelVersion.objects.get(pk=version_id)))
