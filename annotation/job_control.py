"""What an admin can do about background jobs. They belong to the site, not to a project."""

from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from annotation import audit
from annotation.errors import Conflict
from annotation.models import User
from jobs.dispatch import send_ready, stop
from jobs.models import STOPPED, Job, Status


def access_jobs(user: User) -> QuerySet[Job]:
    """The jobs that an admin may see, newest first, without the parts that some are split into."""
    if not user.is_superuser:
        raise PermissionDenied("Only an admin can see the server's jobs.")
    return Job.objects.filter(whole=None).order_by("-pk")


@transaction.atomic
def cancel_job(*, actor: User | None, job: Job) -> None:
    if job.finished:
        raise Conflict(f"Job {job.pk} has already ended.")
    stop(Job.objects.filter(pk=job.pk), Status.CANCELLED)
    audit.record(actor, "job.cancelled", job=job.pk, task=job.task)


@transaction.atomic
def retry_job(*, actor: User | None, job: Job) -> None:
    """Queue the job again, with the steps of its chain that were stopped along with it."""
    if job.status not in STOPPED:
        raise Conflict(f"Job {job.pk} has neither failed nor been cancelled.")
    chain = _chain(job)
    overtaken = Conflict(f"Job {job.pk} cannot run again: newer work has taken its place.")
    # An old round would otherwise replace a newer round's model and batch.
    if Job.objects.filter(lock__in=[j.lock for j in chain if j.lock], pk__gt=chain[-1].pk).exists():
        raise overtaken
    stopped = Job.objects.filter(pk__in=[each.pk for each in chain], status__in=STOPPED)
    Job.objects.filter(whole__in=stopped).delete()
    try:
        stopped.update(
            status=Status.QUEUED, error="", deaths=0, done=0, sent_at=None, finished_at=None
        )
    except IntegrityError:
        raise overtaken from None
    audit.record(actor, "job.retried", job=job.pk, task=job.task)
    transaction.on_commit(send_ready, robust=True)


def _chain(job: Job) -> list[Job]:
    chain = [job]
    while chain[0].after:
        chain.insert(0, chain[0].after)
    while successor := Job.objects.filter(after=chain[-1]).first():
        chain.append(successor)
    return chain
