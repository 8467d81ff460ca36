"""Every page of the demo, on a desktop and a phone: `python -m tests.e2e.browser.screenshots OUT`.

It follows links from the front page, so a new page needs no entry here. It does so as the manager,
and then in each role that has pages of its own. OUT keeps the demo, which makes a second run quick.
"""

import argparse
import re
import shutil
from pathlib import Path
from urllib.parse import urljoin

from tests.support.browser import launch_chromium, new_page, sign_in
from tests.support.site import PASSWORD, Site, wait_for

SCREENS = {"desktop": {"width": 1366, "height": 768}, "phone": {"width": 390, "height": 844}}
FIRST = [
    *("/projects/demo/", "/projects/demo/cameras/1/", "/", "/projects/lesions/adjudicate/"),
    "/projects/demo/people/3/standing/",
    *("/manual/", "/manual/learning.md", "/api/v1/docs/"),
]
"""Where the walk starts. Of each kind of page it takes the first: camera 1 has a model, and
person 3 has grades."""
BEHIND_BUTTONS = {
    "/projects/demo/import/history/": "Undo",
    "/projects/demo/settings/": "Delete the project",
    "/projects/demo/photographs/1/": "remove it",
}
"""Pages that no link leads to. Each only shows what a correction would touch."""
OTHERS = ["operator", "clinician", "trainee"]
SETTLED = """() => !document.querySelector("[hx-trigger='load'], [hx-trigger='every 1s'], .loading")
    && !document.querySelector("#workstation:not([data-state='ready'])")
    && [...document.images].every(image => (image.loading = "eager") && image.complete)"""
BUILD = """
    from django.conf import settings
    from learning.rounds.plan import choose_plan
    from retiloop.demo_study import build_demo, draw_visits
    draw_visits(settings.HOME / "to-screen")
    choose_plan(actor=None, project=build_demo(), backbones=["resnet18.a1_in1k size=128"])
"""
STAFF = f"""
    from annotation.accounts.members import add_user, set_roles
    from annotation.certification.course import set_rules
    from annotation.grading.managing import set_gold
    from annotation.models import Project, Role
    project = Project.objects.get(slug="demo")
    set_rules(actor=None, project=project, practice_cases=2, test_cases=10)
    for photograph in project.photographs.labelled().order_by("pk")[:60]:
        set_gold(actor=None, photograph=photograph, gold=True)
    for name, role in zip({OTHERS}, [Role.OPERATOR, Role.CLINICIAN, Role.GRADER]):
        user = add_user(actor=None, name=name, password="{PASSWORD}")
        set_roles(actor=None, project=project, user=user, roles=[role], trainee=name == "trainee")
"""
ARRIVE = """
    from django.conf import settings
    from learning.arrivals.receiving import receive
    from learning.models import Feed
    for source, name in ("healthy-left", "walk-in_left"), ("proliferative-left", "IMG0042"):
        picture = settings.HOME / f"to-screen/cool/{source}.jpg"
        receive(Feed.objects.get(), f"{name}.jpg", picture.read_bytes())
"""
"""The demo watches no folder, so its feed is handed the files."""
LESIONS = """
    from django.conf import settings
    from annotation.accounts.members import set_roles
    from annotation.models import Role, User
    from imaging.synthetic import draw_fundus
    from tests.support.cast import Study
    from tests.support.lesions import ask_for_lesions, box, dot, outline, showing
    settings.ALLOWED_HOSTS.append("testserver")  # The cast grades through Django's test client.
    study = ask_for_lesions(Study("lesions"), compared=True)
    study.add(draw_fundus(seed=1, dr=2, size=1100))
    study.alice.grade(showing(box(400, 300, 500, 400), outline((700, 300), (800, 320), (720, 420))))
    study.bob.grade(showing(box(410, 300, 510, 410), dot(600, 700)))
    demo = User.objects.get(username="demo")
    set_roles(actor=None, project=study.project, user=demo, roles=[Role.ADJUDICATOR])
"""


def furnish(site):
    """Give the demo a model in use, a report and a reader study, for their pages."""
    site.run("run_round", "demo", "--camera", "warm")
    api, project = site.serve("demo").api("demo"), "projects/demo"
    reason = {"reason": "The demo has too few patients for the gate."}
    api.post(f"{project}/versions/1/promote/", json=reason).raise_for_status()
    api.post(f"{project}/reports/", json={"camera": "warm"}).raise_for_status()
    study = {"name": "Calibration", "readers": ["script-a", "colleague"], "sample": 20}
    api.post(f"{project}/studies/", json=study).raise_for_status()


