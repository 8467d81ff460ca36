"""docs/tutorial.md, step by step.

`python -m tests.e2e.browser.test_tutorial` takes the same steps, with pictures and a network of
full size, and retakes the screenshots of the tutorial and the README.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import launch_chromium, new_page
from tests.support.site import DATABASE, PASSWORD, Site
from tests.support.tutorial import Reader

SEED = 3
"""The order of the queue. With this one, the first patient has lesions to show."""


def start_the_server(reader, browser, site, draw_options):
    site.run(*reader.command("./run draw_pictures ~/drawn"), *draw_options)
    site.serve(*reader.command("./run serve"))
    link = site.printed(r"one-time link: (\S+)")
    reader.page = new_page(browser, site, permissions=["clipboard-read", "clipboard-write"])
    reader.page.goto(link)
    reader.field("Username").fill(reader.given("lead"))
    reader.field("Password").fill(PASSWORD)
    reader.field("The same password again").fill(PASSWORD)
    reader.press("Make admin")
    tutorial = reader.page.get_by_role("link", name="tutorial")
    expect(tutorial).to_have_attribute("href", "/manual/tutorial.md")
    assert reader.page.request.get(link, max_retries=1).status == 404


def make_a_project(reader, site):
    reader.press("New project")
    reader.field("Name").fill(reader.given("Tutorial"))
    reader.press("Make project")
    reader.see("Import photographs", reader.page.get_by_label("Next step"))
    with closing(sqlite3.connect(site.home / DATABASE)) as database, database:
        database.execute("UPDATE annotation_project SET seed = ?", [SEED])


def sidebar(reader):
    return reader.page.get_by_role("navigation", name="Project", exact=True)


def add_the_people(reader):
    """Return each grader's link."""
    reader.press("People", sidebar(reader))
    own_row = reader.page.get_by_label("Roles of lead")
    reader.field("Adjudicator", own_row).check()
    reader.press("Save", own_row)
    expect(reader.page.get_by_role("status")).to_be_visible()
    links = {"grader-a": invite(reader, "grader-a")}
    with reader.again():
        links["grader-b"] = invite(reader, "grader-b")
    reader.page.get_by_label("Roles of grader-b").wait_for()
    reader.screenshot("tutorial/people.webp")
    return links


def invite(reader, name):
    reader.see("Add somebody")
    reader.field("Username").fill(reader.given(name))
    reader.press("Invite a new person")
    reader.page.wait_for_load_state()
    reader.press("Copy")
    reader.page.get_by_role("button", name="Copied").wait_for()
    link = reader.page.evaluate("navigator.clipboard.readText()")
    reader.press("Done")
    return link


def import_photographs_and_grades(reader):
    page = reader.page
    reader.press("Import and export", sidebar(reader))
    page.wait_for_load_state()
    reader.field("Choose a folder").set_input_files(reader.given("~/drawn/photographs"))
    reader.field("Camera").fill(reader.given("Drawn"))
    reader.press("Preview")
    reader.see("100 ready to import")
    reader.screenshot("tutorial/import.webp", top=page.locator("#columns"))
    reader.press("Import photographs")
    reader.see("100 added")
    reader.press("Import grades")
    page.wait_for_url("**/?kind=grades")
    reader.field("Sheet").set_input_files(reader.given("~/drawn/grades.csv"))
    reader.press("Preview")
    reader.press("Import grades")
    reader.see("88 added")
    reader.press("Photographs", sidebar(reader))
    page.wait_for_url(lambda address: "import" not in address)
    reader.screenshot("gallery.jpg")


def wait_for_a_photograph(reader):
    workstation = reader.page.locator("#workstation")
    expect(workstation).to_have_attribute("data-state", "ready")


def grade(reader, link, grades):
    reader.page.goto(link)
    reader.field("New password").fill(PASSWORD)
    reader.field("The same password again").fill(PASSWORD)
    reader.press("Set password and sign in")
    reader.control("Tutorial").click()
    reader.press("Start grading")
    for number, keys in enumerate(grades):
        wait_for_a_photograph(reader)
        reader.keys(*keys, "Space")
        if number == 0:
            reader.screenshot("grading.jpg")
        reader.keys("Enter")
    wait_for_a_photograph(reader)
    reader.press("Tutorial")
    reader.press("Sign out")
    reader.page.get_by_role("button", name="Sign in").wait_for()


