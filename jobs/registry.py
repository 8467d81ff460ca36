"""Tasks by name, so that `jobs` can start work in apps that it cannot import."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from django.utils.module_loading import autodiscover_modules

from jobs.models import Queue

Work = Callable[..., None]
EndListener = Callable[[Collection[int]], None]


class Task(NamedTuple):
    work: Work
    title: str
    queue: Queue


_tasks: dict[str, Task] = {}
_end_listeners: list[EndListener] = []


def task(name: str, title: str, *, queue: Queue) -> Callable[[Work], Work]:
    """Register `work(attempt, **arguments)`, from an app's `tasks`. It may run twice."""

    def register(work: Work) -> Work:
        _tasks[name] = Task(work, title, queue)
        return work

    return register


def when_jobs_end(listener: EndListener) -> EndListener:
    """Register `listener(job_ids)`, from an app's `tasks`, for the transaction that ends them."""
    _end_listeners.append(listener)
    return listener


def report_ended(job_ids: Collection[int]) -> None:
    load_tasks()
    for listener in _end_listeners:
        listener(job_ids)


def load_tasks() -> None:
    autodiscover_modules("tasks")


def find_task(name: str) -> Task:
    load_tasks()
    return _tasks[name]


def title_of(name: str) -> str:
    """What people call a task. One that only an earlier release had goes by its name."""
    load_tasks()
    return _tasks[name].title if name in _tasks else name
