"""Undoing imports, setting aside and removing every photograph, and deleting the project.

Each is timed on SQLite in processor seconds, with its preview. A grader's submit waits for one
write transaction at most, so the longest is given too.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.bulk_actions import describe
from benchmarks.checkouts import Checkout
from tests.support.site import ROOT

IN_SITE = Path(__file__).with_name("corrections_in_site.py")
ACTIONS = {
    "undo_photographs": "graded",
    "undo_grades": "ungraded",
    "undo_details": "ungraded",
    "set_aside": "graded",
    "delete_project": "graded",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000, help="photographs in the project")
    parser.add_argument("--actions", nargs="+", choices=ACTIONS, default=list(ACTIONS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Checkout(ROOT, Path(scratch), options.size)
        for action in options.actions:
            figures = checkout.fresh_site(ACTIONS[action]).evaluate(f"measure({action})", IN_SITE)
            print(
                f"{action:18}preview {figures['preview']:5.2f} s; {describe(figures)}", flush=True
            )


if __name__ == "__main__":
    main()
