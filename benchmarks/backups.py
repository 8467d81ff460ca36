"""Time and memory of `backup` and `restore`, and how long a grader waits meanwhile.

    python -m benchmarks.backups --photographs 10000 1000000

The photographs share ten tiny files, so this measures rows and bookkeeping, and not the disk.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.site import Site

NORMAL = {"gradable": "yes", "dr": "0", "dme": "no", "other": "no"}
COUNT = "from annotation.models import Grade; print(Grade.objects.count())"


def measured(site, *arguments, meanwhile=lambda: time.sleep(0.1)):
    start = time.monotonic()
    command = [*site.program, *arguments]
    pid = subprocess.Popen(command, env=site.environment, stdout=subprocess.DEVNULL).pid
    while not (ended := os.wait4(pid, os.WNOHANG))[0]:
        meanwhile()
    assert ended[1] == 0
    return f"{arguments[0]} {time.monotonic() - start:.0f} s, {ended[2].ru_maxrss / 1024:.0f} MB"


def grade(api):
    """Milliseconds to take a photograph and grade it."""
    time.sleep(0.5)
    start = time.monotonic()
    assignment = api.post("projects/study/queue/next/").json()["id"]
    api.post(f"assignments/{assignment}/grade/", json={"answers": NORMAL}).raise_for_status()
    return 1000 * (time.monotonic() - start)


def waits(times):
    return f"median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms (n={len(times)})"


def measure(count):
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder, "home")) as site:
        site.python(f"from benchmarks.large_project import build; build({count})")
        grades, file = int(site.python(COUNT)), Path(folder, "backup.tar")
        api, during = site.serve("web").api("dave"), []
        before = [grade(api) for _ in range(25)][5:]
        backup = measured(site, "backup", file, meanwhile=lambda: during.append(grade(api)))
        site.stop()
        empty = Site(Path(folder, "empty"))
        restore = measured(empty, "restore", file)
        assert grades + 25 <= int(empty.python(COUNT)) <= grades + 25 + len(during)
        print(f"{count:,} photographs, {file.stat().st_size / 1e6:,.0f} MB: {backup}; {restore}")
        print(f"  Grading before: {waits(before)}. During the backup: {waits(during)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photographs", type=int, nargs="+", default=[10_000, 1_000_000])
    for count in parser.parse_args().photographs:
        measure(count)
