"""What a page says of removals that went on after their request."""

from collections.abc import Iterator
from datetime import timedelta

from django import template
from django.db.models import Q
from django.utils import timezone

from annotation.models import Project
from learning.corrections.removals import outcome_of

register = template.Library()

RECENT = timedelta(days=1)


@register.filter
def removal_notices(project: Project) -> Iterator[str]:
    kept_some = Q(spared__gt=0, completed_at__gt=timezone.now() - RECENT)
    for removal in project.removals.filter(Q(completed_at=None) | kept_some).select_related("job"):
        if not removal.completed_at and removal.job and removal.job.finished:
            yield f"{removal} has stopped half way. An admin can run its job again, under Jobs."
        elif removal.spared or removal.done < len(removal.ids):
            yield outcome_of(removal)
