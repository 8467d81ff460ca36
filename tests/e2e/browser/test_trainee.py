"""A trainee goes from practice, through the test, to live grading."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.support.firefox import launch_firefox
from tests.support.site import PASSWORD
from tests.support.workstation import reading_room

# The acuity on screen tells the test which photographs are referable.
SETUP = """
from annotation.certification.course import set_rules

study = Study()
for acuity, ruling in [("6/60", MODERATE), ("6/6", NORMAL)] * 6:
    study.add(attributes={"visual_acuity": acuity})
    study.alice.grade(NORMAL)
    study.bob.grade(SEVERE)
    study.carol.grade(ruling, comment="Look <b>below</b> the disc.", marks=[{"x": 0.4, "y": 0.6}])
for photograph in list(Photograph.objects.all()):
    study.add(patient=photograph.patient.identifier)  # Live work, and a picture to compare with.
set_rules(actor=None, project=study.project, practice_cases=2, test_cases=10)
for name in ("tina", "tom"):
    user = study.join(name).user
    set_roles(actor=None, project=study.project, user=user, roles=[Role.GRADER], trainee=True)
"""


@pytest.fixture(scope="module")
def room(browser, tmp_path_factory):
    with reading_room(browser, tmp_path_factory.mktemp("trainee") / "home", SETUP) as room:
        yield room


def answer(station, *, rightly=True):
    is_sick = "6/60" in station.page.locator("#facts").inner_text()
    station.press(*(["2"] if is_sick == rightly else []), "Space", "Enter")


def test_a_trainee_practises_passes_and_then_grades(room):
    station = room.open("study", "tina")
    page, feedback = station.page, station.page.locator("#feedback")
    expect(page.get_by_role("button", name="Start the test")).to_be_disabled()
    page.get_by_role("button", name="Start practising").click()
    for left, verdict in (2, "this is"), (1, "Right"):
        expect(page.get_by_role("heading", name=f"Practice: {left} left")).to_be_visible()
        answer(station.wait(), rightly=verdict == "Right")
        expect(feedback.get_by_role("heading", name=verdict)).to_be_visible()
        expect(feedback).to_contain_text("Look <b>below</b> the disc.")
        expect(page.locator("#viewer .mark")).to_be_visible()
        page.locator("#strip button").last.click()
        expect(page.locator("#viewer .mark")).to_be_hidden()
        station.press("Enter")

    page.get_by_role("button", name="Start the test").click()
    for left in range(10, 0, -1):
        expect(page.get_by_role("heading", name=f"Test: {left} left")).to_be_visible()
        expect(feedback).to_be_hidden()
        answer(station.wait())
    page.get_by_role("button", name="Hand in the test").click()
    expect(page.get_by_text("You have passed")).to_be_visible()
    page.get_by_role("link", name="Start grading").click()
    assert station.wait().submit("Space")["answers"]["dr"] == "0"
    assert room.tidy() == []


def test_firefox_shows_the_right_answer_and_moves_on(room, need, tmp_path):
    path = need(shutil.which("firefox-esr") or shutil.which("firefox"), "firefox on PATH")
    with launch_firefox(path, tmp_path / "profile") as firefox:
        firefox.send("Navigate", url=f"{room.site.url}/projects/study/grade/")
        firefox.evaluate("document.querySelector('[name=username]').focus()")
        firefox.press(*"tom", "\ue004", *PASSWORD, "Enter")
        firefox.wait_until("document.querySelector('[name=practice]') !== null")
        firefox.evaluate("document.querySelector('[name=practice]').click()")
        firefox.wait_until("document.querySelector('#workstation')?.dataset.state === 'ready'")
        firefox.press("Space", "Enter")
        firefox.wait_until("document.querySelector('#feedback').innerText.includes('the disc')")
        firefox.press("Enter")
        firefox.wait_until("document.querySelector('h1').textContent === 'Practice: 1 left'")
        assert firefox.evaluate("document.querySelector('#feedback').hidden")
