"""Looking at photographs: what is really on the screen, by mouse, touch and keyboard."""

import io

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from tests.support.workstation import Workstation, reading_room

SETUP = """
from annotation.grading.managing import queue_photographs
from imaging.synthetic import draw_fundus

ORANGE, BLUE = np.array([160, 80, 40]), np.array([40, 80, 160])

def plain(colour):
    return Image.new("RGB", (400, 400), tuple(colour))

def columns(steps, height):
    return Image.fromarray(np.tile((ORANGE + steps[:, None]).astype(np.uint8), (height, 1, 1)))

# Stripes one pixel wide, which only the full-size rendition can hold.
Study("fine").add(columns(30 * (np.arange(3200) % 2), 2400))

# Faint detail, on one half that is dim and one that is bright.
faint = abs(np.arange(800) // 2 % 12 - 6) + np.repeat([0, 70], 400)
Study("faint").add(columns(faint, 800))

Study("plain").add(plain(ORANGE))
for slug in ("visit", "together"):
    study = Study(slug)
    right = study.add(plain(ORANGE), patient="P", eye="right")
    strangers = study.add_many(2)
    left = study.add(plain(BLUE), patient="P", eye="left")
    ids = [each.pk for each in (right, *strangers, left)]
    queue_photographs(actor=None, project=study.project, ids=ids)

study = Study("drawn")
for eye in ("left", "right"):
    image = draw_fundus(seed=1, dr=2, eye=eye, size=256)
    study.add(image, patient="P", eye=eye, attributes={"visual_acuity": "6/9"})
study.alice.grade(MILD, comment="One dot", marks=[{"x": 0.4, "y": 0.4}])
study.bob.grade(MODERATE)

study = Study("three", "nhs", policy="triple")
for eye in ("left", "right"):
    image = draw_fundus(seed=2, dr=3, eye=eye, size=256)
    study.add(image, patient="P", eye=eye, field_name="1")
ill = {"gradable": "yes", "retinopathy": "R2", "macula_gradable": "yes", "maculopathy": "M1"}
study.alice.grade(ill | {"photocoagulation": "P0"}, marks=[{"x": 0.4, "y": 0.4}])
study.bob.grade(ill | {"photocoagulation": "P0"}, comment="Venous beading")
study.dave.grade({"gradable": "no", "visible_disease": "no"})
"""
ORANGE, BLUE = (160, 80, 40), (40, 80, 160)


@pytest.fixture(scope="module")
def shared_room(browser, tmp_path_factory):
    home = tmp_path_factory.mktemp("viewer") / "home"
    with reading_room(browser, home, SETUP, RETILOOP_DEMO="1") as room:
        yield room


@pytest.fixture
def room(shared_room):
    yield shared_room
    assert shared_room.tidy() == []


def eventually(station, condition):
    for _ in range(100):
        if condition():
            return True
        station.page.wait_for_timeout(100)
    return False


def shows(station, colour):
    return eventually(station, lambda: abs(station.pixels().mean((0, 1)) - colour).max() < 4)


def drag(station, start, end):
    mouse = station.page.mouse
    mouse.move(*start)
    mouse.down()
    mouse.move(*end, steps=3)
    mouse.up()


def test_zoom_keeps_the_point_under_the_mouse_and_reaches_full_resolution_in_place(room):
    held = []
    station = room.open("fine", routes={"**/*size=full": lambda route: held.append(route)}).wait()
    fitted, status = station.picture, station.page.locator("#view-status")
    assert not held
    point = tuple(map(round, station.place(0.3, 0.6)))
    station.page.mouse.move(*point)
    station.page.mouse.wheel(0, -5000)
    expect(status).to_have_text("16.0× · Not yet at full resolution")
    assert eventually(station, lambda: station.picture["width"] == 16 * fitted["width"])
    zoomed, coarse = station.picture, station.pixels()[..., 1].std()
    assert station.place(0.3, 0.6) == pytest.approx(point, abs=10)

    held[0].continue_()
    expect(status).to_have_text("16.0×")
    assert station.pixels()[..., 1].std() > coarse + 5
    assert station.picture == zoomed

    drag(station, (500, 400), (440, 370))
    station.press("Shift+ArrowLeft")
    moved = zoomed | {"x": zoomed["x"] - 60 + 90, "y": zoomed["y"] - 30}
    assert eventually(station, lambda: station.picture == pytest.approx(moved, abs=1))
    station.press("f")
    assert eventually(station, lambda: station.picture == fitted)


def test_filters_change_the_pixels_and_the_next_photograph_starts_as_taken(room):
    station = room.open("plain").wait()
    assert shows(station, ORANGE)
    station.press("r")
    assert shows(station, (80, 80, 80))
    station.press(*"bbbbb")
    assert shows(station, (120, 120, 120))
    station.press("Shift+R", *["Shift+C"] * 5)
    assert shows(station, (144, 104, 84))
    station.submit("r", "+", "Space", then="empty")
    expect(station.page.locator("#view-status")).to_be_hidden()


def test_enhancement_raises_faint_detail_in_dim_and_bright_parts_alike(room):
    station = room.open("faint").wait()

    def detail():
        green = station.pixels()[..., 1]
        return green[:, :40].std(), green[:, -40:].std()

    dim, bright = detail()
    station.press("e")
    assert eventually(station, lambda: detail()[0] > 2 * dim and detail()[1] > 2 * bright)


