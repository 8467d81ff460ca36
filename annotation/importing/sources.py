"""The picture files in a folder or a ZIP. Nothing is ever unpacked under a name from a ZIP."""

import lzma
import math
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO
from zipfile import BadZipFile, ZipFile, ZipInfo

from annotation.errors import Refusal
from annotation.importing.names import File
from imaging import decode
from imaging.folders import find_pictures, is_picture

MAX_FILES = 200_000
MAX_ZIP_BYTES = 20_000_000_000
MAX_EXPANSION = 100
"""How many times its own size a ZIP may unpack to. An uncompressed picture manages about 5."""

_DAMAGED_ZIP = (BadZipFile, EOFError, zlib.error, lzma.LZMAError)


@dataclass(frozen=True)
class Source:
    file: File
    read: Callable[[], bytes] = bytes
    """A refusal's message completes a sentence that begins with the file's name."""


def from_path(path: Path) -> list[Source]:
    if not path.exists():
        raise Refusal(f"There is no file or folder “{path}”.")
    path = path.absolute() if path.is_file() else path.resolve()
    if path.is_file() and path.suffix.lower() == ".zip":
        return from_zip(path.open("rb"), path.name)
    root = path if path.is_dir() else path.parent
    return _within_limits(
        Source(File(_text(file.relative_to(root)), _text(root)), partial(_read_file, file))
        for file in find_pictures(path)
    )


def from_zip(file: BinaryIO, name: str) -> list[Source]:
    size = file.seek(0, 2)
    if size > MAX_ZIP_BYTES:
        raise Refusal(f"{name} is over the limit of {MAX_ZIP_BYTES // 10**9} gigabytes. Split it.")
    try:
        archive = ZipFile(file)
    except (*_DAMAGED_ZIP, NotImplementedError, ValueError):
        raise Refusal(f"{name} is not a ZIP file, or is cut short.") from None
    members = [(relative_name(m.filename), m) for m in archive.infolist() if not m.is_dir()]
    pictures = sorted((m for m in members if is_picture(PurePosixPath(m[0]))), key=lambda m: m[0])
    if sum(member.file_size for _, member in pictures) > MAX_EXPANSION * size:
        raise Refusal(f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit.")
    return _within_limits(
        Source(File(path, PurePosixPath(name).stem), partial(_read_member, archive, member))
        for path, member in pictures
    )


def from_names(names: Iterable[str]) -> list[Source]:
    """Files that are still on the user's computer, for a preview."""
    paths = sorted({relative_name(name) for name in names})
    return _within_limits(Source(File(p, "")) for p in paths if is_picture(PurePosixPath(p)))


def relative_name(name: str) -> str:
    steps = name.replace("\\", "/").split("/")
    return "/".join(step for step in steps if step not in ("", ".", ".."))


def read_limited(stream: IO[bytes], size: int) -> bytes:
    if size > decode.MAX_BYTES:
        limit = decode.MAX_BYTES // 10**6
        raise Refusal(f"has {math.ceil(size / 1e6)} megabytes; the limit is {limit}")
    return stream.read(size)


def _within_limits(sources: Iterable[Source]) -> list[Source]:
    found = list(sources)
    if not found:
        kinds = ", ".join(sorted(decode.SUFFIXES))
        raise Refusal(f"There are no pictures to import. Their names end in one of: {kinds}.")
    if len(found) > MAX_FILES:
        raise Refusal(f"One import takes at most {MAX_FILES:,} files. Take a folder at a time.")
    return found


def _text(path: Path) -> str:
    """A database cannot hold the bytes of a name that is not UTF-8, so they are spelt out."""
    return path.as_posix().encode(errors="backslashreplace").decode()


def _read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return read_limited(stream, path.stat().st_size)
    except OSError as error:
        raise Refusal(f"cannot be read ({error.strerror})") from None


def _read_member(archive: ZipFile, member: ZipInfo) -> bytes:
    try:
        with archive.open(member) as stream:
            return read_limited(stream, member.file_size)
    except (*_DAMAGED_ZIP, OSError):
        raise Refusal("is damaged in the ZIP") from None
    except RuntimeError:
        raise Refusal("has a password or an unusual compression: unpack the ZIP first") from None
