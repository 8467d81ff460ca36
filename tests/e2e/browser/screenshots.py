"""Every page of the demo, on a desktop and a phone: `python -m tests.e2e.browser.screenshots OUT`.

It follows links from the front page, so a new page needs no entry here. OUT keeps the demo, which
makes a second run quick.
"""

import argparse
import re
import shutil
from pathlib import Path
from urllib.parse import urljoin

from tests.support.browser import launch_chromium, new_page, sign_in
from tests.support.site import Site

SCREENS = {"desktop": {"width": 1366, "height": 768}, "phone": {"width": 390, "height": 844}}
FIRST = ["/", "/projects/demo/cameras/1/", "/manual/", "/manual/learning.md", "/api/v1/docs/"]
"""Where the walk starts. Of each kind of page it takes the first, and camera 1 has a model."""
SETTLED = """() => !document.querySelector("[hx-trigger='load'], [hx-trigger='every 1s']")
    && [...document.images].every(image => (image.loading = "eager") && image.complete)"""
BUILD = """
    from django.conf import settings
    from learning.rounds.plan import choose_plan
    from retiloop.demo_study import build_demo, draw_visits
    draw_visits(settings.HOME / "to-screen")
    choose_plan(actor=None, project=build_demo(), backbones=["resnet18.a1_in1k size=128"])
"""


def furnish(site):
    """Give the demo a model in use, a report, a reader study and a screening, for their pages."""
    site.run("run_round", "demo", "--camera", "warm")
    api, project = site.serve("demo").api("demo"), "projects/demo"
    reason = {"reason": "The demo has too few patients for the gate."}
    api.post(f"{project}/versions/1/promote/", json=reason).raise_for_status()
    api.post(f"{project}/reports/", json={"camera": "warm"}).raise_for_status()
    study = {"name": "Calibration", "readers": ["script-a", "colleague"], "sample": 20}
    api.post(f"{project}/studies/", json=study).raise_for_status()
    pictures = sorted(site.home.glob("demo/to-screen/warm/proliferative-*"))
    visit = {"camera": "warm", "patient": "visitor", "eye": ["left", "right"]}
    files = [("files", (each.name, each.read_bytes())) for each in pictures]
    api.post(f"{project}/screenings/", data=visit, files=files).raise_for_status()


def pages(page):
    """One address of each kind of page that links lead to."""
    waiting, kinds = list(FIRST), set()
    while waiting:
        address = waiting.pop(0)
        if (kind := re.sub(r"\d+|=[^&]*|(?<=^/manual/).+", "", address)) in kinds:
            continue
        kinds.add(kind)
        reply = page.request.get(address)
        if reply.ok and reply.body().startswith(b"<!DOCTYPE html>"):
            yield address
            links = re.findall(r'<a\s[^>]*?href="((?!/api/)[/?][^"#&]*)', reply.text())
            waiting += [urljoin(address, link) for link in links]


def photograph(page, address, folder):
    name = re.sub(r"\W+", "-", address.removeprefix("/projects")).strip("-") or "projects"
    page.goto(address)
    for _ in range(60):  # After that, a page that still waits for a worker is taken as it is.
        page.wait_for_timeout(400)
        if page.evaluate(SETTLED):
            break
    for screen, size in SCREENS.items():
        page.set_viewport_size(size)
        page.screenshot(path=folder / screen / f"{name}.png", full_page=True)
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            print(f"{address} scrolls sideways on a {screen}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", default="", help="a pattern that addresses must match")
    options = parser.parse_args()
    with Site(options.out.resolve() / "home", RETILOOP_DEMO="true") as site:
        if site.home.exists():
            site.serve("demo")
        else:
            site.python(BUILD)
            furnish(site)
        with launch_chromium(shutil.which("chromium")) as browser:
            photograph(new_page(browser, site), "/login/", options.out)
            page = sign_in(browser, site, "demo", site.printed(r"with the password (\w+)"))
            for address in pages(page):
                if re.search(options.only, address):
                    photograph(page, address, options.out)
            for error in page.errors:
                print(error)


if __name__ == "__main__":
    main()
