"""The picture files in a folder or a ZIP. Nothing is ever unpacked under a name from a ZIP."""

import base64
import io
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from annotation.errors import Refusal
from annotation.importing.report import counted
from annotation.importing.sheets.columns import Sheet
from imaging.decoding.formats import FORMAT_NAMES
from imaging.details import tables
from imaging.details.matching import File
from imaging.errors import check_length
from imaging.folders import is_clutter, is_picture
from imaging.tags import HEAD, SIGNED_BY, Tags, is_dicom, read_tags

MAX_FILES = 200_000
MAX_ZIP_BYTES = 20_000_000_000
MAX_EXPANSION = 100
"""How many times its own size a ZIP may unpack to."""
MAX_LIST_BYTES = 500_000_000

_MAX_ZIP_INDEX = 250 * MAX_FILES
_DAMAGED_ZIP = (BadZipFile, EOFError, OSError, ValueError, zlib.error)
_TOO_MANY = f"One import takes at most {MAX_FILES:,} files. Take a folder at a time."


@dataclass(frozen=True)
class Source:
    """A file to import. Its errors' messages complete a sentence that begins with its name."""

    file: File
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]

    def read(self) -> bytes:
        check_length(self.size)
        return self.start(self.size)

    def tags(self) -> Tags:
        check_length(self.size)
        return read_tags(self.start(HEAD)) if is_dicom(self.start(SIGNED_BY)) else Tags()

    def start(self, length: int) -> bytes:
        with self.open() as stream:
            return stream.read(length)


@dataclass(frozen=True)
class FoundFiles:
    sources: list[Source]
    passed_over: list[str]
    """The other files, which the user may have taken for pictures."""
    sheets: dict[str, int] = field(default_factory=dict)
    """The size of each sheet that lies among them. Only one that is given is read."""

    def notes(self, given: Sheet | None) -> Iterator[str]:
        """Notes for the report about the files that are not imported."""
        if others := self.passed_over:
            yield f"Passed over {counted(len(others), 'file')} of other kinds, such as {others[0]}."
        # The sheet that was given often lies beside the pictures, but is uploaded without its name.
        unread = [name for name, size in self.sheets.items() if not given or size != given.size]
        if unread:
            more = f" and {len(unread) - 3:,} more" if unread[3:] else ""
            yield (
                f"Sheets among the pictures are not read: {', '.join(unread[:3])}{more}. To take "
                "patient ids or other details from one, give it as the sheet (--sheet)."
            )


def from_path(path: Path) -> FoundFiles:
    if not path.exists():
        raise Refusal(f"There is no file or folder “{path}”.")
    if path.is_dir():
        root = path.resolve()
        # A link to nowhere is kept, to be reported.
        files = (file for file in root.rglob("*") if file.is_file() or not file.exists())
        return _select(_on_disk(file, root) for file in files)
    if path.suffix.lower() == ".zip":
        return from_zip(path.open("rb"), path.name, path.stat().st_size)
    root = path.parent.resolve()
    return FoundFiles([_on_disk(root / path.name, root)], [])


