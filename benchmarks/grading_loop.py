"""How long a grader waits for "next" plus "submit", as a project grows, and beside Label Studio.

Every photograph is queued, half are graded, and a tenth are half read by the timed grader.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from tests.support.site import ROOT, Site

PEER = ROOT.parent / "shared" / "peers" / "label_studio_baseline.py"
ANSWERS = {"gradable": "yes", "dr": "2", "dme": "no", "other": "no"}
WARM_UP, CYCLES = 20, 200
COUNT_QUERIES = """
    from django.db import connection
    from django.test.utils import CaptureQueriesContext, setup_test_environment
    from tests.support.cast import Person, User
    setup_test_environment()
    alice = Person(User.objects.get(username="alice"), "study")
    with CaptureQueriesContext(connection) as queries:
        alice.grade()
    print(len(queries))
"""


def cycle(api):
    start = time.perf_counter()
    assignment = api.post("projects/study/queue/next/").json()["id"]
    api.post(f"assignments/{assignment}/grade/", json={"answers": ANSWERS}).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def time_retiloop(sizes):
    """The sizes take turns, cycle by cycle, so that the machine's noise falls on all alike."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        sites = {size: stack.enter_context(Site(Path(folder) / str(size))) for size in sizes}
        for size, site in sites.items():
            site.python(f"from benchmarks.large_project import build; build({size})")
        queries = {size: int(site.python(COUNT_QUERIES)) for size, site in sites.items()}
        graders = [site.serve().api("alice") for site in sites.values()]
        time.sleep(5)  # The workers are still starting.
        turns = [[cycle(api) for api in graders] for _ in range(WARM_UP + CYCLES)][WARM_UP:]
    medians = {}
    for size, times in zip(sizes, zip(*turns, strict=True), strict=True):
        medians[size] = statistics.median(times)
        print(
            f"Retiloop, {size:>9,} photographs: median {medians[size]:.1f} ms, 95th percentile "
            f"{statistics.quantiles(times, n=20)[-1]:.1f} ms, {queries[size]} queries",
            flush=True,
        )
    return medians


@cache
def run_label_studio(program, size):
    """One run times its grading and its export, for benchmarks/exporting.py too."""
    output = subprocess.check_output([sys.executable, PEER, program, str(size)], text=True)
    print(f"Label Studio, {size:,} tasks:\n{output}")
    return output


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--label-studio", help="its program, from an environment of its own")
    options = parser.parse_args(arguments)
    medians = time_retiloop(options.sizes)
    print(f"Largest against smallest: {medians[max(medians)] / medians[min(medians)]:.2f} times")
    if options.label_studio:
        output = run_label_studio(options.label_studio, 100_000)
        peer = float(re.search(r"median (\d+) ms", output).group(1))
        print(f"At 100,000, Retiloop is {peer / medians[100_000]:.1f} times as fast.")


if __name__ == "__main__":
    main()
