"""Screening in a browser, through a real `serve`."""

import base64

from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.cast import PROLIFERATIVE, as_file
from tests.support.processes import libraries, linux, running
from tests.support.screening import retina
from tests.support.site import wait_for

STUDY = """
    from tests.support.cast import Study
    from tests.support.screening import train_and_promote

    train_and_promote(Study())
"""
DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt())], name));
    document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


@linux
def test_a_visit_is_dropped_screened_by_a_warm_worker_and_sent_to_graders(browser, site):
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
    expect(page.get_by_role("alert")).to_contain_text("spoilt by a spreadsheet", timeout=30_000)
    page.get_by_label("Patient", exact=True).fill("0412")
    page.get_by_role("button", name="Screen 2 photographs").click()

    expect(page.locator(".recommendation")).to_have_text("Refer", timeout=120_000)
    expect(page.get_by_role("alert")).to_contain_text("Urgent")
    expect(page.locator(".eyes .row")).to_contain_text(["Routine follow-up", "Refer"])
    expect(page.get_by_alt_text("left.jpg")).not_to_have_js_property(
        "naturalWidth", 0, timeout=30_000
    )
    page.get_by_label("For graders").last.check()
    page.get_by_role("button", name="Send the ticked ones").click()
    page.get_by_text("Queued 1 photograph for graders").wait_for()

    assert page.errors == []
    assert libraries(worker) == {"torch"}
    assert [libraries(pid) for pid in running(site, "gunicorn")] == [set()] * 3
