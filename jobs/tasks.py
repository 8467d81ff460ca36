from celery import shared_task

from jobs.runner import run_job


@shared_task(name="jobs.run")
def run(job_id: int) -> None:
    run_job(job_id)