def furnish_clinic(site):
    """Add screenings, a sign-off, a feed with a file in its tray, and a paused webhook."""
    site.python(STAFF)
    manager, operator, clinician = map(site.api, ["demo", "operator", "clinician"])
    project, pictures = "projects/demo", site.home / "demo/to-screen"
    for patient in "healthy", "proliferative":
        both = sorted(pictures.glob(f"warm/{patient}-*"))
        visit = {"camera": "warm", "patient": patient, "eye": ["left", "right"]}
        files = [("files", (each.name, each.read_bytes())) for each in both]
        operator.post(f"{project}/screenings/", data=visit, files=files).raise_for_status()
    awaiting = f"{project}/awaiting-sign-off/"
    last = wait_for(lambda: clinician.get(awaiting).json()["results"][1:], pause=1)[0]
    visit = f"{project}/screenings/{last['screening']}/visits/{last['id']}"
    signed = {"revision": clinician.get(f"{visit}/").json()["revision"]}
    clinician.post(f"{visit}/sign-off/", json=signed).raise_for_status()

    feed = {"name": "Van", "camera": "cool", "destination": "study", "kind": "folder"}
    feed |= {"folder": "van", "pattern": "{patient}_{eye}"}
    manager.post(f"{project}/feeds/", json=feed).raise_for_status()
    site.python(ARRIVE)

    webhook = {"url": f"{site.url}/events/", "events": ["screening.finished", "screening.urgent"]}
    number = manager.post("webhooks/", json=webhook).json()["id"]
    manager.patch(f"webhooks/{number}/", json={"paused": True}).raise_for_status()
    wait_for(lambda: manager.get(f"{project}/arrivals/?state=tray").json()["results"], pause=1)


def pages(page, first):
    """One address of each kind of page that links lead to."""
    waiting, kinds = list(first), set()
    while waiting:
        address = waiting.pop(0)
        if (kind := re.sub(r"\d+|=[^&]*|(?<=^/manual/).+", "*", address)) in kinds:
            continue
        kinds.add(kind)
        reply = page.request.get(address)
        if reply.ok and reply.body().startswith(b"<!DOCTYPE html>"):
            yield address
            links = re.findall(r'<a\s[^>]*?href="((?!/api/)[/?][^"#&]*)', reply.text())
            links = [urljoin(address, link) for link in links]
            waiting += [link for link in links if not link.startswith("/projects/lesions/")]


def photograph(page, address, folder, prefix="", button=None):
    name = re.sub(r"\W+", "-", address.removeprefix("/projects")).strip("-") or "projects"
    page.goto(address)
    if button:
        page.get_by_role("button", name=button).first.click()
    for _ in range(60):  # After that, a page that still waits for a worker is taken as it is.
        page.wait_for_timeout(400)
        if page.evaluate(SETTLED):
            break
    for screen, size in SCREENS.items():
        page.set_viewport_size(size)
        page.screenshot(path=folder / screen / f"{prefix}{name}.png", full_page=True)
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            print(f"{address} scrolls sideways on a {screen}.")


def walk(page, first, only, folder, prefix=""):
    for address in pages(page, first):
        is_anybodys = prefix and not address.startswith("/projects/")
        if re.search(only, prefix + address) and not is_anybodys:
            photograph(page, address, folder, prefix)
    for error in page.errors:
        print(error)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", default="", help="a pattern that addresses must match")
    options = parser.parse_args()
    out = options.out.resolve()
    with Site(out / "home", RETILOOP_DEMO="true") as site:
        if site.home.exists():
            site.serve("demo")
        else:
            site.python(BUILD)
            furnish(site)
            furnish_clinic(site)
            site.python(LESIONS)
        with launch_chromium(shutil.which("chromium")) as browser:
            photograph(new_page(browser, site), "/login/", out)
            manager = sign_in(browser, site, "demo", site.printed(r"with the password (\w+)"))
            for address, button in BEHIND_BUTTONS.items():
                if re.search(options.only, f"confirm-{address}"):
                    photograph(manager, address, out, "confirm-", button)
            walk(manager, FIRST, options.only, out)
            for name in OTHERS:
                walk(
                    sign_in(browser, site, name), ["/projects/demo/"], options.only, out, f"{name}-"
                )


if __name__ == "__main__":
    main()
