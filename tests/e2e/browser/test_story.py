"""What the tutorial does not show: real photographs, a script's download, and the demo."""

import csv
import io
import shutil
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.site import DATABASE, PASSWORD, Api, Site


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def take_sample(source, folder):
    """A healthy photograph and a referable one, with their rows of the data set's sheet."""
    with (source / "labels.csv").open() as file:
        sheet = list(csv.DictReader(file))
    rows = [next(row for row in sheet if row["dr"] == grade) for grade in "03"]
    for row in rows:
        (folder / row["file"]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / row["file"], folder / row["file"])
    with (folder / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return rows


def run_import(page, button):
    press(page, "Preview")
    press(page, button)
    expect(page.locator("#summary")).to_contain_text("2 added")


def test_real_photographs_of_two_cameras_go_from_the_import_page_to_a_script(
    browser, site, shared_data, tmp_path
):
    site.python(f"""
        from annotation.accounts.members import add_user
        from django.core.management import call_command
        add_user(actor=None, name="root", password={PASSWORD!r}, admin=True)
        call_command("add_project", "study")
    """)
    page = sign_in(browser, site.serve(), "root")
    expected = []
    for camera in ("idrid", "deepdrid"):
        rows = take_sample(shared_data / camera, tmp_path / camera)
        expected += [(camera, row["file"], row["dr"]) for row in rows]
        page.goto("/projects/study/import/")
        page.get_by_label("Choose a folder").set_input_files(tmp_path / camera)
        page.get_by_label("Camera", exact=True).fill(camera)
        run_import(page, "Import photographs")
        follow(page, "Import grades")
        page.wait_for_url("**/?kind=grades")
        page.locator("#sheet").set_input_files(tmp_path / camera / "labels.csv")
        run_import(page, "Import grades")

    follow(page, "root")
    press(page, "Make a read-only token")
    script = Api(site.url, page.locator(".secret").inner_text())
    labels = csv.DictReader(io.StringIO(script.get("projects/study/consensus.csv").text))
    assert sorted((row["camera"], row["file"], row["dr"]) for row in labels) == sorted(expected)
    assert page.errors == []


def test_the_demo_says_that_it_is_synthetic_and_leaves_real_data_alone(browser, site):
    site.migrated()
    Site(site.home / "demo").migrated()
    Site(site.home, RETILOOP_DEMO="true").python("""
        from retiloop import demo_study
        from retiloop.management.commands import demo
        demo_study.WIDTH = 128  # Pictures of full size take half a minute.
        demo.Command().prepare()
    """)
    page = sign_in(browser, site.serve("demo"), "demo", site.printed(r"with the password (\w+)"))
    banner = page.get_by_text("is synthetic")
    expect(banner).to_be_visible()
    for work in ("grade", "adjudicate"):
        page.goto(f"/projects/demo/{work}/")
        expect(page.locator("#workstation")).to_have_attribute("data-state", "ready")
        expect(banner).to_be_visible()
    assert page.errors == []
    with closing(sqlite3.connect(site.home / DATABASE)) as real:
        for table in ("annotation_project", "annotation_user"):
            assert real.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)
