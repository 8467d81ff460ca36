"""Stored files: named after their SHA-256, written whole, and checked when they are read.

Most carry the hash in their name. Originals and snapshots have it in their row.
"""

import fcntl
import hashlib
import os
import re
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import IO, BinaryIO, cast

from django.core.files.base import ContentFile, File
from django.core.files.storage import default_storage

from annotation.errors import Conflict
from jobs.outages import outage_behind
from jobs.runner import Superseded

FROM_BACKUP = "Ask whoever runs the server to take it from a backup."


class DamagedFile(Conflict, OSError):
    """A stored file is missing, cannot be read, or is no longer what was stored."""


def save_hashed(folder: str, content: bytes, suffix: str = ".safetensors") -> str:
    """Store the content and return its name, which is unique even where the content is not."""
    name = f"{folder}/{hashlib.sha256(content).hexdigest()}_{secrets.token_hex(4)}{suffix}"
    return default_storage.save(name, ContentFile(content))


def open_hashed(
    name: str, *, sha256: str | None = None, what: str = "", remedy: str = FROM_BACKUP
) -> BinaryIO:
    """The file, once it has matched `sha256` or else the hash in its name.

    Raises `DamagedFile`, whose message calls the file `what` and ends with the `remedy`.
    """
    with _reporting_damage(name, what, remedy), ExitStack() as closing:
        file = closing.enter_context(default_storage.open(name))
        if (expected := sha256 or hash_in(name)) and sha256_of(file) != expected:
            raise _Mismatch
        file.seek(0)
        closing.pop_all()
        return cast(BinaryIO, file)


def read_hashed(name: str, *, what: str = "", remedy: str = FROM_BACKUP) -> bytes:
    """What `open_hashed` would give, read only once."""
    with _reporting_damage(name, what, remedy), default_storage.open(name) as file:
        content: bytes = file.read()
        if (expected := hash_in(name)) and hashlib.sha256(content).hexdigest() != expected:
            raise _Mismatch
        return content


class _Mismatch(Exception):
    pass


@contextmanager
def _reporting_damage(name: str, what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except _Mismatch:
        fault = "it is damaged"
    except FileNotFoundError:
        fault = "it is missing"
    except OSError as error:
        if outage_behind(error):
            raise
        fault = str(error.strerror)
    else:
        return
    which = f"of {what}" if what else name
    raise DamagedFile(f"The stored file {which} cannot be read: {fault}. {remedy}")


def is_intact(name: str, *, sha256: str | None = None) -> bool:
    try:
        open_hashed(name, sha256=sha256).close()
    except DamagedFile:
        return False
    return True


def files_in(folder: str) -> Iterator[str]:
    """The names of the stored files in this folder, and in those within it."""
    with suppress(FileNotFoundError):
        folders, names = default_storage.listdir(folder)
        yield from (f"{folder}/{name}" for name in names)
        for inner in folders:
            yield from files_in(f"{folder}/{inner}")


def hash_in(name: str) -> str | None:
    found = re.match(r"[0-9a-f]{64}(?=_)", PurePosixPath(name).name)
    return found[0] if found else None


def sha256_of(content: IO[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in File(content).chunks():
        digest.update(chunk)
    return digest.hexdigest()


@contextmanager
def deleted_if_superseded(name: str) -> Iterator[None]:
    """Delete a file that was just stored if its job turns out to have been superseded.

    An erasure may be what superseded the attempt, and then the file may hold that patient.
    """
    try:
        yield
    except Superseded:
        default_storage.delete(name)
        raise


PARTIAL = ".partial"
# Its input is a pipe from the writer, which closes however that process ends.
_DELETE_AT_END = ["sh", "-c", 'read line; rm -f -- "$0"']


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, which takes the name `path` when the block ends.

    Until then it has a hidden name, under which it is deleted even if this process is killed.
    """
    with (
        NamedTemporaryFile(
            dir=path.parent, prefix=f".{path.name}.", suffix=PARTIAL, delete=False
        ) as file,
        subprocess.Popen(
            [*_DELETE_AT_END, file.name], stdin=subprocess.PIPE, start_new_session=True
        ),
    ):
        with suppress(OSError):  # Some network disks have no locks.
            fcntl.flock(file, fcntl.LOCK_EX)
        yield file
        file.flush()
        flush_to_disk(Path(file.name))
        flush_to_disk(Path(file.name).replace(path))


def delete_abandoned(folder: Path, *, beginning: bytes) -> None:
    """Delete the partial files with this prefix that `whole_file` left when its machine stopped."""
    for path in folder.glob(f".*{PARTIAL}"):
        # One that is locked is still being written, and one that does not open is somebody else's.
        with suppress(OSError), path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if file.read(len(beginning)) == beginning:
                path.unlink()


def flush_to_disk(file: Path) -> None:
    """Flush the file's content, and its entry in its folder."""
    for path in file.parent, file:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            # On macOS, `fsync` leaves the data in the drive's own cache. This empties all of it.
            if path == file and hasattr(fcntl, "F_FULLFSYNC"):
                with suppress(OSError):  # Network disks refuse it.
                    fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        finally:
            os.close(descriptor)