def test_rings_are_an_estimate_until_the_disc_is_measured(room):
    station = room.open("faint").wait()
    rings, width = station.page.locator(".ring"), station.picture["width"]
    station.press("g")
    expect(rings).to_have_text(["about 1 DD (estimate)", "about 2 DD (estimate)"])
    station.press("Shift+G")
    drag(station, station.place(0.7, 0.5), station.place(0.76, 0.58))
    station.page.mouse.click(*station.place(0.4, 0.5))
    expect(rings).to_have_text(["1 DD", "2 DD"])
    for ring, radius in zip(rings.all(), (0.1, 0.2), strict=True):
        box = ring.bounding_box()
        assert (box["x"], box["y"]) == pytest.approx(
            station.place(0.4 - radius, 0.5 - radius), abs=3
        )
        assert box["width"] == pytest.approx(2 * radius * width, abs=4)


def test_a_tablet_pinches_marks_and_grades_by_touch(room):
    tablet = {"viewport": {"width": 768, "height": 1024}, "has_touch": True}
    station = room.open("plain", "bob", **tablet).wait()
    page, width, (x, y) = station.page, station.picture["width"], station.place(0.5, 0.5)
    touch = page.context.new_cdp_session(page)
    for phase, gap in (("touchStart", 50), ("touchMove", 100), ("touchEnd", 0)):
        fingers = [{"x": x + side * gap, "y": y, "id": side + 1} for side in (-1, 1) if gap]
        touch.send("Input.dispatchTouchEvent", {"type": phase, "touchPoints": fingers})
    assert eventually(station, lambda: abs(station.picture["width"] / width - 2) < 0.02)

    assignment = station.assignment
    page.get_by_role("button", name="Mark").tap()
    for point in ((0.4, 0.6), (0.6, 0.4), (0.6, 0.4)):
        page.touchscreen.tap(*station.place(*point))
    for name in ("Moderate", "Rest normal", "Submit"):
        page.get_by_role("button", name=name).tap()
    grade = station.wait("empty").stored[assignment]
    assert grade["answers"]["dr"] == "2"
    assert grade["marks"] == [pytest.approx({"x": 0.4, "y": 0.6}, abs=0.005)]


def test_nothing_is_marked_answered_or_submitted_while_the_fellow_eye_is_shown(room):
    station = room.open("visit").wait()
    station.press("Space", "m", "ArrowDown", ".")
    station.page.get_by_role("button", name="Left eye").click()
    assert shows(station, BLUE)
    expect(station.page.locator("#comparing")).to_contain_text("Left eye: for comparison")
    expect(station.page.locator(".mark")).to_have_count(0)
    station.page.mouse.click(*station.place(0.2, 0.2))
    station.press("m", ".", "2", "Enter")
    assert station.wait().stored == {}

    station.press("ArrowLeft")
    assert shows(station, ORANGE)
    expect(station.page.locator(".mark")).to_have_count(1)
    grade = station.submit()
    assert grade["answers"]["dr"] == "0"
    assert grade["marks"] == [pytest.approx({"x": 0.5, "y": 0.507}, abs=0.002)]


def test_the_switch_keeps_a_visit_together_and_is_remembered(room):
    station = room.open("fine").wait()
    station.press("v")
    station = Workstation(station.page, "together").wait()
    station.submit("Space")
    expect(station.page.locator("#facts h2")).to_have_text("Left eye")


@pytest.mark.parametrize("size", [(1366, 768), (1024, 768), (768, 1024)])
def test_the_photograph_and_every_control_fit_under_the_demos_banner(room, size):
    viewport = {"width": size[0], "height": size[1]}
    station = room.open("drawn", "alice", viewport=viewport).wait()
    page = station.page
    for part in page.locator(".synthetic, :is(.tools, .panel) button:visible, #strip").all():
        expect(part).to_be_in_viewport(ratio=0.99)
    assert station.picture["width"] > 520
    assert page.evaluate("document.documentElement.scrollHeight") == size[1]


@pytest.mark.parametrize("size", [(1366, 768), (1024, 768), (768, 1024)])
def test_three_grades_fit_side_by_side(room, size):
    viewport = {"width": size[0], "height": size[1]}
    page = room.open("three", "carol", "adjudicate/", viewport=viewport).wait().page
    expect(page.locator("#comparison table")).to_be_in_viewport(ratio=0.99)


def test_every_nhs_question_fits_an_upright_tablet(room):
    page = room.open("three", viewport={"width": 768, "height": 1024}, has_touch=True).wait().page
    expect(page.locator("#questions")).to_be_in_viewport(ratio=0.99)


def test_the_photograph_page_opens_the_viewer_with_its_marks(room):
    page = room.open("three", "maria", "photographs/").page
    page.locator(".tiles a").first.click()
    if not page.locator(".marks text").count():
        page.locator(".visit a").click()
    page.get_by_role("link", name="Open it to zoom").click()
    expect(page.locator("#closer .marks text")).to_be_visible()
    page.keyboard.press("r")
    expect(page.get_by_role("button", name="Red-free")).to_have_attribute("aria-pressed", "true")
    red, green, _ = Image.open(io.BytesIO(page.screenshot())).getpixel((683, 300))[:3]
    assert red == green > 0


def test_axe_finds_nothing_serious_with_any_overlay_open(room):
    def serious(page):
        found = Axe().run(page).response["violations"]
        return [
            (each["id"], [node["target"] for node in each["nodes"]])
            for each in found
            if each["impact"] in ("serious", "critical")
        ]

    station = room.open("drawn", "carol", "adjudicate/").wait()
    station.page.get_by_role("button", name="Light").click()
    station.press("4", "g")
    assert serious(station.page) == []
    station.press("Escape", "Escape", "ArrowRight")
    expect(station.page.locator("#comparing")).to_be_visible()
    assert serious(station.page) == []

    station = room.open("drawn").wait()
    for key in "hdsa":
        station.press(key)
        expect(station.page.get_by_role("dialog")).not_to_contain_text("Looking")
        assert serious(station.page) == []
        station.press("Escape")
