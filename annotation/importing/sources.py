"""The picture files in a folder or a ZIP. Nothing is ever unpacked under a name from a ZIP."""

import math
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from annotation.errors import Refusal
from annotation.importing import tables
from annotation.importing.names import File
from imaging import decode, refusals
from imaging.folders import find_pictures, is_picture

MAX_FILES = 200_000
MAX_ZIP_BYTES = 20_000_000_000
MAX_EXPANSION = 100
"""How many times its own size a ZIP may unpack to."""

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
_DAMAGED_ZIP = (BadZipFile, EOFError, OSError, ValueError, zlib.error)


@dataclass(frozen=True)
class Source:
    file: File
    read: Callable[[], bytes] = bytes
    """A refusal's message completes a sentence that begins with the file's name."""


@dataclass(frozen=True)
class Selection:
    sources: list[Source]
    passed_over: list[str]
    """The other files, which the user may have taken for pictures."""


def from_path(path: Path) -> Selection:
    if not path.exists():
        raise Refusal(f"There is no file or folder “{path}”.")
    if path.is_file() and path.suffix.lower() == ".zip":
        return from_zip(path, path.name, path.stat().st_size)
    root = (path if path.is_dir() else path.parent).resolve()
    pictures = find_pictures(root if path.is_dir() else root / path.name)
    others = set(root.rglob("*")).difference(pictures) if path.is_dir() else ()
    return _selection(
        [
            Source(File(_text(p.relative_to(root)), _text(root)), partial(_read, p))
            for p in pictures
        ],
        (_text(other.relative_to(root)) for other in others if other.is_file()),
    )


def from_zip(file: Path | IO[bytes], name: str, size: int) -> Selection:
    check_zip_size(name, size)
    try:
        archive = ZipFile(file)
    except (*_DAMAGED_ZIP, NotImplementedError):
        raise Refusal(f"{name} is not a ZIP file, or is cut short.") from None
    members = [(relative_name(m.filename), m) for m in archive.infolist() if not m.is_dir()]
    pictures = [(path, member) for path, member in members if is_picture(PurePosixPath(path))]
    if sum(member.file_size for _, member in pictures) > MAX_EXPANSION * size:
        raise Refusal(f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit.")
    # A ZIP of one folder gives the names that the folder itself would.
    tops = {"".join(path.partition("/")[:2]) for path, _ in pictures}
    top = tops.pop() if len(tops) == 1 and min(tops).endswith("/") else ""
    folder = top.rstrip("/") or PurePosixPath(name).stem
    return _selection(
        [
            Source(File(path.removeprefix(top), folder), partial(_unzip, archive, member))
            for path, member in pictures
        ],
        (path for path, _ in members if not is_picture(PurePosixPath(path))),
    )


def from_names(names: Iterable[str], folder: str) -> Selection:
    """Files that are still on the user's computer, for a preview."""
    paths = {relative_name(name) for name in names} - {""}
    pictures = {path for path in paths if is_picture(PurePosixPath(path))}
    return _selection([Source(File(path, folder)) for path in pictures], paths - pictures)


def check_zip_size(name: str, size: int) -> None:
    if size > MAX_ZIP_BYTES:
        raise Refusal(f"{name} is over the limit of {MAX_ZIP_BYTES // 10**9} gigabytes. Split it.")


def relative_name(name: str) -> str:
    steps = name.replace("\\", "/").split("/")
    return "/".join(step for step in steps if step not in ("", ".", ".."))


def read_limited(stream: IO[bytes], size: int) -> bytes:
    if size > refusals.MAX_BYTES:
        limit = refusals.MAX_BYTES // 10**6
        raise Refusal(f"has {math.ceil(size / 1e6)} megabytes; the limit is {limit}")
    return stream.read(size)


def _selection(sources: list[Source], others: Iterable[str]) -> Selection:
    if not sources:
        kinds = ", ".join(sorted(decode.SUFFIXES))
        raise Refusal(f"There are no pictures to import. Their names end in one of: {kinds}.")
    if len(sources) > MAX_FILES:
        raise Refusal(f"One import takes at most {MAX_FILES:,} files. Take a folder at a time.")
    in_order = sorted(sources, key=lambda source: source.file.name)
    return Selection(in_order, sorted(name for name in others if not _is_expected(name)))


def _is_expected(name: str) -> bool:
    """Sheets, and what operating systems leave in folders."""
    path = PurePosixPath(name.lower())
    clutter = any(step in _CLUTTER or step.startswith(".") for step in path.parts)
    return clutter or path.suffix in tables.SUFFIXES


def _text(path: Path) -> str:
    """A database cannot hold the bytes of a name that is not UTF-8, so they are spelt out."""
    return path.as_posix().encode(errors="backslashreplace").decode()


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return read_limited(stream, path.stat().st_size)
    except OSError as error:
        raise Refusal(f"cannot be read ({error.strerror})") from None


def _unzip(archive: ZipFile, member: ZipInfo) -> bytes:
    unusual = Refusal("has a password or an unusual compression. Unpack the ZIP first")
    # Only these two stop at the size that the ZIP declares.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise unusual
    try:
        with archive.open(member) as stream:
            return read_limited(stream, member.file_size)
    except _DAMAGED_ZIP:
        raise Refusal("is damaged in the ZIP") from None
    except RuntimeError:
        raise unusual from None
