"""The overview, the gallery's filters and a patient's page, in a large project.

    python -m benchmarks.browsing [--postgresql]

Times are by the clock, since PostgreSQL works in another process: the least of three views.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.support import services
from tests.support.site import Site

GALLERY = "/projects/study/photographs/"
PAGES = {
    "Project cards": "/",
    "Overview": "/projects/study/",
    "Its pace, balance and agreement": "/projects/study/figures/",
    "Gallery": GALLERY,
    "By patient id": f"{GALLERY}?patient=7-P-3",
    "By date": f"{GALLERY}?date_from=2021-01-01&date_to=2021-12-31",
    "By attribute": f"{GALLERY}?attribute=age&value=>50",
    "By score": f"{GALLERY}?score_from=0.5",
    "Sorted by patient id": f"{GALLERY}?sort=patient",
    "Sorted by date": f"{GALLERY}?sort=-date",
    "Sorted by grade": f"{GALLERY}?sort=-grade",
    "Sorted by score": f"{GALLERY}?sort=-score",
    "A patient's page": f"{GALLERY}patients/{{patient}}/?labels=on",
}
VIEWERS = {"root": "A manager", "maria": "A manager who reads too", "alice": "A grader"}


def measure():
    """Run inside the site."""
    from annotation.models import Photograph
    from benchmarks.probe import cost_of, warmed_up
    from tests.support.cast import run_jobs

    visitors = [warmed_up(name) for name in VIEWERS]
    assert visitors[0].ask(f"{GALLERY}score/", "POST") == 302
    run_jobs()
    patient = Photograph.objects.filter(visit="2022-06-01").earliest("pk").patient_id

    def cell(visitor, address):
        seconds = []
        for _ in range(3):
            began = time.perf_counter()
            _, queries, status = cost_of(lambda: visitor.ask(address.format(patient=patient)))
            seconds.append(time.perf_counter() - began)
        assert status in (200, 403), address
        return f"{min(seconds):.2f} s, {queries} queries" if status == 200 else ""

    print("| |", *(f"{who} |" for who in VIEWERS.values()))
    print("|---" * (1 + len(VIEWERS)) + "|")
    for name, address in PAGES.items():
        print(f"| {name} |", *(f"{cell(visitor, address)} |" for visitor in visitors), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photographs", type=int, default=100_000)
    parser.add_argument("--postgresql", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "home"
        site = Site(home, RETILOOP_AMEND_SECONDS="1")
        if options.postgresql:
            server = services.PostgreSQL(services.postgresql_programs())
            site.environment["DATABASE_URL"] = stack.enter_context(server)
            site.run("migrate")
        size = options.photographs
        site.python(f"from benchmarks.furnished_project import furnish; furnish({size}, 'varied')")
        print(site.python("from benchmarks.browsing import measure; measure()"))


if __name__ == "__main__":
    main()
