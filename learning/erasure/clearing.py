"""The job that follows an erasure: the patient's bytes leave the files and the database."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import PurePosixPath

import numpy as np
import safetensors.numpy
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from annotation.export.snapshots import folder_of
from annotation.files import DamagedFile, deleted_if_superseded, files_in, read_hashed, save_hashed
from annotation.models import Erasure, Removal
from annotation.photographs.thumbnails import delete_with_thumbnail
from inference.model_file import to_safetensors
from jobs.models import Job
from jobs.runner import Attempt
from learning.arrivals.erasing import delete_unnamed_files
from learning.erasure.restarting import restart_jobs
from learning.models import Shard, Tuning

PATIENCE_SECONDS = 120
COMPACTED_IN_MEMORY_BYTES = 400_000_000
"""A larger database is copied to a temporary file, which takes a third longer."""
CLOCK_SKEW = timedelta(minutes=1)


def clear_erased(attempt: Attempt, erasure: Erasure) -> None:
    for name in erasure.files:
        for twin in _twins(erasure, name):
            delete_with_thumbnail(twin)
    delete_files(attempt, erasure)
    drop_vectors(attempt, erasure)
    for name in _strays(erasure):
        default_storage.delete(name)
    delete_unnamed_files()
    compact_database()
    with attempt.writing():
        erasure.completed_at = timezone.now()
        erasure.save(update_fields=["completed_at"])


def drop_vectors(attempt: Attempt, erasure: Erasure | Removal) -> None:
    """Take the vectors of its photographs out of the project's shards."""
    shards = Shard.objects.filter(camera__project=erasure.project).values_list("pk", flat=True)
    for done, pk in enumerate(shards):
        attempt.progress(done, len(shards))
        _rewrite(attempt, erasure, pk)
    if erasure.files:
        with attempt.writing():
            # They may be about to open a shard by its old name.
            restart_jobs(erasure.project, Job.objects.exclude(task=attempt.row.get().task))
        delete_files(attempt, erasure)


def compact_database() -> None:
    """Rewrite the database without its deleted rows. On SQLite, writers wait for this.

    Deleted rows linger in a database's free space, and in SQLite's write-ahead log.

    SQLite's `secure_delete` would not do: it misses the copies left when it rearranged a page, in
    tables as in indexes. Rebuilding the photographs' table alone takes longer than all of this.
    """
    with connection.cursor() as cursor:
        if connection.vendor != "sqlite":
            cursor.execute("VACUUM")
            return
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        if cursor.execute(size).fetchone()[0] <= COMPACTED_IN_MEMORY_BYTES:
            cursor.execute("PRAGMA temp_store = MEMORY")
        cursor.execute("VACUUM")
        # Writers wait for as long as a checkpoint waits for readers, so it gives up quickly.
        cursor.execute("PRAGMA busy_timeout = 200")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while busy := cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                break
            time.sleep(1)
    connection.close()
    if busy:
        raise TimeoutError("A long download or a backup is still reading the database.")


def delete_files(attempt: Attempt, erasure: Erasure | Removal) -> None:
    if erasure.files:
        for name in erasure.files:
            delete_with_thumbnail(name)
        with attempt.writing():
            erasure.files = []
            erasure.save(update_fields=["files"])


def _twins(erasure: Erasure, name: str) -> Iterator[str]:
    """Other files with an original's bytes, left by an import that died before its row.

    A removal leaves them, because its pictures may be on their way in again.
    """
    if name.startswith("originals/"):
        folder = str(PurePosixPath(name).parent)
        named = erasure.project.photographs.filter(original__startswith=folder)
        others = set(files_in(folder)) - {name, *named.values_list("original", flat=True)}
        for other in others:
            open_file = default_storage.open
            with suppress(FileNotFoundError), open_file(name) as ours, open_file(other) as theirs:
                if ours.read() == theirs.read():
                    yield other


def _rewrite(attempt: Attempt, erasure: Erasure | Removal, pk: int) -> None:
    """Give the shard a file without their vectors. Another erasure may be doing the same."""
    row, tried = Shard.objects.filter(pk=pk), None
    while (old := row.values_list("file", flat=True).first()) not in (None, tried):
        tried = old
        try:
            arrays = safetensors.numpy.load(read_hashed(old))
        except DamagedFile:
            # It may hold their vectors. The store embeds the others again when it needs them.
            default_storage.delete(old)
            continue
        kept = ~np.isin(arrays["ids"], erasure.photographs)
        if kept.all():
            return
        rest = to_safetensors({name: each[kept] for name, each in arrays.items()})
        new = save_hashed(str(PurePosixPath(old).parent), rest)
        with deleted_if_superseded(new), attempt.writing():
            erasure.files.append(old if row.filter(file=old).update(file=new) else new)
            erasure.save(update_fields=["files"])


def _strays(erasure: Erasure) -> Iterator[str]:
    """Files that no row names, because a worker died or was stopped just after writing them."""
    project = erasure.project
    folders = [folder_of(project), *(f"embeddings/{each.pk}" for each in project.cameras.all())]
    found = {name for folder in folders for name in files_in(folder)}
    found -= set(project.snapshots.values_list("file", flat=True))
    found -= set(Shard.objects.filter(camera__project=project).values_list("file", flat=True))
    for name in found:
        # A later one is a running job's, which has yet to write its row. One from the future was
        # written before the clock was set back.
        with suppress(FileNotFoundError):
            written_at = default_storage.get_modified_time(name)
            if not erasure.created_at <= written_at <= timezone.now() + CLOCK_SKEW:
                yield name
    for tuning in Tuning.objects.filter(camera__project=project, holds_erased=True):
        yield from set(files_in(tuning.folder)) - {tuning.weights}
