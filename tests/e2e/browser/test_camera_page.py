"""A camera's page, its map and similar photographs, in a real browser against a real `serve`."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.site import Site, wait_for

CAMERA = "/projects/study/cameras/1/"


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("camera") / "home") as site:
        site.python("""
            from tests.integration.learning.conftest import Clinic
            from tests.support.cast import Study
            clinic = Clinic(Study())
            clinic.add(12, graded=True)
            clinic.add(8, graded=True, split="validation")
            clinic.plan(labels_per_round=20)
        """)
        page = sign_in(browser, site.serve(), "maria")
        yield page
        assert page.errors == []


def faults(page):
    return [violation["id"] for violation in Axe().run(page).response["violations"]]


def test_serve_runs_a_due_round_and_the_page_draws_its_curve(page):
    wait_for(
        lambda: "Trained model 1" in page.request.get(CAMERA).text(),
        what="the round",
    )
    page.goto(CAMERA)
    page.get_by_text("Too few data to tell").wait_for()
    expect(page.locator("#curve circle:not(.earlier)")).to_have_count(1)
    expect(page.get_by_role("cell", name="UTC, by itself")).to_have_count(1)
    assert faults(page) == []


def test_the_map_opens_a_photograph_by_keyboard_and_by_click(page):
    page.goto(f"{CAMERA}map/")
    page.locator(".map").wait_for()
    assert faults(page) == []
    page.get_by_role("button", name="Camera").focus()
    page.keyboard.press("Tab")
    focused = page.locator(".map a:focus")
    start = focused.bounding_box()["x"]
    leftwards = float(focused.locator("use").get_attribute("x").rstrip("%")) > 50
    page.keyboard.press("ArrowLeft" if leftwards else "ArrowRight")
    assert (focused.bounding_box()["x"] - start) * (-1 if leftwards else 1) > 0
    name = focused.get_attribute("aria-label").split(":")[0]
    expect(page.locator("#preview")).to_contain_text(name)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(name)

    page.go_back()
    point = page.locator(".map a").last
    name = point.get_attribute("aria-label").split(":")[0]
    point.click()
    expect(page.locator("h1")).to_have_text(name)


def test_similar_photographs_arrive_without_a_reload(page):
    page.goto("/projects/study/photographs/1/")
    page.get_by_role("link", name="Similar photographs").click()
    expect(page.locator(".tiles li")).to_have_count(19)
    expect(page.locator(".tiles img").first).not_to_have_js_property("naturalWidth", 0)
    assert faults(page) == []
