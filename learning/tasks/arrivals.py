"""Placing the pictures that feeds have brought."""

from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt


@task("learning.place_arrivals", "Place a feed's files", queue=Queue.SHORT)
def place_arrivals(attempt: Attempt, *, project_id: int, feed_id: int) -> None:
    """`project_id` lets an erasure or a deletion find the job."""
    from learning.arrivals import placing

    placing.place_arrivals(attempt, feed_id)
