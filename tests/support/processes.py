"""Looking at a site's processes, through Linux's /proc."""

from contextlib import suppress
from pathlib import Path

import pytest

linux = pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's /proc")


def _read(path):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(path).read_text()
    return ""


def descendants(pid):
    listings = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for listing in listings for child in _read(listing).split()]
    return [*children, *(each for child in children for each in descendants(child))]


def command_of(pid):
    return _read(f"/proc/{pid}/cmdline").replace("\0", " ")


def alive(pid):
    return bool(command_of(pid))


def running(site, words):
    return [pid for pid in descendants(site.server.pid) if words in command_of(pid)]


def libraries(pid):
    maps = _read(f"/proc/{pid}/maps")
    return {name for name in ("torch", "faiss") if f"/{name}/" in maps}
