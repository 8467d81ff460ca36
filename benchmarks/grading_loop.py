"""How long a grader waits for "next" plus "submit", as a project grows, and beside Label Studio.

Every photograph is queued, half are graded, and a tenth are half read by alice. She gives first
grades with a token, as Label Studio's grader does. Dave gives second grades as the page does: with
a session, and holding one photograph ahead.
"""

import argparse
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from itertools import product
from pathlib import Path

from benchmarks.checkouts import OURS, CheckoutSite, add_first_release, checkouts
from tests.support.site import ROOT, Api

PEER = ROOT.parent / "shared" / "peers" / "label_studio_baseline.py"
COMPARED = 100_000
ANSWERS = {"gradable": "yes", "dr": "2", "dme": "no", "other": "no"}
WARM_UP, CYCLES = 20, 200
CSRF = "x" * 32
SIGN_IN = """
    from tests.support.cast import Person, User
    dave = Person(User.objects.get(username="dave"), "study")
    print(dave.client.cookies["retiloop-session"].value)
"""


def next_id(api, **options):
    return api.post("projects/study/queue/next/", json=options).json()["id"]


def submit(api, assignment):
    api.post(f"assignments/{assignment}/grade/", json={"answers": ANSWERS}).raise_for_status()


def with_token(site):
    """Each step of this generator is one cycle."""
    api = site.api("alice")
    while True:
        yield submit(api, next_id(api))


def as_the_page(site):
    api = Api(site.url, token="")
    api.headers.update({"Authorization": None, "X-CSRFToken": CSRF})
    api.cookies.update({"retiloop-session": site.python(SIGN_IN).strip(), "csrftoken": CSRF})
    on_screen = next_id(api)
    while True:
        ahead = next_id(api, after=on_screen)
        yield submit(api, on_screen)
        on_screen = ahead


def milliseconds(grader):
    start = time.perf_counter()
    next(grader)
    return 1000 * (time.perf_counter() - start)


def time_retiloop(options):
    """The graders take turns, cycle by cycle, so that the machine's noise falls on all alike."""
    graders = {}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        for (name, checkout), size in product(checkouts(options).items(), options.sizes):
            site = stack.enter_context(CheckoutSite(checkout, Path(folder, f"{name} {size}")))
            site.python(f"from benchmarks.large_project import build; build({size})")
            site.serve()
            graders |= {(name, size, way): way(site) for way in (with_token, as_the_page)}
        time.sleep(10)  # The workers are still starting.
        turns = [[*map(milliseconds, graders.values())] for _ in range(WARM_UP + CYCLES)][WARM_UP:]
    medians = {}
    for (name, size, way), times in zip(graders, zip(*turns, strict=True), strict=True):
        medians[name, size, way] = median = statistics.median(times)
        print(
            f"{name}, {size:,} photographs, {way.__name__.replace('_', ' ')}: median "
            f"{median:.1f} ms, 95th percentile {statistics.quantiles(times, n=20)[-1]:.1f} ms",
            flush=True,
        )
    return medians


@cache
def run_label_studio(program, size, *, export=True):
    """What its script prints. The export, for benchmarks/exporting.py, comes last and is slow."""
    output, command = "", [sys.executable, "-u", PEER, program, str(size)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as peer:
        for line in peer.stdout:
            output += line
            if line.startswith("next+submit") and not export:
                peer.send_signal(signal.SIGINT)  # It stops its server, and prints a traceback.
                break
    print(f"Label Studio, {size:,} tasks:\n{output}")
    return output


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, COMPARED, 1_000_000])
    parser.add_argument("--label-studio", help="its program, from an environment of its own")
    add_first_release(parser)
    options = parser.parse_args(arguments)
    medians = time_retiloop(options)
    if options.label_studio:
        size = COMPARED if COMPARED in options.sizes else max(options.sizes)
        output = run_label_studio(options.label_studio, size, export=False)
        peer = float(re.search(r"median (\d+) ms", output).group(1))
        token, page = (peer / medians[OURS, size, way] for way in (with_token, as_the_page))
        print(f"At {size:,}, Retiloop is {token:.1f} times as fast, or {page:.1f} as the page.")


if __name__ == "__main__":
    main()
