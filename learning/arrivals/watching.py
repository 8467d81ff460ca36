"""The watcher, which hands the new files of every watched folder to `receive`."""

import os
import time
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import PurePosixPath

from annotation.importing.report import counted
from imaging.errors import MAX_BYTES
from imaging.folders import is_picture
from imaging.tags import SIGNED_BY
from jobs.outages import outage_behind
from learning.arrivals.feeds import project_folder
from learning.arrivals.folders import Stamp, WatchedFolder
from learning.arrivals.receiving import Closed, receive
from learning.models import Arrival, Feed

MOST_HELD = 1000
"""A folder's files are left where they are while its feed holds this many."""
MOST_AT_A_TURN = 200
PAUSE_SECONDS = 1
RESTS_PER_LOOK = 20
"""A folder is left alone for this many times as long as it took to look through."""


class Watcher:
    def __init__(self) -> None:
        self._watches: dict[tuple[int, str], _Watch] = {}

    def __call__(self, now: float | None = None) -> None:
        """Give each folder a turn."""
        feeds = {(f.pk, f.folder): f for f in Feed.objects.open().filter(kind=Feed.Kind.FOLDER)}
        self._watches = {key: self._watches.get(key) or _Watch(f) for key, f in feeds.items()}
        for key, feed in feeds.items():
            with suppress(Closed):
                problem = self._watches[key].take_turn(feed, now or time.monotonic())
                if problem != feed.problem:
                    Feed.objects.filter(pk=feed.pk).update(problem=problem)


class _Watch:
    def __init__(self, feed: Feed) -> None:
        root = project_folder(feed.project)
        assert root, "The watcher runs only with RETILOOP_WATCH_ROOT."
        self._project = feed.project
        self._seen = set(feed.seen_files.values_list("digest", flat=True))
        self._folder = WatchedFolder(root, feed.folder, self._is_seen)
        self._next_look = -float("inf")

    def take_turn(self, feed: Feed, now: float) -> str:
        """Take some of its files, and say what is wrong with the folder, if anything is."""
        if now >= self._next_look:
            began = time.monotonic()
            try:
                self._folder.look(now)
            except NotADirectoryError:
                return "Its folder is a link or a file. Links are not followed."
            except OSError as error:
                return f"Its folder cannot be read: {error.strerror}."
            self._next_look = now + RESTS_PER_LOOK * (time.monotonic() - began)

        room, closed = min(MOST_AT_A_TURN, MOST_HELD - feed.arrivals.count()), 0
        if room <= 0 and not feed.arrivals.exclude(state=Arrival.State.TRAY).exists():
            return f"It has {MOST_HELD:,} files in the tray, and takes more once there are fewer."
        for name, stamp in self._folder.whole_files(now) if room > 0 else ():
            try:
                room -= self._take(feed, name, stamp)
            except _Unreadable:
                closed += 1
            except Exception as error:
                if not (outage := outage_behind(error)):
                    raise
                return outage
            if not room:
                break
        counts = {"file": closed, "folder": self._folder.closed_folders}
        what = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
        return f"The server may not read {what} in it." if what else ""

    def _take(self, feed: Feed, name: str, stamp: Stamp) -> bool:
        """Whether it was a picture, and still as it had been."""
        try:
            with self._folder.open(name) as file:
                data = file.read(SIGNED_BY)
                wanted = is_picture(PurePosixPath(PurePosixPath(name).name), data)
                if wanted and stamp.size <= MAX_BYTES:
                    data += file.read(max(0, stamp.size - len(data)))
                if Stamp.of(os.fstat(file.fileno())) != stamp:
                    return False
        except FileNotFoundError:
            return False
        except OSError as error:
            raise _Unreadable from error
        digest = self._digest(name, stamp)
        if wanted:
            receive(feed, _as_text(name), data, size=stamp.size, day=_day(stamp), seen_as=digest)
        self._seen.add(digest)
        return wanted

    def _is_seen(self, name: str, stamp: Stamp) -> bool:
        return self._digest(name, stamp) in self._seen

    def _digest(self, name: str, stamp: Stamp) -> str:
        subject = _as_text(name), stamp.size, stamp.modified_ns
        return self._project.digest("watched file", *subject)[:32]


class _Unreadable(Exception):
    """The file stays unseen, and is tried again."""


def _as_text(name: str) -> str:
    """A database cannot hold the bytes of a name that is not UTF-8, so they are spelt out."""
    return name.encode(errors="backslashreplace").decode()


def _day(stamp: Stamp) -> date:
    """A time in the future is a wrong clock's, and may be beyond any calendar."""
    return datetime.fromtimestamp(min(max(0, stamp.modified_ns / 1e9), time.time()), UTC).date()