def from_zip(file: IO[bytes], name: str, size: int) -> FoundFiles:
    check_zip_size(name, size)
    try:
        # ZipFile reads the whole index at once, and has no public way to ask its size first.
        ending = zipfile._EndRecData(file)  # type: ignore[attr-defined]
        if ending and ending[zipfile._ECD_SIZE] > _MAX_ZIP_INDEX:  # type: ignore[attr-defined]
            raise Refusal(_TOO_MANY)
        # Linux and macOS write UTF-8 without marking it. Other encodings cannot be told apart.
        archive = ZipFile(file, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        raise Refusal(
            f"The file names in {name} are not in UTF-8, so they would be garbled. Unpack it on "
            "the computer that made it and import the folder, or pack it with UTF-8 names."
        ) from None
    except (*_DAMAGED_ZIP, NotImplementedError):
        raise Refusal(f"{name} is not a ZIP file, or is cut short.") from None
    found = _select(
        Source(File(relative_name(m.filename), ""), m.file_size, partial(_unzip, archive, m))
        for m in archive.infolist()
        if not m.is_dir()
    )
    if sum(source.size for source in found.sources) > MAX_EXPANSION * size:
        raise Refusal(f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit.")
    # A ZIP of one folder gives the names that the folder itself would.
    tops = {"".join(source.file.name.partition("/")[:2]) for source in found.sources}
    top = tops.pop() if len(tops) == 1 and min(tops).endswith("/") else ""
    folder = top.rstrip("/") or PurePosixPath(name).stem
    named = [replace(s, file=File(s.file.name.removeprefix(top), folder)) for s in found.sources]
    passed_over = [path.removeprefix(top) for path in found.passed_over]
    return FoundFiles(named, passed_over, found.sheets)


def from_list(lines: Iterable[bytes], folder: str) -> FoundFiles:
    """Files that are still on the user's computer, for a preview.

    Each line is a name, and for a DICOM file a tab and its first bytes in base64.
    """
    sources = {}
    for number, line in enumerate(lines, 1):
        try:
            path, _, encoded = line.decode("utf-8-sig").rstrip("\r\n").partition("\t")
            head = base64.b64decode(encoded)
        except ValueError:
            raise Refusal(f"Line {number} of the names is not UTF-8 text and base64.") from None
        if name := relative_name(path):
            sources[name] = Source(File(name, folder), len(head), partial(io.BytesIO, head))
        if len(sources) > 2 * MAX_FILES:
            raise Refusal(_TOO_MANY)
    return _select(sources.values())


def check_zip_size(name: str, size: int) -> None:
    if size > MAX_ZIP_BYTES:
        raise Refusal(f"{name} is over the limit of {MAX_ZIP_BYTES // 10**9} gigabytes. Split it.")


def check_list_size(size: int) -> None:
    if size > MAX_LIST_BYTES:
        raise Refusal(
            f"These files' names and tags are over the limit of {MAX_LIST_BYTES // 10**6} "
            "megabytes. Take a folder at a time."
        )


def relative_name(name: str) -> str:
    steps = name.replace("\\", "/").replace("\0", "").split("/")
    return "/".join(step for step in steps if step not in ("", ".", ".."))


def _select(files: Iterable[Source]) -> FoundFiles:
    visible = (each for each in files if not is_clutter(PurePosixPath(each.file.name)))
    # Each picture may have a text file beside it.
    wanted = list(islice(visible, 2 * MAX_FILES + 1))
    if len(wanted) > 2 * MAX_FILES or sum(not _is_sheet(each) for each in wanted) > MAX_FILES:
        raise Refusal(_TOO_MANY)
    selection = FoundFiles([], [])
    for source in sorted(wanted, key=lambda source: source.file.name):
        if _is_sheet(source):
            selection.sheets[source.file.name] = source.size
        elif _may_be_picture(source):
            selection.sources.append(source)
        else:
            selection.passed_over.append(source.file.name)
    if not selection.sources:
        raise Refusal(f"There are no {FORMAT_NAMES} pictures to import.")
    return selection


def _is_sheet(source: Source) -> bool:
    return PurePosixPath(source.file.name).suffix.lower() in tables.SUFFIXES


def _may_be_picture(source: Source) -> bool:
    name = PurePosixPath(source.file.name)
    try:
        return is_picture(name) or is_picture(name, source.start(SIGNED_BY))
    except Refusal:
        return True  # So that it is reported, with the cause.


def _on_disk(path: Path, root: Path) -> Source:
    size = path.stat().st_size if path.exists() else 0
    return Source(File(_text(path.relative_to(root)), _text(root)), size, partial(_open, path))


def _text(path: Path) -> str:
    """A database cannot hold the bytes of a name that is not UTF-8, so they are spelt out."""
    return path.as_posix().encode(errors="backslashreplace").decode()


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as stream:
            yield stream
    except OSError as error:
        raise Refusal(f"cannot be read ({error.strerror})") from None


@contextmanager
def _unzip(archive: ZipFile, member: ZipInfo) -> Iterator[IO[bytes]]:
    unusual = Refusal("has a password or an unusual compression. Unpack the ZIP first")
    # Only these two stop at the size that the ZIP declares.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise unusual
    try:
        with archive.open(member) as stream:
            yield stream
    except _DAMAGED_ZIP:
        raise Refusal("is damaged in the ZIP") from None
    except RuntimeError:
        raise unusual from None
