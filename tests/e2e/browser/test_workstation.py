"""Answering, and keeping answers safe, on the grading and adjudication pages."""

import pytest
from playwright.sync_api import expect

from annotation.protocols.question_types.choice import ANSWER_KEYS
from tests.support.cast import MILD, MODERATE, NORMAL, SEVERE, UNGRADABLE
from tests.support.site import PASSWORD, ROOT
from tests.support.workstation import reading_room

MARKUP = "<img src=x> & <b>bold</b>"
CUSTOM = f"""
name: custom
title: "{MARKUP}"
questions:
  - name: constructor
    text: "{MARKUP}"
    options: [{{value: a, label: "{MARKUP}", definition: "{MARKUP}"}}, {{value: b, label: B}}]
targets: [{{name: referable, label: Referable, yes_if: {{constructor: [a]}}}}]
attributes: {{note: Note}}
"""
SETUP = f"""
from annotation.projects.settings import publish_protocol

for slug in "normal keys comment offline expiry conflict away skip amend unpainted".split():
    Study(slug).add_many(3)
for protocol in ("nhs", "fundus12"):
    Study(protocol, protocol).add_many(2)
Study("last").add()
Study("correct").add()
Study("resume").add_many(2)

study = Study("versions")
study.add_many(2, attributes={{"note": {MARKUP!r}}})
study.alice.next()
publish_protocol(actor=None, project=study.project, source={CUSTOM!r})

study = Study("dispute")
study.add_many(2)
study.alice.grade(MILD, comment={MARKUP!r}, marks=[{{"x": 0.25, "y": 0.75}}])
study.bob.grade(MODERATE)
study.alice.grade(UNGRADABLE)
study.bob.grade(NORMAL)

study = Study("imported")
rows = [{{"gradable": "yes", "dr": "0"}}, {{"gradable": "yes", "dr": "3", "dme": "yes"}}]
study.import_grades(study.add().pk, *rows)
"""
# From within the page, so that a slow machine cannot delay it.
ENTER_AS_SOON_AS_READY = """() => new MutationObserver((_, observer) => {
    if (workstation.dataset.state !== "ready") return;
    observer.disconnect();
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", bubbles: true}));
}).observe(workstation, {attributeFilter: ["data-state"]})"""
ALL_NORMAL = "gradable=yes dr=0 dme=no other=no"


@pytest.fixture(scope="module")
def shared_room(browser, tmp_path_factory):
    with reading_room(browser, tmp_path_factory.mktemp("grading") / "home", SETUP) as room:
        yield room


@pytest.fixture
def room(shared_room):
    yield shared_room
    assert shared_room.tidy() == []


def test_a_normal_photograph_takes_two_keys_and_the_next_is_already_fetched(room):
    fetched = []
    routes = {"**/picture/*": lambda route: (fetched.append(route.request.url), route.continue_())}
    station = room.open("normal", routes=routes).wait()
    while len(fetched) < 2:
        station.page.wait_for_timeout(50)
    station.page.wait_for_timeout(300)
    with station.page.expect_request("**/grade/") as sent:
        assert station.submit("Space")["answers"] == NORMAL
    assert 0.3 <= sent.value.post_data_json["seconds"] < 30
    assert [url for url in fetched if station.assignment in url] == [fetched[1]]
    assert station.answers == ""


def test_option_keys_answer_the_active_question_and_stale_answers_are_dropped(room):
    station = room.open("keys").wait()
    station.press("Control+2", "Alt+2", "Meta+2", "5")
    assert station.answers == ""
    station.press("2", "y", "Enter")
    assert (station.answers, station.stored) == ("gradable=yes dr=2 dme=yes", {})
    station.press("Backspace", "Space")
    assert station.answers == "gradable=yes dr=2 dme=no other=no"
    assert station.submit("u", "1", "n")["answers"] == UNGRADABLE

    # A clicked option must not keep the focus, or Space would click it again.
    station.page.get_by_role("button", name="Mild").click()
    assert station.submit("Space")["answers"] == MILD


def test_a_key_corrects_an_earlier_answer_or_says_that_it_matches_nothing(room):
    station = room.open("correct").wait()
    station.press("2", "7", "Shift")
    expect(station.page.locator("#remark")).to_have_text("7 is not an answer to “Macular oedema”.")
    station.press("3")
    expect(station.page.locator("#remark")).to_be_hidden()
    assert station.submit("Space", then="empty")["answers"] == SEVERE


def test_the_nhs_protocol_skips_what_an_ungradable_macula_hides(room):
    answers = room.open("nhs").wait().submit("1", "u", "1")["answers"]
    assert answers == {
        "gradable": "yes",
        "retinopathy": "R1",
        "macula_gradable": "no",
        "photocoagulation": "P1",
    }


