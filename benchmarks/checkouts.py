"""Sites that run the code of any checkout, so that one benchmark times two releases."""

import json
import shutil
import sys
from pathlib import Path

from tests.support.site import ROOT, Site

OURS, FIRST_RELEASE = "Retiloop", "First release"
PROJECTS = {"ungraded": "graded=0, half_read=0, queued=False", "graded": ""}
"""The arguments that `large_project.build` takes for each."""


class CheckoutSite(Site):
    def __init__(self, checkout, home, **environment):
        # Without its bytecode, a fresh checkout would compile itself at every start.
        compiled = {"PYTHONDONTWRITEBYTECODE": ""}
        super().__init__(home, PYTHONPATH=str(checkout), **compiled, **environment)
        self.checkout, self.program = checkout, [sys.executable, checkout / "manage.py"]

    def python(self, code):
        # An empty folder, or it would start from a database with today's tables.
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return super().python(code)

    def serve(self, command="serve"):
        return super().serve(command, cwd=self.checkout)

    def evaluate(self, expression, file):
        """The value of an expression in this file, which is run with the checkout's code."""
        printed = self.python(f"""
            import json, runpy, sys
            sys.path.insert(0, {str(self.checkout)!r})
            print(json.dumps(eval({expression!r}, runpy.run_path({str(file)!r}))))
        """)
        return json.loads(printed.splitlines()[-1])


class Checkout:
    """One release's sites in a scratch folder, whose projects have `size` photographs."""

    def __init__(self, root, scratch, size):
        self.root, self.scratch, self.size = root.resolve(), scratch, size

    def site(self, name):
        return CheckoutSite(self.root, self.scratch / name)

    def fresh_site(self, project):
        """A new copy of one of the `PROJECTS`, which is built once."""
        built, site = self.site(project), self.site("copy")
        if not built.home.exists():
            build = f"bool(build({self.size}, {PROJECTS[project]}))"
            built.evaluate(build, self.root / "benchmarks/large_project.py")
        shutil.rmtree(site.home, ignore_errors=True)
        shutil.copytree(built.home, site.home)
        return site


def add_first_release(parser):
    parser.add_argument("--first-release", type=Path, help="a checkout of it, to time as well")


def checkouts(options):
    first = {FIRST_RELEASE: options.first_release.resolve()} if options.first_release else {}
    return first | {OURS: ROOT}
