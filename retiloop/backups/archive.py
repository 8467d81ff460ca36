"""A backup's file: a tar archive that begins with a manifest, followed by its own SHA-256."""

import hashlib
import io
import json
import os
import tarfile
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

from annotation.errors import Refusal
from annotation.files import delete_abandoned, whole_file

FORMAT = 1
MANIFEST, TABLES, FILES = "retiloop-backup.json", "tables/", "files/"
BLOCK = 1 << 20
CHECKSUM_BYTES = 64


class Writer:
    """Unlike `TarFile`, it keeps no list of members, and tells the hash of each that it copies."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._digest = file, hashlib.sha256()
        self._began, self._unwritten = int(time.time()), bytearray()

    def add_manifest(self, **facts: object) -> None:
        self.add(MANIFEST, io.BytesIO(json.dumps({"format": FORMAT, **facts}).encode()))
        self._flush()  # By its beginning, a later backup knows this file if it is abandoned.

    def add(self, name: str, content: IO[bytes]) -> str:
        """Returns the SHA-256 of the content, as it was written."""
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = content.seek(0, os.SEEK_END), 0o600, self._began
        content.seek(0)
        self._unwritten += member.tobuf()
        digest, left = hashlib.sha256(), member.size
        while left:
            if not (block := content.read(min(BLOCK, left))):
                raise OSError(f"{name} was cut short while it was being read.")
            digest.update(block)
            self._unwritten += block
            left -= len(block)
            if len(self._unwritten) >= BLOCK:
                self._flush()
        self._unwritten += bytes(-member.size % tarfile.BLOCKSIZE)
        return digest.hexdigest()

    def finish(self) -> None:
        self._unwritten += bytes(2 * tarfile.BLOCKSIZE)
        self._unwritten += bytes(-(self._file.tell() + len(self._unwritten)) % tarfile.RECORDSIZE)
        self._flush()
        self._file.write(self._digest.hexdigest().encode())

    def _flush(self) -> None:
        self._digest.update(self._unwritten)
        self._file.write(self._unwritten)
        self._unwritten.clear()


@contextmanager
def new_archive(path: Path) -> Iterator[Writer]:
    """Open a new backup. Only its owner can read it, and it takes its name once it is whole."""
    # A tar archive begins with the name of its first member.
    delete_abandoned(path.parent, beginning=MANIFEST.encode())
    with whole_file(path) as file:
        writer = Writer(file)
        yield writer
        writer.finish()


def read_manifest(path: Path) -> dict[str, Any]:
    try:
        with closing(members(path)) as inside:
            name, content = next(inside)
            manifest = json.loads(content.read(BLOCK)) if name == MANIFEST else {}
        number = manifest["format"]
    except (tarfile.TarError, StopIteration, ValueError, KeyError, TypeError):
        raise Refusal(f"{path} is not a Retiloop backup, or is damaged.") from None
    if number != FORMAT:
        raise Refusal(
            f"{path} is in backup format {number}, and this version of Retiloop reads format "
            f"{FORMAT}. Upgrade Retiloop to use it."
        )
    return manifest


def check_whole(path: Path) -> None:
    digest, left = hashlib.sha256(), path.stat().st_size - CHECKSUM_BYTES
    with path.open("rb") as file:
        while left > 0 and (block := file.read(min(BLOCK, left))):
            digest.update(block)
            left -= len(block)
        if file.read() != digest.hexdigest().encode():
            raise Refusal(f"{path} is damaged or cut off: it does not match its checksum.")


def members(path: Path) -> Generator[tuple[str, IO[bytes]], None, None]:
    with tarfile.open(path, "r:") as tar:
        while member := tar.next():
            if content := member.isfile() and tar.extractfile(member):
                yield member.name, content
            # The list would keep every photograph's entry in memory.
            tar.members.clear()  # type: ignore[attr-defined]
