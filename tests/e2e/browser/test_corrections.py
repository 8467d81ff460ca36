"""A manager puts a wrong import right in a real browser, and then ends the project."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.cast import speckles
from tests.support.site import PASSWORD


@pytest.fixture
def page(browser, site):
    site.python(f"""
        from annotation.accounts.members import add_user
        from django.core.management import call_command
        add_user(actor=None, name="root", password={PASSWORD!r}, admin=True)
        call_command("add_project", "study")
    """)
    page = sign_in(browser, site.serve(), "root")
    yield page
    assert page.errors == []


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).click()


def test_a_wrong_import_is_undone_and_the_project_archived_and_deleted(page, tmp_path):
    files = [tmp_path / f"{seed}.jpg" for seed in range(3)]
    for seed, file in enumerate(files):
        speckles(seed).save(file)
    page.goto("/projects/study/import/")
    page.locator("#drop input[multiple]:not([webkitdirectory])").set_input_files(files)
    page.locator("[name=camera]").fill("eidn")
    press(page, "Preview", "Import photographs")
    expect(page.get_by_text("Import finished")).to_be_visible()

    page.get_by_role("link", name="Photographs", exact=True).first.click()
    page.get_by_label("Tick 0.jpg").check()
    press(page, "Remove…")
    assert Axe().run(page).violations_count == 0
    press(page, "Remove 1 photograph")
    expect(page.get_by_role("heading", name="2 photographs")).to_be_visible()

    page.get_by_role("link", name="Import and export").click()
    page.get_by_role("link", name="Earlier imports").click()
    press(page, "Undo import 1")
    expect(page.get_by_text("It removes the 2 photographs that it added.")).to_be_visible()
    press(page, "Undo import 1")
    expect(page.get_by_text("Undone", exact=True)).to_be_visible()

    page.get_by_role("link", name="Settings").click()
    press(page, "Archive the project…", "Archive study")
    expect(page.get_by_text("and is read-only")).to_be_visible()
    press(page, "Delete the project…")
    page.get_by_label("Type study").fill("study")
    press(page, "Delete study")
    expect(page.get_by_text("There are no projects yet")).to_be_visible()
