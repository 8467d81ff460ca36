"""A real browser."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.site import PASSWORD

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PATIENCE_MS = 60_000
"""A busy machine can take longer over a page than the 5 s that `expect` allows by default."""


@contextmanager
def launch_chromium(path):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


def new_page(browser, site, **options):
    """A page with cookies of its own. Its `errors` collects what scripts and the CSP report."""
    options.setdefault("viewport", {"width": 1366, "height": 768})
    page = browser.new_context(base_url=site.url, **options).new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on(
        "console",
        lambda line: "Content Security Policy" in line.text and page.errors.append(line.text),
    )
    return page


def sign_in(browser, site, name, password=PASSWORD, **options):
    page = new_page(browser, site, **options)
    page.goto("/login/")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()
    return page
