"""The grading page under a finger, on a small screen, and when things arrive late or not at all."""

import pytest
from playwright.sync_api import expect

from tests.support.cast import MILD, NORMAL
from tests.support.layout import FAULTS
from tests.support.workstation import reading_room

SETUP = """
Study("diseases", "fundus12").add()
Study("amend").add_many(2)
Study("tabs").add_many(2)
Study("late").add_many(2)

study = Study("visit")
for eye, red in (("right", 160), ("left", 120)):
    study.add(Image.new("RGB", (1800, 1800), (red, 80, 40)), patient="P", eye=eye)

study = Study("lost")
for photograph in study.add_many(5):
    photograph.original.storage.delete(photograph.original.name)

study = Study("dispute", policy="triple")
study.add()
remark = "Blot haemorrhages temporal to the fovea, and perhaps venous beading above it. "
study.alice.grade(PROLIFERATIVE | {"dme": "yes"}, comment=remark)
study.bob.grade(MILD, comment=remark * 2)
study.dave.grade(UNGRADABLE, comment=remark * 20)
"""
ENOUGH_FOR_A_GLANCE_MS = 750


@pytest.fixture(scope="module")
def shared_room(browser, tmp_path_factory):
    with reading_room(browser, tmp_path_factory.mktemp("hands") / "home", SETUP) as room:
        yield room


@pytest.fixture
def room(shared_room):
    yield shared_room
    assert shared_room.tidy() == []


def screen(width, height):
    return {"viewport": {"width": width, "height": height}, "has_touch": True}


def fail_once(page, pattern):
    page.route(pattern, lambda route: route.fulfill(status=500), times=1)


@pytest.mark.parametrize("size", [(1024, 700), (1024, 560)])
def test_no_option_moves_when_one_is_tapped(room, size):
    station = room.open("diseases", **screen(*size)).wait()
    options = station.page.locator("[name=diseases] button")
    places = "all => all.map(option => option.getBoundingClientRect().y)"
    before = options.evaluate_all(places)
    for option in options.all()[:5]:
        box = option.bounding_box()
        station.page.touchscreen.tap(box["x"] + 20, box["y"] + 8)
        expect(option).to_have_attribute("aria-pressed", "true")
        assert options.evaluate_all(places) == before
    expect(station.page.get_by_text("Urgent finding")).to_be_visible()


@pytest.mark.parametrize("size", [(1280, 800), (1024, 700), (768, 1024)])
def test_the_adjudicator_sees_every_comment_and_the_open_question(room, size):
    page = room.open("dispute", "carol", "adjudicate/", **screen(*size)).wait().page
    parts = page.locator("#comparison q, #questions [aria-current=true], #submit")
    expect(parts).to_have_count(5)
    for part in parts.all():
        expect(part).to_be_in_viewport(ratio=0.98)
    assert page.evaluate(FAULTS) == []


def test_a_picture_that_failed_is_tried_again_by_itself(room):
    once = iter([500])
    routes = {
        "**/picture/?size=screen": lambda route: (
            route.fulfill(status=status) if (status := next(once, None)) else route.continue_()
        )
    }
    station = room.open("visit", routes=routes).wait("broken").wait("ready")

    page = station.page
    fail_once(page, "**/picture/1/?size=screen")
    station.press("ArrowRight")
    expect(page.get_by_role("alert")).to_contain_text("could not be loaded")
    page.locator("#strip button").last.click()
    expect(page.locator("#viewer .layer")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)

    fail_once(page, "**/*size=full")
    station.press(*"+++")
    expect(page.locator("#view-status")).to_have_text("3.4× · Not yet at full resolution")
    expect(page.locator("#view-status")).to_have_text("3.4×")


def test_lost_files_are_passed_over_three_at_a_time(room):
    asked = []
    routes = {"**/picture/*": lambda route: (asked.append(route.request.url), route.continue_())}
    station = room.open("lost", routes=routes).wait("broken")
    expect(station.page.locator("#failure")).to_contain_text("missing")
    assert len(set(asked)) == 3
    station.page.get_by_role("button", name="Try again now").click()
    station.wait("empty")
    assert len(set(asked)) == 5


def test_the_fellow_eye_opens_at_the_same_place_and_the_zoom_is_kept(room):
    station = room.open("visit", reduced_motion="reduce").wait()
    page, middle = station.page, station.place(0.5, 0.5)[0]
    station.press("+", "+", "Shift+ArrowLeft")
    expect(page.locator("#view-status")).to_contain_text("2.3×")
    zoomed = station.picture
    assert station.place(0.5, 0.5)[0] == pytest.approx(middle + 90, abs=1)

    station.press("ArrowRight")
    expect(page.locator("#comparing")).to_be_visible()
    assert station.picture["width"] == zoomed["width"]
    assert station.place(0.5, 0.5)[0] == pytest.approx(middle - 90, abs=1)

    station.press("f", "Escape")
    expect(page.locator("#submit")).to_be_enabled()
    assert station.picture == zoomed


def test_esc_asks_before_it_discards_a_changed_amendment(room):
    station = room.open("amend").wait()
    first, question = station.assignment, station.page.get_by_role("dialog", name="Discard")
    station.submit("Space")
    second = station.assignment

    station.amend_latest().press("Escape")
    expect(station.root).to_have_attribute("data-assignment", second)

    station.wait().amend_latest().press("2", "Escape")
    expect(question).to_be_visible()
    station.press("Escape")
    expect(question).to_be_hidden()
    assert (station.assignment, "dr=2" in station.answers) == (first, True)

    station.press("Escape", "y")
    expect(station.root).to_have_attribute("data-assignment", second)
    assert station.stored[first]["answers"] == NORMAL


def test_a_second_tabs_comment_and_marks_stay_on_screen_and_can_be_stored(room):
    station, other_tab = room.open("tabs").wait(), room.open("tabs").wait()
    first, page = station.assignment, station.page
    other_tab.submit("1", "Space")
    station.press("1", "Space", "m", ".", "Escape")
    page.locator("#comment").fill("One dot")
    page.locator("#submit").click()
    expect(page.get_by_role("alert")).to_contain_text("Not stored yet")
    expect(page.locator("#progress")).to_be_hidden()
    assert station.wait().assignment == first

    page.wait_for_timeout(ENOUGH_FOR_A_GLANCE_MS)
    mark = {"x": 0.5, "y": 0.5}
    assert station.submit() == {"answers": MILD, "comment": "One dot", "marks": [mark]}
    expect(station.root).to_have_attribute("data-assignment", other_tab.assignment)


def test_a_grade_that_can_no_longer_be_stored_is_repeated_to_its_grader(room):
    station, other_tab = room.open("late").wait(), room.open("late").wait()
    other_tab.submit("Space")
    station.page.route("**/recent/", lambda route: route.fulfill(json=[]))
    station.page.locator("#comment").fill("One dot")
    station.page.locator("#comment").blur()
    station.press("1", "Space", "Enter")
    expect(station.page.get_by_role("alert")).to_contain_text(
        "not stored. You gave: Diabetic retinopathy: Mild · “One dot”"
    )


def test_a_click_that_comes_before_its_script_is_carried_out_after_it(room):
    held = []
    routes = {"**/closer.js": lambda route: held.append(route)}
    page = room.open("visit", "maria", "photographs/", routes=routes).page
    page.locator(".tiles a").first.click()
    page.get_by_role("link", name="Open it to zoom").click()
    expect(page.locator("#closer")).to_be_hidden()
    held[0].continue_()
    expect(page.locator("#closer")).to_be_visible()
