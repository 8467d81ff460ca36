"""The memory of an idle `serve`, before and after a round, and the time of a round of 154.

Memory is summed over all of the server's processes: RSS counts shared pages in each process that
maps them, and PSS shares them out.
"""

import argparse
import csv
import re
import resource
import shutil
import tempfile
import time
from pathlib import Path

import requests

from benchmarks.cameras import DATA
from benchmarks.checkouts import Checkout, add_first_release, checkouts
from tests.support.processes import command_of, descendants

SIZES = {"timed": 154, "warm-up": 12}
IDLE_SECONDS = 10
"""In place of the default 60, to keep this short."""


def write_export(folder, count):
    """Some of DeepDRiD's photographs, and the grades of two thirds of them."""
    with (DATA / "deepdrid/labels.csv").open() as file:
        rows = list(csv.DictReader(file))[:count]
    for row in rows:
        (copy := folder / row["file"]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(DATA / "deepdrid" / row["file"], copy)
    lines = ["file,dr", *(f"{row['file']},{row['dr']}" for row in rows[: 2 * count // 3])]
    folder.with_suffix(".csv").write_text("\n".join(lines))


def memory(site):
    for _ in range(20):  # So that both web processes have loaded the pages.
        requests.get(f"{site.url}/login/", timeout=60).raise_for_status()
    pids = [site.server.pid, *descendants(site.server.pid)]
    text = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    rss, pss = (sum(map(int, re.findall(rf"\n{k}: +(\d+)", text))) / 1024 for k in ("Rss", "Pss"))
    count = sum("python" in command_of(pid) for pid in pids)
    return f"{count} Python processes, RSS {rss:,.0f} MB, PSS {pss:,.0f} MB"


def time_round(site, project):
    """The processor time is that of the command, and of the processes that it starts."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    site.run("run_round", project, "--camera", "c")
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{seconds:.1f} s ({cpu:.1f} s of CPU outside the server)"


def measure(checkout, exports):
    built, site = checkout.site("built"), checkout.site("served")
    for project in SIZES:
        export = exports / project
        built.run("add_project", project)
        built.run("import_photographs", project, export, "--camera", "c")
        built.run("import_grades", project, export.with_suffix(".csv"))
    shutil.copytree(built.home, site.home)
    yield "run_round, with no server", time_round(built, "timed")

    site.environment["RETILOOP_WORKER_IDLE_SECONDS"] = str(IDLE_SECONDS)
    with site.serve():
        time.sleep(5)
        yield "Idle", memory(site)
        time_round(site, "warm-up")
        yield "run_round, with a warm server", time_round(site, "timed")
        yield "Straight after a round", memory(site)
        time.sleep(IDLE_SECONDS + 2)
        yield "Idle after a round", memory(site)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_first_release(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        exports = Path(scratch, "exports")
        for project, count in SIZES.items():
            write_export(exports / project, count)
        for name, root in checkouts(options).items():
            print(name)
            for what, figure in measure(
                Checkout(root, Path(scratch, name), SIZES["timed"]), exports
            ):
                print(f"  {what:32}{figure}", flush=True)


if __name__ == "__main__":
    main()
