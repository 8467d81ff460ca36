"""Prometheus metrics. They are read from the database, so every web process gives the same."""

import shutil
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from django.conf import settings
from django.db.models import Count, Min, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric

from annotation.models import Grade, Photograph
from jobs.heartbeat import broker_answers
from jobs.models import Job, Queue, Status, Worker

Values = dict[tuple[str, ...], float]


class Metrics:
    def collect(self) -> Iterator[Metric]:
        workers = _counts(Worker.objects.alive(), "role", among=[[*Queue.values, Worker.SWEEP]])
        yield _gauge("workers", "Background processes that are alive.", workers, "role")
        jobs = _counts(Job.objects.all(), "queue", "status", among=[Queue.values, Status.values])
        yield _gauge("jobs", "Jobs and their parts.", jobs, "queue", "status")
        yield _gauge("job_wait_seconds", "The oldest ready job's age.", _waits(), "queue")
        yield _gauge("broker_up", "Whether the broker answers.", {(): broker_answers()})
        free = shutil.disk_usage(settings.HOME).free
        yield _gauge(
            "disk_free_bytes", "On the disk of the web server's RETILOOP_HOME.", {(): free}
        )
        photographs = _counts(Photograph.objects.all(), "project__slug", "state")
        yield _gauge("photographs", "Stored photographs.", photographs, "project", "state")
        yield _gauge("grades", "Stored grades, with amendments.", {(): Grade.objects.count()})


def _gauge(name: str, meaning: str, values: Values, *labels: str) -> Metric:
    gauge = GaugeMetricFamily(f"retiloop_{name}", meaning, labels=labels)
    for key, value in values.items():
        gauge.add_metric(key, value)
    return gauge


def _counts(rows: QuerySet[Any], *fields: str, among: Iterable[list[str]] = ([],)) -> Values:
    """With a zero for each absent combination of `among`, so that an alert can match it."""
    counted = rows.order_by().values_list(*fields).annotate(Count("pk"))
    return dict.fromkeys(product(*among), 0.0) | {row[:-1]: row[-1] for row in counted}


def _waits() -> Values:
    now = timezone.now()
    ready = Job.objects.ready().values_list("queue")
    oldest = dict(ready.annotate(since=Min(Coalesce("after__finished_at", "created_at"))))
    return {(queue,): (now - oldest.get(queue, now)).total_seconds() for queue in Queue.values}
