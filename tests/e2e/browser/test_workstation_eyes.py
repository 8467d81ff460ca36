"""Grading an eye from its fields, beside its earlier visits, in Chromium and in Firefox."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.firefox import launch_firefox
from tests.support.site import PASSWORD
from tests.support.workstation import reading_room

SETUP = """
from tests.support.eyes import *

for slug in ("chromium", "firefox"):
    study = publish(Study(slug, supply="batch"), grade_by="eye", earlier_visits=True)
    add_eye(study, visit="2023-03-05")
    add_eye(study, ["macula"], visit="2021-03-05")
    queue(study, *add_eye(study), *add_eye(study, ["macula"], patient="HN-8"))
"""
BOXES = """["#viewer", "#earlier-viewer"].map((viewer) => {
  const { left, top, width } = document.querySelector(`${viewer} .layer`).style;
  return [left, top, width].map(parseFloat);
})"""
IN_STEP = f"(([a, b]) => a.every((pixels, i) => Math.abs(pixels - b[i]) < 0.02 * a[2]))({BOXES})"


@pytest.fixture(scope="module")
def room(browser, tmp_path_factory):
    with reading_room(browser, tmp_path_factory.mktemp("eyes") / "home", SETUP) as room:
        yield room


def test_an_eye_is_graded_from_all_its_fields_beside_its_earlier_visits(room):
    station = room.open("chromium", reduced_motion="reduce").wait()
    page = station.page
    caption, submit = page.locator("#earlier [role=status]"), page.locator("#submit")
    expect(page.locator("#facts h2")).to_have_text("Right eye, 2 fields")
    expect(page.locator("#count")).to_have_text("0 today · 2 left")
    expect(caption).to_have_text("12 months earlier Macula · 1 of 3")
    assert Axe().run(page).violations_count == 0

    fitted = station.picture
    page.locator("#earlier-viewer").hover()
    page.mouse.wheel(0, -500)
    page.wait_for_function(f"() => {BOXES}[0][2] > {3 * fitted['width']} && {IN_STEP}")
    [left, *_], _ = page.evaluate(BOXES)
    station.press("Shift+ArrowLeft")
    page.wait_for_function(f"() => {BOXES}[1][0] > {left + 80} && {IN_STEP}")
    station.press("<", "<")
    expect(caption).to_have_text("3 years earlier Macula · 3 of 3")
    station.press(">", ">", "2")

    expect(submit).to_contain_text("Next field")
    station.press("Enter")
    expect(submit).to_contain_text("Submit")
    expect(caption).to_have_text("12 months earlier Disc · 2 of 3")
    expect(page.locator("#comparing")).to_be_hidden()
    assert station.stored == {}
    station.press("Shift+E")
    expect(caption).to_be_hidden()
    station.press("Shift+E")
    assert station.submit("Space")["answers"]["dr"] == "2"

    expect(page.locator("#count")).to_have_text("1 today · 1 left")
    expect(caption).to_be_hidden()
    expect(page.get_by_role("button", name="Earlier")).to_be_disabled()

    form = room.open("chromium", "maria", "protocol/edit/").page
    expect(form.get_by_label("One grade for")).to_have_value("eye")
    form.get_by_label("One grade for").select_option("")
    expect(form.get_by_label("pictures from earlier visits")).to_be_checked()
    form.locator("#publish button.primary").click()
    expect(form.locator("dl.facts")).to_contain_text(
        "Each photograph Earlier visits Their pictures"
    )
    assert room.tidy() == []


def test_firefox_grades_an_eye_beside_its_earlier_visit(room, need, tmp_path):
    path = need(shutil.which("firefox-esr") or shutil.which("firefox"), "firefox on PATH")

    def wait_for_text(selector, text):
        firefox.wait_until(f"document.querySelector('{selector}')?.textContent === '{text}'")

    with launch_firefox(path, tmp_path / "profile") as firefox:
        firefox.send("Navigate", url=f"{room.site.url}/projects/firefox/grade/")
        firefox.evaluate("document.querySelector('[name=username]').focus()")
        firefox.press(*"alice", "\ue004", *PASSWORD, "Enter")
        wait_for_text("[data-state=ready] #earlier small", "Macula · 1 of 3")
        pane = firefox.evaluate(
            "document.querySelector('#earlier').getBoundingClientRect().toJSON()"
        )
        x, y = pane["x"] + pane["width"] / 2, pane["y"] + pane["height"] / 2
        firefox.wheel((x, y), -5000)
        wait_for_text("#view-status", "16.0×")
        [left, *_], _ = firefox.evaluate(BOXES)
        firefox.drag((x, y), (x - 50, y), (x - 100, y))
        firefox.wait_until(f"{BOXES}[0][0] < {left - 90} && {IN_STEP}")

        firefox.press("3", "Space", "Enter")
        wait_for_text("#submit span", "Submit")
        wait_for_text("#earlier small", "Disc · 2 of 3")
        firefox.press("Enter")
        wait_for_text("#count", "1 today · 1 left")
        recent = "fetch('/api/v1/projects/firefox/queue/recent/').then((reply) => reply.json())"
        [graded] = firefox.evaluate(recent)
        assert (graded["grade"]["answers"]["dr"], len(graded["other_fields"])) == ("3", 1)
