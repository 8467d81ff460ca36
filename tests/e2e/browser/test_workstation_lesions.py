"""Drawing and adjudicating shapes, by mouse, pen and keys, in Chromium and in Firefox."""

import shutil

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.firefox import launch_firefox
from tests.support.lesions import box, outline
from tests.support.site import PASSWORD
from tests.support.workstation import reading_room

# The field mask shows from about (400, 200) to (2000, 1800) of the 2400 by 2000 pixels.
SETUP = """
from tests.support.lesions import *

def study_of(slug, **keys):
    study = ask_for_lesions(Study(slug), **keys)
    photograph = study.add(Image.new("RGB", (2400, 2000), (160, 80, 40)))
    photograph.field_mask = dict(shape="box", left=16.7, top=10.01, right=83.3, bottom=89.99)
    photograph.save()
    return study

study_of("hands")
for slug in ("ruling", "firefox"):
    study = study_of(slug, compared=True)
    triangle = outline((1400, 600), (1700, 600), (1400, 900))
    study.bob.grade(showing(box(800, 600, 1000, 800), triangle))
Person(study.dave.user, "ruling").grade(showing(box(820, 600, 1020, 800), dot(1200, 1400)))
"""
TRIANGLE = outline((1400, 600), (1700, 600), (1400, 900))


@pytest.fixture(scope="module")
def shared_room(browser, tmp_path_factory):
    with reading_room(browser, tmp_path_factory.mktemp("lesions") / "home", SETUP) as room:
        yield room


@pytest.fixture
def room(shared_room):
    yield shared_room
    assert shared_room.tidy() == []


def on_screen(picture, x, y):
    """The window's coordinates of one of the original's pixels."""
    scale = picture["width"] / 1600
    return picture["x"] + (x - 400) * scale, picture["y"] + (y - 200) * scale


def click(station, *pixels):
    for x, y in pixels:
        station.page.mouse.click(*on_screen(station.picture, x, y))


def drag(station, *pixels, **button):
    first, *others = (on_screen(station.picture, x, y) for x, y in pixels)
    mouse = station.page.mouse
    mouse.move(*first)
    mouse.down(**button)
    for point in others:
        mouse.move(*point, steps=2)
    mouse.up(**button)


def assert_drawn(grade, expected, within=5):
    shapes = grade["answers"]["lesions"]
    assert [shape["class"] for shape in shapes] == [name for name, _ in expected]
    for shape, (_, points) in zip(shapes, expected, strict=True):
        assert shape["points"] == pytest.approx(np.array(points), abs=within)


def test_a_grader_draws_each_shape_corrects_it_and_keeps_it_through_a_reload(room):
    station = room.open("hands").wait()
    page = station.page
    station.press("2", "n", "n", "1")
    click(station, (600, 400), (700, 400), (700, 400))
    station.press("2")
    drag(station, (1000, 800), (800, 600))
    click(station, (500, 1500), (600, 1600))
    station.press("Control+z", "Control+z", "Control+y", "3")
    click(station, (1400, 600), (1700, 600), (1800, 1000))
    station.press("Backspace")
    click(station, (1400, 900), (1400, 600))
    drag(station, (1200, 1200), (1350, 1200), (1500, 1200), (1500, 1500), (1200, 1500))
    page.reload()
    expect(station.wait().page.locator(".shape.own")).to_have_count(4)

    click(station, (900, 700))
    drag(station, (1000, 800), (1100, 900))
    drag(station, (900, 700), (900, 800))
    page.get_by_role("button", name="Ungradable").click()
    expect(page.locator(".shape.own")).to_have_count(0)
    station.press("Control+z")
    assert_drawn(
        station.submit(then="empty"),
        [
            ("microaneurysm", [(600, 400)]),
            ("haemorrhage", [(800, 700), (1100, 1000)]),
            ("exudate", TRIANGLE["points"]),
            ("exudate", [(1200, 1200), (1500, 1200), (1500, 1500), (1200, 1500)]),
        ],
    )


