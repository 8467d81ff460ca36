"""Downloads over HTTP, then `backup`, `verify` and `restore`, beside another checkout if given.

Half of the photographs have two grades and a label. A grader works during the backup. The
photographs share ten tiny files, so this measures rows and bookkeeping, and not the disk.
"""

import argparse
import os
import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.checkouts import Checkout, add_first_release
from tests.support.processes import running
from tests.support.site import ROOT

DOWNLOADS = ["consensus.csv", "grades.csv", "consensus.xlsx"]
NORMAL = {"gradable": "yes", "dr": "0", "dme": "no", "other": "no"}
COUNT = "from annotation.models import Grade; print(Grade.objects.count())"


def server_seconds(site):
    """The processor time of the web processes so far, which Linux alone tells."""
    stats = (Path(f"/proc/{pid}/stat").read_text() for pid in running(site, "gunicorn"))
    ticks = (stat.rpartition(")")[2].split()[11:13] for stat in stats)
    return sum(int(user) + int(system) for user, system in ticks) / os.sysconf("SC_CLK_TCK")


def download(site, api, name):
    before, times = server_seconds(site), [time.monotonic()]
    with api.get(f"projects/study/{name}", stream=True) as reply:
        reply.raise_for_status()
        times += (time.monotonic() for _ in reply.iter_content(None))
    silence = max(later - earlier for earlier, later in pairwise(times))
    notes = f"first byte {times[1] - times[0]:.2f} s, longest silence {silence:.2f} s"
    return name, times[-1] - times[0], server_seconds(site) - before, notes


def command(site, *arguments, meanwhile=lambda: None):
    start, program = time.monotonic(), [*site.program, *arguments]
    pid = subprocess.Popen(program, env=site.environment, stdout=subprocess.DEVNULL).pid
    while not (ended := os.wait4(pid, os.WNOHANG))[0]:
        meanwhile()
        time.sleep(0.1)
    _, status, usage = ended
    assert status == 0
    memory = f"{usage.ru_maxrss / 1024:.0f} MB"
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, memory


def grade(api):
    """The seconds that it takes to claim a photograph and submit its grade."""
    start = time.monotonic()
    assignment = api.post("projects/study/queue/next/").json()["id"]
    api.post(f"assignments/{assignment}/grade/", json={"answers": NORMAL}).raise_for_status()
    return time.monotonic() - start


def measure(checkout, *, restoring):
    """Each step's name, its seconds by the clock and of the processor, and its notes."""
    file, waits = checkout.scratch / "backup.tar", []
    with checkout.fresh_site("graded") as site:
        maria, dave = site.serve("web").api("maria"), site.api("dave")
        for _ in range(10):
            grade(dave)
        yield from (download(site, maria, name) for name in DOWNLOADS)
        grades = int(site.python(COUNT))
        *times, memory = command(site, "backup", file, meanwhile=lambda: waits.append(grade(dave)))
        yield "backup", *times, f"{memory}, slowest of {len(waits)} submits {max(waits):.2f} s"
    yield "verify", *command(site, "verify")
    yield "verify a backup", *command(site, "verify", file)
    if restoring:
        empty = checkout.site("empty")
        yield "restore", *command(empty, "restore", file)
        assert grades <= int(empty.python(COUNT)) <= grades + len(waits)


def describe(name, seconds, processor, notes):
    return f"{name:16}{seconds:6.2f} s, processor {processor:6.2f} s, {notes}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="photographs in the project")
    add_first_release(parser)
    parser.add_argument("--restore", action="store_true", help="time that too, which is slow")
    options, ours = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Checkout(ROOT, Path(scratch, "ours"), options.size)
        for name, *figures in measure(checkout, restoring=options.restore):
            ours[name] = figures
            print(describe(name, *figures), flush=True)
        if options.first_release:
            print("The first release:")
            checkout = Checkout(options.first_release, Path(scratch, "old"), options.size)
            for name, *figures in measure(checkout, restoring=options.restore):
                clock, processor = (figures[n] / ours[name][n] for n in (0, 1))
                ratios = f"{clock:.1f} times as long, processor {processor:.1f}"
                print(f"{describe(name, *figures)}; {ratios}", flush=True)


if __name__ == "__main__":
    main()