def grade_twice(reader, private_window, links):
    own_window, reader.page = reader.page, private_window
    grade(reader, links["grader-a"], ["3Y", "2"])
    with reader.again():
        grade(reader, links["grader-b"], ["2Y", "2"])
    reader.page = own_window
    assert private_window.errors == []


def adjudicate(reader):
    reader.press("Adjudicate", sidebar(reader))
    wait_for_a_photograph(reader)
    reader.screenshot("tutorial/adjudicating.webp")
    reader.keys("3", "Enter")
    reader.see("Nothing to read")
    reader.press("Back to the project")
    reader.see("Train the first model")
    reader.screenshot("tutorial/overview.webp")


def choose_the_kind_of_model(reader):
    reader.press("Settings", sidebar(reader))
    rounds = reader.page.get_by_role("region", name="Rounds", exact=True)
    reader.see("Rounds", rounds)
    reader.control("Advanced", rounds).click()
    reader.field("Quick", rounds).check()
    reader.screenshot("tutorial/settings.webp", top=rounds)
    reader.press("Save")
    reader.page.get_by_text("Saved “Rounds”").wait_for()


def train_a_model(reader):
    reader.press("Overview", sidebar(reader))
    reader.press("Train now")
    reader.see("Test model 1", reader.page.get_by_label("Next step"), minutes=15)
    card = reader.page.get_by_role("region", name="Drawn", exact=True)
    expect(card).to_contain_text("10 in the queue · 0 not queued")
    reader.screenshot("tutorial/model.webp", top=card)


def read_the_report(reader):
    """Return the printable file's text."""
    page = reader.page
    reader.press("Models", sidebar(reader))
    reader.press("Reports", page.get_by_label("Related pages"))
    reader.press("Make a report")
    reader.see("Is it good enough?")
    reader.see("We cannot tell yet")
    reader.screenshot("tutorial/report.webp")
    reader.screenshot("tutorial/curves.webp", top=page.get_by_role("row", name="NPV").first)
    with page.expect_download() as download:
        reader.press("Printable file")
    return download.value.path().read_text(encoding="utf-8")


def use_a_small_network(page):
    """The test's one step that the tutorial lacks. The ResNet-50 would take a minute."""
    page.get_by_text("Advanced: what models are built on").click()
    page.get_by_label("Networks, one on each line").fill("resnet18.a1_in1k size=160")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Saved “Backbones”").wait_for()


def follow_the_tutorial(reader, browser, site, *, small):
    start_the_server(reader, browser, site, ["--width", "256"] if small else [])
    make_a_project(reader, site)
    links = add_the_people(reader)
    import_photographs_and_grades(reader)
    grade_twice(reader, new_page(browser, site), links)
    adjudicate(reader)
    choose_the_kind_of_model(reader)
    if small:
        use_a_small_network(reader.page)
    train_a_model(reader)
    printable = read_the_report(reader)
    assert list(reader.ahead) == []
    assert reader.page.errors == []
    return printable


def new_site(folder):
    """With the preset that users get, which other tests' sites replace."""
    site = Site(folder / "home")
    del site.environment["RETILOOP_PRESET"]
    return site


def test_the_tutorial_leads_from_an_empty_server_to_a_report(browser, tmp_path):
    reader = Reader(tmp_path)
    with new_site(tmp_path).migrated() as site:
        printable = follow_the_tutorial(reader, browser, site, small=True)
        address = "/api/v1/projects/tutorial/consensus/?page_size=100"
        labels = reader.page.request.get(address, max_retries=1).json()["results"]
    assert "We cannot tell yet" in printable
    assert len(labels) == 88 + 2
    read_here = [
        (row["resolution"], row["dr"]) for row in labels if row["resolution"] != "imported"
    ]
    assert sorted(read_here) == [("adjudicated", "3"), ("agreed", "2")]


def retake_screenshots():
    with (
        tempfile.TemporaryDirectory() as folder,
        new_site(Path(folder)) as site,
        launch_chromium(shutil.which("chromium")) as browser,
    ):
        reader = Reader(Path(folder), retakes_screenshots=True)
        follow_the_tutorial(reader, browser, site, small=False)


if __name__ == "__main__":
    retake_screenshots()
