"""Screening in a browser, through a real `serve`."""

import base64
import io

from playwright.sync_api import expect
from pypdf import PdfReader

from tests.support.browser import sign_in
from tests.support.cast import PROLIFERATIVE, as_file
from tests.support.processes import libraries, linux, running
from tests.support.screening import retina
from tests.support.site import wait_for

CLINICIAN = "W" * 150
STUDY = f"""
    from tests.support.cast import Study
    from tests.support.screening import train_and_promote

    study = Study()
    train_and_promote(study)
    study.join("otto", "operator"), study.join("{CLINICIAN}", "clinician")
"""
DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt())], name));
    document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


@linux
def test_visits_are_screened_by_a_warm_worker_sent_to_graders_signed_and_printed(browser, site):
    site.python(STUDY)
    page = sign_in(browser, site.serve(), "maria")
    [worker] = wait_for(lambda: running(site, "worker screening"), what="the worker")
    wait_for(lambda: "torch" in libraries(worker), what="warming, before any request")

    page.goto("/projects/study/screenings/")
    expect(page.get_by_text("Promoted by override")).to_be_visible()
    for eye, picture in {"right": retina(seed=1001), "left": retina(PROLIFERATIVE, 1003)}.items():
        page.evaluate(DROP, [f"{eye}.jpg", base64.b64encode(as_file(picture).read()).decode()])
        page.get_by_label(f"Eye of {eye}.jpg").select_option(eye)
    page.evaluate(DROP, ["again.jpg", base64.b64encode(as_file(picture).read()).decode()])
    expect(page.get_by_role("alert")).to_contain_text("it is the same picture as left.jpg")
    expect(page.locator("#doubts")).to_contain_text("There is no patient id")
    page.get_by_label("Patient", exact=True).fill("000000")
    expect(page.locator("#doubts")).to_contain_text("“000000” is a placeholder")
    page.get_by_label("Patient", exact=True).fill("1E+5")
    expect(page.locator("#doubts")).to_be_hidden()
    page.get_by_role("button", name="Screen 2 photographs").click()
    expect(page.get_by_role("alert")).to_contain_text("spoilt by a spreadsheet")
    page.get_by_label("Patient", exact=True).fill("0412")
    page.get_by_role("button", name="Screen 2 photographs").click()

    expect(page.locator(".recommendation")).to_have_text("Refer", timeout=120_000)
    expect(page.get_by_role("alert")).to_contain_text("Urgent")
    expect(page.locator(".eyes .row")).to_contain_text(["Routine follow-up", "Refer"])
    expect(page.get_by_alt_text("left.jpg")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_label("For graders").last.check()
    page.get_by_role("button", name="Send the ticked ones").click()
    page.get_by_text("Queued 1 photograph for graders").wait_for()

    assert page.errors == []
    sign_and_print_a_crowded_visit(browser, site)
    assert libraries(worker) == {"torch"}
    assert [libraries(pid) for pid in running(site, "gunicorn")] == [set()] * 3


def sign_and_print_a_crowded_visit(browser, site):
    """The longest id, name and reason, and more pictures than the page shows."""
    patient, reason = "W" * 100, ("Widespread MACULAR oedema. " * 19)[:495] + " END."
    operator = sign_in(browser, site, "otto")
    expect(operator.get_by_role("heading", level=1)).to_have_text("Screening")
    operator.get_by_label("Patient", exact=True).fill(patient)
    for number, eye in enumerate(["right"] * 7 + ["left"] * 2 + [""]):
        content = base64.b64encode(as_file(retina(seed=2000 + number)).read()).decode()
        operator.evaluate(DROP, [f"{number}.jpg", content])
        operator.get_by_label(f"Eye of {number}.jpg").select_option(eye)
        operator.get_by_label(f"Field of {number}.jpg").fill("W" * 49 + str(number))
    operator.get_by_role("button", name="Screen 10 photographs").click()
    operator.get_by_role("link", name="Result to print").click(timeout=120_000)
    expect(operator.get_by_text("no clinician has checked it")).to_be_visible()

    page = sign_in(browser, site, CLINICIAN)
    expect(page.locator("tbody th")).to_have_text(["0412", patient])
    page.get_by_role("link", name=patient, exact=True).click()
    page.get_by_role("radio", name="Refer").check()
    page.get_by_label("Urgent").check()
    page.get_by_role("button", name="Sign off").click()
    expect(page.get_by_role("alert")).to_contain_text("give a reason")
    page.get_by_label("Reason or comment").fill(reason)
    page.get_by_role("button", name="Sign off").click()
    page.get_by_text("Your sign-off is recorded").wait_for()
    page.wait_for_load_state()

    for paper in ("A4", "Letter"):
        [sheet] = PdfReader(io.BytesIO(page.pdf(format=paper))).pages
        text = "".join(sheet.extract_text().split())
        for words in (patient, CLINICIAN, reason, "1 more", "not an approved medical device"):
            assert "".join(words.split()) in text
        assert len(sheet.images) == 9
    page.emulate_media(media="print")
    assert all(image.bounding_box()["height"] > 50 for image in page.locator(".sheet img").all())
    assert operator.errors == page.errors == []
