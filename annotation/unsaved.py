"""A file between its writing and that of the row that names it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.files.storage import default_storage

from jobs.runner import Superseded


@contextmanager
def deleted_if_superseded(name: str) -> Iterator[None]:
    """An erasure may be what superseded the attempt, and then the file may hold that patient."""
    try:
        yield
    except Superseded:
        default_storage.delete(name)
        raise
