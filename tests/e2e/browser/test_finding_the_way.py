"""The menu, Settings and Help, on a phone."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.site import PASSWORD


def test_a_manager_on_a_phone_changes_settings_and_reads_their_help(browser, site):
    site.python(f"""
        from annotation.accounts.members import add_user
        from django.core.management import call_command
        add_user(actor=None, name="root", password={PASSWORD!r}, admin=True)
        call_command("add_project", "study")
    """)
    page = sign_in(browser, site.serve(), "root", viewport={"width": 390, "height": 844})
    page.goto("/projects/study/")
    settings = page.get_by_label("Project", exact=True).get_by_role("link", name="Settings")
    expect(settings).to_be_hidden()
    page.get_by_role("button", name="Menu").click()
    settings.click()

    page.get_by_label("The project's name").fill("Leeds")
    expect(page.get_by_text("not saved yet")).to_be_visible()
    advanced, epochs = page.locator("#rounds summary"), page.get_by_label("Most epochs")
    advanced.click()
    epochs.fill("0")
    advanced.click()
    page.get_by_role("button", name="Save").click()
    expect(epochs).to_be_focused()
    epochs.fill("5")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved “Name”")).to_be_visible()
    assert Axe().run(page).violations_count == 0

    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Help").click()
    expect(opened.value.get_by_role("heading", name="Settings", exact=True)).to_be_in_viewport()
    assert page.errors == []
