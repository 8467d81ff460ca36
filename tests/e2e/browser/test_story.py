"""The whole loop on real photographs, from an empty folder to a script's download."""

import csv
import io
import re
import shutil
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.support.browser import new_page, sign_in
from tests.support.site import PASSWORD, Api, Site
from tests.support.workstation import Workstation

PATIENCE = {"timeout": 180_000}
SPLITS = ["train", "train", "train", "validation", "test"]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def write_sheet(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def take_sample(source, folder, count):
    """One photograph each of some patients, healthy and referable in turn."""
    with (source / "labels.csv").open() as file:
        by_patient = list({row["patient"]: row for row in csv.DictReader(file)}.values())
    kinds = [[row for row in by_patient if row["dr"] == grade] for grade in "03"]
    rows = [kinds[index % 2][index // 2] | {"split": SPLITS[index % 5]} for index in range(count)]
    for row in rows:
        (folder / row["file"]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / row["file"], folder / row["file"])
    write_sheet(folder / "labels.csv", rows)
    return rows


def query(site, sql, *parameters):
    """What no page tells a grader."""
    with closing(sqlite3.connect(site.home / "retiloop.sqlite3")) as database:
        return [value for (value,) in database.execute(sql, parameters)]


def file_on_screen(site, workstation):
    sql = """SELECT p.name FROM annotation_assignment a
             JOIN annotation_readingrequest r ON r.id = a.request_id
             JOIN annotation_photograph p ON p.id = r.photograph_id WHERE a.id = ?"""
    return query(site, sql, workstation.assignment.replace("-", ""))[0]


def invite(browser, site, admin, name, role):
    follow(admin, "People")
    form = admin.locator("form", has_text="Add somebody")
    form.get_by_label("Username").fill(name)
    form.get_by_label("Grader:").set_checked(role == "Grader")
    form.get_by_label(f"{role}:").check()
    press(admin, "Invite a new person")
    page = new_page(browser, site)
    page.goto(admin.locator(".secret").inner_text())
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same password again").fill(PASSWORD)
    press(page, "Set password and sign in")
    page.get_by_role("link", name="Two cameras").wait_for()
    return page


def run_import(page, button, outcome):
    press(page, "Preview")
    press(page, button)
    expect(page.locator("#summary")).to_contain_text(outcome, **PATIENCE)


def test_from_an_empty_folder_to_downloaded_labels(browser, site, shared_data, tmp_path):
    admin = new_page(browser, site.serve())
    link = site.printed(r"one-time link: (\S+)")
    admin.goto(link)
    admin.get_by_label("Username").fill("admin")
    admin.get_by_label("Password", exact=True).fill(PASSWORD)
    admin.get_by_label("The same password again").fill(PASSWORD)
    press(admin, "Make admin")
    follow(admin, "New project")
    assert admin.request.get(link).status == 404
    admin.get_by_label("Name", exact=True).fill("Two cameras")
    press(admin, "Make project")
    alice, bob = (invite(browser, site, admin, name, "Grader") for name in ("alice", "bob"))
    carol = invite(browser, site, admin, "carol", "Adjudicator")

    truth = {}
    for camera, count in [("idrid", 30), ("deepdrid", 6)]:
        rows = take_sample(shared_data / camera, tmp_path / camera, count)
        truth |= {row["file"]: row for row in rows}
        follow(admin, "Import and export")
        admin.locator("[webkitdirectory]").set_input_files(tmp_path / camera)
        admin.get_by_label("Camera", exact=True).fill(camera)
        run_import(admin, "Import photographs", f"{count} added")
    earlier = [row for row in truth.values() if "dme" in row and row["split"] != "train"]
    earlier += [row for row in truth.values() if row["split"] == "train"][:6]
    follow(admin, "Import grades")
    admin.locator("#sheet").set_input_files(write_sheet(tmp_path / "earlier.csv", earlier))
    run_import(admin, "Import grades", "18 added")

    def grade(workstation, *, slip=False):
        name = file_on_screen(site, workstation)
        workstation.submit("1" if slip else truth[name]["dr"], "Space")
        return name

    graders = [Workstation(page, "two-cameras").wait() for page in (alice, bob)]
    read = [grade(graders[0]) for _ in range(4)]
    assert [grade(graders[1], slip=index == 2) for index in range(4)] == read
    adjudicator = Workstation(carol, "two-cameras", "adjudicate/").wait()
    assert file_on_screen(site, adjudicator) == read[2]
    adjudicator.submit(truth[read[2]]["dr"], then="empty")

    follow(admin, "Overview")
    card = admin.get_by_role("region", name="idrid", exact=True)
    card.get_by_role("button", name="Train a model").click()
    expect(card).to_contain_text("Round 1:")
    expect(card).to_contain_text("drawn at random for training", **PATIENCE)
    expect(card.get_by_role("row", name=re.compile("^Test"))).to_contain_text("n = 6")

    sql = """SELECT p.name FROM learning_pick k JOIN annotation_photograph p
             ON p.id = k.photograph_id WHERE k.purpose = 'batch'"""
    batch = query(site, sql)
    for workstation in graders:
        for _ in range(2):  # What was on screen, and the one ahead.
            grade(workstation)
        assert file_on_screen(site, workstation) in batch

    follow(admin, "admin")
    press(admin, "Make a read-only token")
    script = Api(site.url, admin.locator(".secret").inner_text())
    download = script.get("projects/two-cameras/consensus.csv").text
    labels = {row["file"]: row for row in csv.DictReader(io.StringIO(download))}
    assert len(labels) == 18 + 6
    assert {name: row["dr"] for name, row in labels.items()} == {n: truth[n]["dr"] for n in labels}
    resolutions = [labels[name]["resolution"] for name in [*read, earlier[0]["file"]]]
    assert resolutions == ["agreed", "agreed", "adjudicated", "agreed", "imported"]
    assert [error for page in (admin, alice, bob, carol) for error in page.errors] == []


def test_a_newcomer_grades_adjudicates_and_runs_a_round_in_the_demo(browser, site):
    site.migrated().run("add_project", "real")
    site.serve("demo")
    small = ["--backbone", "resnet18.a1_in1k size=128"]  # The story above has the default one.
    Site(site.home, RETILOOP_DEMO="true").run("set_model", "demo", *small)
    page = sign_in(browser, site, "demo", site.printed(r"with the password (\w+)"))
    banner = page.get_by_text("is synthetic")
    expect(banner).to_be_visible()
    expect(page.locator("main a.card")).to_have_count(1)

    Workstation(page, "demo").wait().submit("Space")
    expect(banner).to_be_visible()
    Workstation(page, "demo", "adjudicate/").wait().submit("2", "Space")
    page.goto("/projects/demo/")
    card = page.get_by_role("region", name="Warm", exact=True)
    card.get_by_role("button", name="Train a model").click()
    expect(card).to_contain_text("Model 1 on patients that it did not learn from", **PATIENCE)
    assert query(site, "SELECT slug FROM annotation_project") == ["real"]
    assert page.errors == []
