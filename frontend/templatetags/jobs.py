from django import template

from jobs import heartbeat
from jobs.models import Job, Status
from jobs.registry import title_of

register = template.Library()

register.simple_tag(heartbeat.hindrance)
register.filter(title_of)


@register.filter
def busy_workers(job: Job) -> list[str]:
    """How many workers are on the job. One that was split has a worker for each running part."""
    running = [each for each in [job, *job.parts.all()] if each.status == Status.RUNNING]
    return [each.worker for each in running if each.worker]
