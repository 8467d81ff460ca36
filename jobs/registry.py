"""Tasks by name, so that `jobs` can start work in apps that it cannot import."""

from collections.abc import Callable
from typing import NamedTuple

from django.utils.module_loading import autodiscover_modules

from jobs.models import Queue

Work = Callable[..., None]


class Task(NamedTuple):
    work: Work
    queue: Queue


_tasks: dict[str, Task] = {}


def task(name: str, *, queue: Queue) -> Callable[[Work], Work]:
    """Register `work(attempt, **arguments)`, from an app's `tasks`. It may run twice."""

    def register(work: Work) -> Work:
        _tasks[name] = Task(work, queue)
        return work

    return register


def load_tasks() -> None:
    autodiscover_modules("tasks")


def find_task(name: str) -> Task:
    load_tasks()
    return _tasks[name]
