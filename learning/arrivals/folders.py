"""Noticing files that are new and whole, in a folder that may be huge and on a network.

Network shares send no events, so the folder is polled. Nothing in it is ever written, and no link
in it is followed.
"""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple, Self

from imaging.folders import is_clutter

SETTLE_SECONDS = 5
"""A file is whole once it has stayed the same for this long."""
RESCAN_SECONDS = 600
"""This often every file is looked at, since rewriting one leaves its folder's time as it was."""
_UNFINISHED = (".crdownload", ".filepart", ".part", ".partial", ".tmp", "~")


class Stamp(NamedTuple):
    size: int
    modified_ns: int
    changed_ns: int
    """It moves even where a program that copies sets the size and the other time in advance."""

    @classmethod
    def of(cls, facts: os.stat_result) -> Self:
        return cls(facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)


@dataclass(frozen=True)
class _Listing:
    stamp: Stamp
    folders: list[str]
    files: set[tuple[str, int]]
    """Each with its inode, which tells it from an earlier file of that name."""
    is_sure: bool
    """A folder's time is coarse, so it must be listed once more after that has last moved."""


class WatchedFolder:
    """The folder `top` within `root`. All names are relative to `root`."""

    def __init__(self, root: Path, top: str, is_seen: Callable[[str, Stamp], bool]) -> None:
        self._root, self._top, self._is_seen = root, top, is_seen
        self._listings: dict[str, _Listing] = {}
        self._followed: dict[str, tuple[Stamp, float]] = {}
        """The files that are unseen or were lately written, and since when each is as it is."""
        self._rescanned_at = -float("inf")
        self.closed_folders = 0
        """How many within it could not be read at the last look."""

    def look(self, now: float) -> None:
        """Find new files. Only folders that have changed are listed.

        Raises `OSError` if the top folder cannot be read, or is reached through a link.
        """
        if now - self._rescanned_at > RESCAN_SECONDS:
            self._listings, self._rescanned_at = {}, now
        with _descend(self._root, PurePosixPath(self._top).parts):
            pass
        listings, ahead, self.closed_folders = {}, [self._top], 0
        while ahead:
            folder = ahead.pop()
            try:
                listings[folder] = self._list(folder, now)
                ahead += listings[folder].folders
            except OSError as error:
                self.closed_folders += not isinstance(error, FileNotFoundError)
        self._listings = listings

    def whole_files(self, now: float) -> Iterator[tuple[str, Stamp]]:
        """The unseen files that are no longer being written. Each is checked as it is asked for."""
        for name, (before, since) in list(self._followed.items()):
            if (stamp := self._stamp(name)) is None:
                del self._followed[name]
            elif stamp != before:
                self._followed[name] = stamp, now
            elif self._is_seen(name, stamp) or not stamp.size:
                if not _is_recent(stamp) or now - since > RESCAN_SECONDS:
                    del self._followed[name]
            elif now - since >= SETTLE_SECONDS:
                yield name, stamp

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        """Step by step, so that nothing on the way can be swapped for a link."""
        *folders, last = PurePosixPath(name).parts
        with _descend(self._root, folders) as folder:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # A named pipe would block.
            with os.fdopen(os.open(last, flags, dir_fd=folder), "rb") as file:
                yield file

    def _list(self, folder: str, now: float) -> _Listing:
        path, before = f"{self._root}/{folder}", self._listings.get(folder)
        stamp = Stamp.of(os.lstat(path))
        if before and before.stamp == stamp and before.is_sure:
            return before
        folders, files, prefix = [], set(), f"{folder}/" if folder else ""
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    files.add((entry.name, entry.inode()))
                elif entry.is_dir(follow_symlinks=False) and _is_wanted(entry.name):
                    folders.append(prefix + entry.name)
        for name, _ in sorted(files - before.files if before else files):
            self._notice(prefix + name, now)
        return _Listing(stamp, folders, files, bool(before and before.stamp == stamp))

    def _notice(self, name: str, now: float) -> None:
        if _is_wanted(name) and (stamp := self._stamp(name)) and not self._is_seen(name, stamp):
            self._followed.setdefault(name, (stamp, now))

    def _stamp(self, name: str) -> Stamp | None:
        try:
            facts = os.lstat(f"{self._root}/{name}")
        except OSError:
            return None
        return Stamp.of(facts) if stat.S_ISREG(facts.st_mode) else None


def _is_wanted(name: str) -> bool:
    last = PurePosixPath(name.rpartition("/")[2])
    return not (is_clutter(last) or name.lower().endswith(_UNFINISHED))


def _is_recent(stamp: Stamp) -> bool:
    return time.time() - stamp.modified_ns / 1e9 < RESCAN_SECONDS


@contextmanager
def _descend(root: Path, folders: Iterable[str]) -> Iterator[int]:
    """The descriptor of a folder within `root`, which alone may be a link."""
    with ExitStack() as closing:
        descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        closing.callback(os.close, descriptor)
        for name in folders:
            flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
            descriptor = os.open(name, flags, dir_fd=descriptor)
            closing.callback(os.close, descriptor)
        yield descriptor
