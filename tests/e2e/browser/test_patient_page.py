"""A manager sorts and filters the gallery in a real browser, and follows one patient."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import sign_in


def test_a_manager_finds_a_patient_in_the_gallery_and_sees_their_eye_worsen(browser, site):
    site.python("""
        from tests.support.cast import MILD, NORMAL, SEVERE, Study
        study = Study(roles={"maria": ["manager"]})
        for name, patient, visit, age, answers in [
            ("other.jpg", "12", "2023-02-01", "35", NORMAL),
            ("later.jpg", "007", "2024-06-30", "62", SEVERE),
            ("first.jpg", "7", "2022-05-14", "60", MILD),
        ]:
            details = {"patient": patient, "visit": visit, "attributes": {"age": age}}
            study.import_grades(study.add(name=name, eye="left", **details).pk, answers)
    """)
    page = sign_in(browser, site.serve(), "maria")
    page.goto("/projects/study/photographs/")
    names = page.locator(".tiles b")
    expect(page.get_by_label("Visit on or after")).to_be_hidden()
    page.get_by_label("Sort by").select_option("Worst grade")
    page.get_by_role("button", name="Apply", exact=True).click()
    expect(names).to_have_text(["later.jpg", "first.jpg", "other.jpg"])

    page.get_by_text("More filters").click()
    page.get_by_label("Visit on or after").fill("2023-01-01")
    page.get_by_label("Attribute", exact=True).fill("age")
    page.get_by_label("Attribute's value").fill(">50")
    page.get_by_role("button", name="Apply filters").click()
    expect(names).to_have_text(["later.jpg"])
    expect(page.get_by_text("3 in use")).to_be_visible()
    assert Axe().run(page).violations_count == 0

    page.get_by_role("link", name="007", exact=True).click()
    expect(page.locator("[id^=visit-] h2")).to_have_text(["14 May 2022", "30 Jun 2024"])
    expect(page.get_by_role("row", name="30 Jun 2024")).to_contain_text("Mild → Severe")
    assert Axe().run(page).violations_count == 0

    page.get_by_label("Find a patient by id").fill("0012")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Patient 12")).to_be_visible()
    assert "patient=" not in page.url
    assert page.errors == []
