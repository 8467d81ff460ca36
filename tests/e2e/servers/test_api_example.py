"""The manual's example, and the browsable docs, against a real server."""

import re
import subprocess
import sys

import pytest

from tests.support.browser import sign_in
from tests.support.cast import NORMAL, speckles
from tests.support.site import PASSWORD, ROOT, Site


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("example") / "home") as site:
        site.migrated().run("add_user", "maria", "--admin", "--password-stdin", input=PASSWORD)
        maria = site.serve().api("maria")
        maria.post("projects/", json={"slug": "study", "policy": "single"}).raise_for_status()
        maria.put("projects/study/members/1/", json={"roles": ["manager", "grader"]})
        yield site, maria


def test_the_manuals_example_uploads_queues_and_reads_back_a_label(server, tmp_path):
    site, maria = server
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text(), re.S)
    speckles(1).save(tmp_path / "left.jpg")
    known = {"SERVER": site.url, "TOKEN": maria.headers["Authorization"].split()[1]}

    def run():
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=known)

    assert run() == b""
    assignment = maria.post("projects/study/queue/next/").json()
    maria.post(f"assignments/{assignment['id']}/grade/", json={"answers": NORMAL})
    assert run() == b"0042 left no\n"


def test_the_browsable_docs_can_make_a_call_and_load_nothing_from_outside(server, browser):
    site, _ = server
    page = sign_in(browser, site, "maria")
    asked, complaints = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda said: said.type == "error" and complaints.append(said.text))
    page.goto(f"{site.url}/api/v1/docs/")
    page.get_by_text("Make a token", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/api/v1/tokens/") as reply:
        page.get_by_role("button", name="Execute").click()
    assert reply.value.status == 201
    assert [url for url in asked if not url.startswith((site.url, "data:"))] == []
    assert complaints == []
