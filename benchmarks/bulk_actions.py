"""Imports of grades and details, a change of policy or of the graded fields, and an erasure.

Each is timed on SQLite in processor seconds, beside another checkout if one is given. With --waits,
a grader works throughout, and their slowest submit is timed by the clock.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.checkouts import Checkout, add_first_release
from tests.support.site import ROOT, wait_for

IN_SITE = Path(__file__).with_name("bulk_actions_in_site.py")
ACTIONS = {
    "grades": "ungraded",
    "visits": "ungraded",
    "patient_ids": "ungraded",
    "patient_ids_after_grading": "graded",
    "laxer_policy": "graded",
    "stricter_policy": "graded",
    "graded_fields": "graded",
    "erasure": "graded",
}


def measure(checkout, action, *, waits):
    site = checkout.fresh_site(ACTIONS[action])
    if not waits:
        return site.evaluate(f"measure({action!r})", IN_SITE)
    with ThreadPoolExecutor(1) as other:
        measuring = other.submit(site.evaluate, f"measure({action!r}, with_grader=True)", IN_SITE)
        wait_for(lambda: (site.home / "prepared").exists() or measuring.done(), seconds=600)
        return site.evaluate("grade_until_done()", IN_SITE) | measuring.result()


def describe(figures):
    text = "{seconds:7.2f} s, {queries:7,} queries, longest transaction {transaction:.3f} s"
    if "submits" in figures:
        text += ", slowest of {submits:,} submits {slowest:.2f} s"
    return text.format(**figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000, help="photographs in the project")
    add_first_release(parser)
    parser.add_argument("--actions", nargs="+", choices=ACTIONS, default=list(ACTIONS))
    parser.add_argument("--waits", action="store_true", help="let a grader work meanwhile")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours = Checkout(ROOT, Path(scratch, "ours"), options.size)
        theirs = options.first_release and Checkout(
            options.first_release, Path(scratch, "old"), options.size
        )
        for action in options.actions:
            now = measure(ours, action, waits=options.waits)
            print(f"{action:26}{describe(now)}", flush=True)
            if theirs:
                before = measure(theirs, action, waits=options.waits)
                ratio = before["seconds"] / now["seconds"]
                print(
                    f"{'  first release':26}{describe(before)}; {ratio:.1f} times as long",
                    flush=True,
                )


if __name__ == "__main__":
    main()