def test_several_diseases_can_be_ticked_and_unticked(room):
    answers = room.open("fundus12").wait().submit("o", "2", "1", "2")["answers"]
    assert answers == {"overall": "abnormal", "diseases": ["dr", "other"]}


def test_each_photograph_is_asked_its_own_version_whose_text_stays_text(room):
    station = room.open("versions").wait()
    assert station.submit("Space")["answers"] == NORMAL
    station.press("Space", "d")
    for part, count in {"#facts": 1, "#questions": 2, "#definitions": 4}.items():
        assert station.page.locator(part).text_content().count(MARKUP) == count
    assert station.submit("d", "2", then="empty")["answers"] == {"constructor": "b"}


def test_typing_a_comment_triggers_no_shortcut_and_the_draft_outlasts_a_reload(room):
    station = room.open("comment").wait()
    first = station.assignment
    station.press("1", "Space", "t")
    station.page.keyboard.type("has 2 drusen?\nu")
    assert station.page.locator("dialog[open]").count() == 0
    station.page.reload()
    grade = station.wait().submit("m", ".")
    mark = {"x": 0.5, "y": 0.5}
    assert grade == {"answers": MILD, "comment": "has 2 drusen?\nu", "marks": [mark]}
    assert first not in station.page.evaluate("Object.keys(sessionStorage).join()")


def test_nothing_is_answered_or_submitted_before_its_picture_is_painted(room):
    held = []
    station = room.open("unpainted", routes={"**/picture/*": lambda route: held.append(route)})
    while not held:
        station.page.wait_for_timeout(50)
    station.press("Space", "Enter")
    held[0].fulfill(status=500)
    station.wait("broken").press("Space", "Enter")
    assert (station.answers, station.stored) == ("", {})
    broken = station.assignment
    station.page.unroute("**/picture/*")
    station.press("s", "3", "Enter")
    expect(station.root).not_to_have_attribute("data-assignment", broken)


def test_the_page_waits_out_a_dropped_connection_and_a_lost_reply(room):
    station = room.open("offline").wait()
    first = station.assignment
    station.page.route("**/grade/", lambda route: (route.fetch(), route.abort()))
    station.press("2", "Space", "Enter")
    expect(station.page.get_by_text("No connection")).to_be_visible()
    station.press("u")
    assert (station.assignment, station.answers) == (first, "gradable=yes dr=2 dme=no other=no")
    station.page.unroute("**/grade/")
    assert station.wait().assignment != first
    assert [grade["answers"] for grade in station.stored.values()] == [MODERATE]
    expect(station.page.get_by_role("alert")).to_have_count(0)


def test_answers_outlast_an_expired_session(room):
    station = room.open("expiry").wait()
    first, page = station.assignment, station.page
    page.context.clear_cookies()
    station.press("2", "Space", "Enter")
    page.get_by_role("link", name="Sign in again").click()
    page.get_by_label("Username").fill("alice")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    assert station.wait().assignment == first
    page.wait_for_timeout(750)
    assert station.submit()["answers"] == MODERATE


def test_a_conflict_is_explained_and_grading_goes_on(room):
    station, other_tab = room.open("conflict").wait(), room.open("conflict").wait()
    other_tab.submit("1", "Space")
    assert station.submit("Space")["answers"] == MILD
    expect(station.page.get_by_role("alert")).to_contain_text("already graded this photograph")
    assert station.submit("2", "Space")["answers"] == MODERATE
    expect(station.page.get_by_role("alert")).to_have_count(0)


def test_after_a_long_look_the_photograph_ahead_is_confirmed_before_it_is_shown(room):
    station, other_tab = room.open("away").wait(), room.open("away").wait()
    other_tab.submit("Space")
    other_tab.submit("Space")
    station.page.evaluate("() => { const later = Date.now() + 120_000; Date.now = () => later; }")
    station.submit("Space")
    assert station.assignment == other_tab.assignment


def test_a_skip_needs_a_reason_and_stores_no_grade(room):
    station = room.open("skip").wait()
    first = station.assignment
    station.press("s", "Escape", "Space")
    assert station.answers == ALL_NORMAL
    station.press("s", "Enter")
    expect(station.page.get_by_role("dialog")).to_be_visible()
    station.press("2", "Tab")
    station.page.keyboard.type("my 1st patient")
    with station.page.expect_request("**/skip/") as sent:
        station.press("Enter")
    assert sent.value.post_data_json == {"reason": "known", "comment": "my 1st patient"}
    assert station.wait().assignment != first
    assert station.stored == {}


