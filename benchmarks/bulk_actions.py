"""Imports of grades and details, a change of policy or of the graded fields, and an erasure.

Each is timed on SQLite in processor seconds, beside another checkout if one is given. With --waits,
a grader works throughout, and their slowest submit is timed by the clock.
"""

import argparse
import json
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.site import ROOT, Site, wait_for

IN_SITE = Path(__file__).with_name("bulk_actions_in_site.py")
PROJECTS = {"ungraded": "graded=0, half_read=0, queued=False", "graded": ""}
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


class Checkout:
    def __init__(self, root, scratch, size):
        self.root, self.scratch, self.size = root.resolve(), scratch, size

    def site(self, name):
        site = Site(self.scratch / name, PYTHONPATH=str(self.root), PYTHONDONTWRITEBYTECODE="1")
        site.program = [sys.executable, self.root / "manage.py"]
        return site

    def fresh_site(self, project):
        built, site = self.site(project), self.site("copy")
        if not built.home.exists():
            built.home.mkdir(mode=0o700, parents=True)
            arguments = f"{self.size}, {PROJECTS[project]}"
            call(built, f"bool(build({arguments}))", self.root / "benchmarks/large_project.py")
        shutil.rmtree(site.home, ignore_errors=True)
        shutil.copytree(built.home, site.home)
        return site

    def measure(self, action, *, waits):
        site = self.fresh_site(ACTIONS[action])
        if not waits:
            return call(site, f"measure({action!r})")
        with ThreadPoolExecutor(1) as other:
            measuring = other.submit(call, site, f"measure({action!r}, with_grader=True)")
            wait_for(lambda: (site.home / "prepared").exists() or measuring.done(), seconds=600)
            return call(site, "grade_until_done()") | measuring.result()


def call(site, expression, file=IN_SITE):
    """Evaluate the expression in this file, with the site's own checkout, and return its value."""
    printed = site.python(f"""
        import json, runpy, sys
        sys.path.insert(0, {site.environment["PYTHONPATH"]!r})
        print(json.dumps(eval({expression!r}, runpy.run_path({str(file)!r}))))
    """)
    return json.loads(printed.splitlines()[-1])


def describe(figures):
    text = "{seconds:7.2f} s, {queries:7,} queries, longest transaction {transaction:.3f} s"
    if "submits" in figures:
        text += ", slowest of {submits:,} submits {slowest:.2f} s"
    return text.format(**figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000, help="photographs in the project")
    parser.add_argument("--baseline", type=Path, help="a checkout to compare with")
    parser.add_argument("--actions", nargs="+", choices=ACTIONS, default=list(ACTIONS))
    parser.add_argument("--waits", action="store_true", help="let a grader work meanwhile")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours = Checkout(ROOT, Path(scratch, "ours"), options.size)
        theirs = options.baseline and Checkout(options.baseline, Path(scratch, "old"), options.size)
        for action in options.actions:
            now = ours.measure(action, waits=options.waits)
            print(f"{action:26}{describe(now)}", flush=True)
            if theirs:
                before = theirs.measure(action, waits=options.waits)
                ratio = before["seconds"] / now["seconds"]
                print(f"{'  baseline':26}{describe(before)}; {ratio:.1f} times as long", flush=True)


if __name__ == "__main__":
    main()
