"""The grading page as a test drives it, and one server for a module of such tests."""

import io
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import new_page, sign_in
from tests.support.site import Site


class Workstation:
    def __init__(self, page, slug, path="grade/"):
        self.page, self.slug = page, slug
        self.root = page.locator("#workstation")
        page.goto(f"/projects/{slug}/{path}")

    def wait(self, state="ready"):
        expect(self.root).to_have_attribute("data-state", state)
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    @property
    def assignment(self):
        return self.root.get_attribute("data-assignment")

    @property
    def answers(self):
        """What the panel shows as chosen, as "question=value" words."""
        chosen = self.page.locator("#questions [aria-pressed=true]")
        script = "all => all.map(b => `${b.closest('fieldset').name}=${b.value}`).join(' ')"
        return chosen.evaluate_all(script)

    @property
    def stored(self):
        """This person's grades on the server, by assignment."""
        address = f"/api/v1/projects/{self.slug}/queue/recent/"
        # The server may close an idle connection just as this reuses it.
        recent = self.page.request.get(address, max_retries=1).json()
        return {each["id"]: each["grade"] for each in recent}

    def submit(self, *keys, then="ready"):
        """Press the keys and Enter, and return the grade that the server then holds."""
        assignment = self.assignment
        self.press(*keys, "Enter")
        return self.wait(then).stored[assignment]

    def amend_latest(self):
        self.press("a")
        expect(self.page.locator("#recent .grades button").first).to_be_focused()
        self.press("1")
        return self.wait()

    @property
    def picture(self):
        """Where the photograph lies in the window."""
        return self.page.locator("#viewer .layer").bounding_box()

    def place(self, x, y):
        """The window's coordinates of a point that is given as fractions of the photograph."""
        box = self.picture
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def pixels(self):
        """What is on the screen in the middle of the viewer."""
        box = self.page.locator("#viewer").bounding_box()
        corner = {"x": box["x"] + box["width"] / 2 - 100, "y": box["y"] + box["height"] / 2 - 100}
        shot = self.page.screenshot(clip=corner | {"width": 200, "height": 200})
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), float)


class ReadingRoom:
    def __init__(self, browser, site):
        self.browser, self.site = browser, site
        self.cookies, self.pages = {}, []

    def open(self, slug, name="alice", path="grade/", routes=None, **options):
        if name not in self.cookies:
            context = sign_in(self.browser, self.site, name).context
            self.cookies[name] = context.storage_state()
            context.close()
        page = new_page(self.browser, self.site, storage_state=self.cookies[name], **options)
        self.pages.append(page)
        for pattern, handler in (routes or {}).items():
            page.route(pattern, handler)
        return Workstation(page, slug, path)

    def tidy(self):
        """Close the pages, and return the errors that they reported."""
        pages, self.pages = self.pages, []
        for page in pages:
            page.context.close()
        return [error for page in pages for error in page.errors]


@contextmanager
def reading_room(browser, home, setup, **environment):
    """`setup` is code that makes the projects, with tests.support.cast's names at hand."""
    with Site(home, **environment) as site:
        site.python(
            "from django.test.utils import setup_test_environment; setup_test_environment()\n"
            f"from tests.support.cast import *\n{setup}"
        )
        yield ReadingRoom(browser, site.serve())
