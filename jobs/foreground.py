"""Seeing a job to its end from the command line, whether or not workers are running."""

import subprocess
import sys
import time

from django.core.management.base import CommandError
from tqdm import tqdm

from jobs.dispatch import sweep, take_back
from jobs.models import UNFINISHED, Job

POLL_SECONDS = 0.2


def finish(job: Job, label: str) -> Job:
    """Offer to run the job in a fresh process, and show the progress of whoever claims it.

    A process for each job keeps torch and FAISS apart, as the workers' queues do.
    """
    command = [sys.executable, "-m", "retiloop", "run_job", str(job.pk)]
    family, child, offered = Job.objects.with_parts(job.pk), None, None
    try:
        with tqdm(desc=label, disable=None, leave=False) as bar:
            while job.status in UNFINISHED:
                sweep()
                idle = child is None or child.poll() is not None
                if idle and (ready := family.ready().values_list("pk", "attempt").first()):
                    if ready == offered:
                        raise CommandError(f"The process for {job} ended before it began the work.")
                    child, offered = subprocess.Popen(command, process_group=0), ready
                bar.total = job.total
                bar.update(job.done - bar.n)
                time.sleep(POLL_SECONDS)
                job.refresh_from_db()
    finally:
        if child:
            child.kill()
            child.wait()
            take_back([child.pid])
    return job