def test_keys_alone_draw_to_the_pixel_when_zoomed_in_and_a_pen_draws_beside_a_palm(room):
    station = room.open("hands", "bob", has_touch=True, reduced_motion="reduce").wait()
    page = station.page
    station.press("2", "n", "n", *"+++++++", "1", ".")
    expect(page.locator("#view-status")).to_have_text("16.0×")
    step = 5 * 1600 / station.picture["width"]
    station.press("2", *["ArrowRight"] * 4, ".", *["ArrowDown", "ArrowRight"] * 3, ".", "f")
    expect(page.locator("#view-status")).to_be_hidden()

    devices = page.context.new_cdp_session(page)
    for phase, pixel in {
        "Pressed": (500, 300),
        "Moved": (550, 350),
        "Released": (600, 400),
    }.items():
        x, y = on_screen(station.picture, *pixel)
        pen = {"type": f"mouse{phase}", "x": x, "y": y, "button": "left", "pointerType": "pen"}
        devices.send("Input.dispatchMouseEvent", pen)
    station.press("1")
    page.touchscreen.tap(*on_screen(station.picture, 1800, 1600))
    drag(station, (700, 1500), (900, 1700), button="right")
    corners = [(1200 + 4 * step, 1000), (1200 + 7 * step, 1000 + 3 * step)]
    grade = station.submit(then="empty")
    assert_drawn(
        grade,
        [
            ("microaneurysm", [(1200, 1000)]),
            ("haemorrhage", corners),
            ("haemorrhage", [(500, 300), (600, 400)]),
        ],
    )
    [centre], small = (np.array(shape["points"]) for shape in grade["answers"]["lesions"][:2])
    assert small - centre == pytest.approx(np.subtract(corners, (1200, 1000)), abs=0.1)


def test_the_adjudicator_keeps_drops_and_edits_the_graders_shapes(room):
    station = room.open("ruling", "carol", "adjudicate/").wait()
    page = station.page
    expect(page.locator(".shape.dashed")).to_have_count(4)
    expect(page.locator("#comparison .differs")).to_contain_text("Haemorrhage × 1, Hard exudate")
    violations = Axe().run(page).response["violations"]
    assert [each["id"] for each in violations if each["impact"] in ("serious", "critical")] == []
    station.press("Shift+S")
    click(station, (1200, 1400), (1500, 700))
    expect(page.locator(".shape.own")).to_have_count(3)
    click(station, (800, 700))  # A's own box is nearest, but its lesion is already kept.
    expect(page.locator(".shape.own")).to_have_count(3)
    station.press("Escape", "[", "Delete")
    click(station, (1500, 700))
    drag(station, (1550, 750), (1700, 900))
    square = [(1400, 600), (1700, 600), (1700, 900), (1400, 900)]
    expected = [("haemorrhage", box(810, 600, 1010, 800)["points"]), ("exudate", square)]
    assert_drawn(station.submit(then="empty"), expected)


def test_firefox_grades_zooms_draws_and_adjudicates(room, need, tmp_path):
    path = need(shutil.which("firefox-esr") or shutil.which("firefox"), "firefox on PATH")
    state = "document.querySelector('#workstation')?.dataset.state"
    status = "document.querySelector('#view-status').textContent"
    layer = "document.querySelector('.layer').getBoundingClientRect().toJSON()"

    def sit_down(name, page):
        firefox.send("DeleteAllCookies")
        firefox.send("Navigate", url=f"{room.site.url}/projects/firefox/{page}/")
        firefox.evaluate("document.querySelector('[name=username]').focus()")
        firefox.press(*name, "\ue004", *PASSWORD, "Enter")
        firefox.wait_until(f"{state} === 'ready'")

    def drag(*pixels):
        picture = firefox.evaluate(layer)
        firefox.drag(*(on_screen(picture, x, y) for x, y in pixels))

    def submit():
        firefox.press("Enter")
        firefox.wait_until(f"{state} === 'empty'")
        recent = "fetch('/api/v1/projects/firefox/queue/recent/').then((reply) => reply.json())"
        return firefox.evaluate(recent)[0]["grade"]

    with launch_firefox(path, tmp_path / "profile") as firefox:
        sit_down("alice", "grade")
        fitted = firefox.evaluate(layer)
        firefox.press(*"2nn2")
        drag((800, 600), (900, 700), (1000, 800))
        firefox.press("3")
        drag((600, 1200), (900, 1200), (900, 1500))
        firefox.press("Control+z", "1", "r", "e")
        firefox.wheel(on_screen(fitted, 1200, 1400), -5000)
        firefox.wait_until(f"{status} === '16.0× · Red-free · Enhanced'")
        firefox.wait_until(f"Math.abs({layer}.width - {16 * fitted['width']}) < 1")
        drag((1210, 1390))
        drawn = [("haemorrhage", [(800, 600), (1000, 800)]), ("microaneurysm", [(1210, 1390)])]
        assert_drawn(submit(), drawn)

        sit_down("carol", "adjudicate")
        assert firefox.evaluate("document.querySelectorAll('.shape.dashed').length") == 4
        firefox.press("Shift+S")
        drag((1500, 700))
        ruling = submit()
        assert_drawn(ruling, [drawn[0], ("exudate", TRIANGLE["points"])])
        assert ruling["answers"]["dr"] == "2"
