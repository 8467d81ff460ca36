"""From no project to a graded measurement, with a protocol that was built in the form."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.cast import speckles
from tests.support.site import PASSWORD
from tests.support.workstation import Workstation


@pytest.fixture
def page(browser, site):
    site.python(f"""
        from annotation.accounts.members import add_user
        from django.core.management import call_command
        add_user(actor=None, name="root", password={PASSWORD!r}, admin=True)
        call_command("add_project", "nhs", protocol="nhs")
    """)
    page = sign_in(browser, site.serve(), "root")
    yield page
    assert page.errors == []


def build_glaucoma_study(page):
    page.goto("/new-project/")
    page.get_by_label("Name", exact=True).fill("Discs")
    page.get_by_label("Protocol").select_option("own")
    page.get_by_label("Only me").check()
    page.get_by_role("button", name="Make project").click()

    question, target = page.locator("#at-questions-1"), page.locator("#at-targets-0")
    question.get_by_label("Wording").fill("CDR")
    question.get_by_label("Answered with").select_option("number")
    expect(page.locator("#fault")).to_contain_text("Question 2, lowest")
    for label, text in ("Lowest", "0"), ("Highest", "1"), ("Graders agree within", "0,1"):
        question.get_by_label(label).fill(text)
    target.get_by_label("Name").fill("Glaucoma")
    target.get_by_label("Limit of CDR").first.fill("0,7")
    expect(page.locator("#fault")).to_be_hidden()

    panel = page.frame_locator("iframe")
    panel.get_by_role("button", name="Y Gradable").click()
    page.keyboard.type("0,75")
    expect(panel.locator("#progress")).to_have_text("Present: Glaucoma")
    assert Axe().run(page, options={"iframes": False}).violations_count == 0
    page.get_by_role("button", name="Make project").click()
    page.wait_for_url("**/projects/discs/")


def import_by_class(page, folder):
    for seed, name in enumerate(["0,8/7_OD.jpg", "0,3/7_S.jpg", "unknown/8_OI.jpg"]):
        (folder / name).parent.mkdir(parents=True)
        speckles(seed).save(folder / name)
    page.goto("/projects/discs/import/")
    page.get_by_label("Choose a folder").set_input_files(folder)
    page.get_by_label("Camera", exact=True).fill("Eidon")
    page.get_by_label("File-name pattern").fill("{cdr}/{patient}_{eye}")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#results")).to_contain_text("the eye “S” is left in Latin")
    page.get_by_label("S under {eye}").select_option("left")
    expect(page.locator("#summary")).to_have_text("3 ready to import.")
    page.get_by_role("button", name="Import photographs").click()
    expect(page.locator("#summary")).to_have_text("3 added.")


def test_a_study_of_glaucoma_is_built_imported_and_graded(page, tmp_path):
    build_glaucoma_study(page)
    import_by_class(page, tmp_path / "discs")

    workstation = Workstation(page, "discs").wait()
    workstation.press("Space", "7", "Enter")
    expect(page.get_by_text("Type a number from 0 to 1.")).to_be_visible()
    assert workstation.submit(*"0,45", then="empty")["answers"] == {"gradable": "yes", "cdr": 0.45}
    rows = page.request.get("/api/v1/projects/discs/consensus/", max_retries=1).json()["results"]
    assert sorted((row["cdr"], row["glaucoma"], row["eye"]) for row in rows) == [
        (0.3, "no", "left"),
        (0.45, "no", "left"),
        (0.8, "yes", "right"),
    ]

    # The form keeps all that it has no control for, such as aliases and the rules for screening.
    page.goto("/projects/nhs/protocol/edit/")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Nothing has changed since version 1.")).to_be_visible()
