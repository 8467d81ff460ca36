"""A site that runs the code of any checkout, so that one benchmark times two releases."""

import sys
from pathlib import Path

from tests.support.site import ROOT, Site

OURS, FIRST_RELEASE = "Retiloop", "First release"


class CheckoutSite(Site):
    def __init__(self, checkout, home, **environment):
        super().__init__(home, PYTHONPATH=str(checkout), PYTHONDONTWRITEBYTECODE="1", **environment)
        self.checkout, self.program = checkout, [sys.executable, checkout / "manage.py"]
        if checkout != ROOT:
            home.mkdir(mode=0o700)  # Or it would start from a database with today's tables.

    def serve(self):
        return super().serve(cwd=self.checkout)


def add_first_release(parser):
    parser.add_argument("--first-release", type=Path, help="a checkout of it, to time as well")


def checkouts(options):
    first = {FIRST_RELEASE: options.first_release.resolve()} if options.first_release else {}
    return first | {OURS: ROOT}