def test_amending_returns_to_the_draft_which_no_held_or_doubled_enter_submits(room):
    station = room.open("amend").wait()
    first, keyboard = station.assignment, station.page.keyboard
    station.submit("Space")
    second = station.assignment
    station.press("2", "Space")
    assert (station.amend_latest().assignment, station.answers) == (first, ALL_NORMAL)
    station.press("1")
    station.page.evaluate(ENTER_AS_SOON_AS_READY)
    keyboard.down("Enter")
    station.wait()
    station.page.wait_for_timeout(750)
    keyboard.down("Enter")
    keyboard.up("Enter")
    assert station.wait().assignment == second
    assert {id: grade["answers"] for id, grade in station.stored.items()} == {first: MILD}
    assert station.submit()["answers"] == MODERATE


def test_an_amendment_outlasts_a_reload_and_says_so_if_it_cannot(room):
    station = room.open("resume").wait()
    first, page = station.assignment, station.page
    station.submit("Space")
    station.amend_latest().press("2")
    page.reload()
    assert station.wait().assignment == first
    assert station.answers == "gradable=yes dr=2 dme=no other=no"
    assert station.submit("3")["answers"] == SEVERE
    page.reload()
    assert station.wait().assignment != first

    station.amend_latest()
    page.route("**/recent/", lambda route: route.fulfill(json=[]))
    page.reload()
    assert station.wait().assignment != first
    expect(page.get_by_role("alert")).to_contain_text("amendment was not stored")


def test_an_empty_queue_says_why_allows_amending_and_looks_again(room):
    station = room.open("last").wait()
    station.submit("Space", then="empty")
    expect(station.page.locator("#reason")).to_contain_text("1 photograph waits for someone else")
    assert station.amend_latest().submit("1", then="empty")["answers"] == MILD

    adjudicator = room.open("last", "carol", "adjudicate/").wait("empty")
    room.open("last", "bob").wait().submit("Space", then="empty")
    assert adjudicator.wait().answers == "gradable=yes dme=no other=no"


def test_the_adjudicator_sees_the_differences_and_must_give_what_is_not_agreed(room):
    station = room.open("dispute", "carol", "adjudicate/").wait()
    page = station.page
    expect(page.locator("#comparison .differs > *")).to_have_text(
        ["Diabetic retinopathy (differs)", "Mild", "Moderate"]
    )
    expect(page.locator("#comparison p")).to_have_text(f"A{MARKUP}")
    expect(page.locator(".mark")).to_have_text("A")
    mark = page.locator(".mark").bounding_box()
    assert (mark["x"] + 14, mark["y"] + 14) == pytest.approx(station.place(0.25, 0.75), abs=1)
    assert "alice" not in page.content()
    station.press("Space", "Enter")
    expect(page.locator("#remark")).to_contain_text("Normal does not settle")
    assert (station.answers, station.stored) == ("gradable=yes dme=no other=no", {})
    grade = station.submit("2", "y")
    assert grade == {"answers": MODERATE | {"dme": "yes"}, "comment": "", "marks": []}

    station.press("y", "Space", "Enter")
    assert station.wait().answers == "gradable=yes"
    assert station.submit("0", "n", "n", then="empty")["answers"] == NORMAL


def test_an_answer_that_an_imported_grade_leaves_out_is_not_prefilled(room):
    station = room.open("imported", "carol", "adjudicate/").wait()
    assert station.answers == "gradable=yes"
    expect(station.page.locator("#comparison .differs")).to_have_count(2)
    assert station.submit("1", "n", "n", then="empty")["answers"] == MILD


def test_the_manual_lists_every_key_and_none_is_an_options(room):
    station = room.open("keys").wait()
    station.press("?")
    keys = set(station.page.locator("#help dd kbd").all_text_contents())
    manual = (ROOT / "docs" / "grading.md").read_text()
    assert {"Space", "Enter", "R"} <= keys
    assert [key for key in keys if f"`{key}`" not in manual] == []
    assert not {key.removeprefix("Shift ").lower() for key in keys} & set(ANSWER_KEYS)


def test_a_button_that_asks_first_acts_only_on_a_yes_and_a_link_can_be_copied(room):
    page = room.open("normal", "root", "people/", permissions=["clipboard-read"]).page
    dave = page.get_by_role("row", name="dave")
    dave.get_by_role("button", name="Password link").click()
    page.get_by_role("button", name="Copy").click()
    page.get_by_role("button", name="Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == page.locator(".secret").inner_text()
    page.get_by_role("link", name="Done").click()

    page.once("dialog", lambda question: question.dismiss())
    dave.get_by_role("button", name="Deactivate").click()
    page.reload()
    expect(dave).not_to_contain_text("Deactivated")
    page.once("dialog", lambda question: question.accept())
    dave.get_by_role("button", name="Deactivate").click()
    expect(dave).to_contain_text("Deactivated")
