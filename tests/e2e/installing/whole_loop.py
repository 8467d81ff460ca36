"""The demo's whole loop from a wheel, and from git: `python -m tests.e2e.installing.whole_loop`.

It takes minutes, so it is not in the suite. It embeds with a small network.
pip takes the last commit, and the wheel the files.
"""

import csv
import re
import sys
import tempfile
import time
from pathlib import Path

import requests

from tests.e2e.installing.installed import Installed, build_wheel
from tests.support.site import ROOT, wait_for

ANSWERS = {"gradable": "yes", "dr": "2", "dme": "no", "other": "no"}


def open_pages(site):
    """Sign in as the demo says, and fetch its pages with every script and style sheet."""
    browser = requests.Session()
    browser.get(f"{site.url}/login/")
    form = {"username": "demo", "password": site.printed(r"password (\w+)\n")}
    browser.post(f"{site.url}/login/", form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
    for page in ("/projects/demo/", "/projects/demo/grade/", "/api/v1/docs/", "/manual/api.md"):
        reply = browser.get(site.url + page, allow_redirects=False)
        assert reply.status_code == 200, page
        for asset in re.findall(r'"(/static/[^"]+)"', reply.text):
            browser.get(site.url + asset).raise_for_status()


def read_all(api, stage):
    count = 0
    while (
        count < 3
        and (given := api.post("projects/demo/queue/next/", json={"stage": stage}).json())["id"]
    ):
        assert api.get(given["picture"]).headers["Content-Type"] == "image/jpeg"
        api.post(f"assignments/{given['id']}/grade/", json={"answers": ANSWERS}).raise_for_status()
        count += 1
    assert count, given


def run_round(api, camera):
    started = api.post("projects/demo/rounds/", json={"camera": camera}).json()

    def ended():
        time.sleep(2)
        reply = api.get(f"projects/demo/rounds/{started['id']}/").json()
        return reply["status"] not in ("queued", "running") and reply

    round = wait_for(ended, 1800, "the round")
    assert round["status"] == "done" and round["version"], round  # noqa: PT018


def whole_loop(site):
    site.environment["RETILOOP_DEMO"] = "true"
    site.python("""
        from learning.rounds.plan import choose_plan
        from retiloop.demo_study import build_demo
        choose_plan(actor=None, project=build_demo(), backbones=["resnet18.a1_in1k size=128"])
    """)
    site.serve("demo")
    open_pages(site)
    api = site.api("demo")

    def labels():
        return list(csv.DictReader(api.get("projects/demo/consensus.csv").text.splitlines()))

    before = labels()
    read_all(api, "grading")
    read_all(api, "adjudication")
    assert len(labels()) > len(before)
    camera = before[0]["camera"]
    run_round(api, camera)
    read_all(api, "grading")
    site.run("export_model", "demo", "--camera", camera, "model.safetensors")
    picture = next(site.home.glob("demo/files/originals/**/*.jpg"))
    [row] = csv.DictReader(site.run("screen", "model.safetensors", picture).stdout.splitlines())
    assert 0 <= float(row["referable_probability"]) <= 1
    site.run("backup", "backup.tar")
    site.run("verify")
    assert "Traceback" not in site.log.read_text(), site.log.read_text()


if __name__ == "__main__":
    for way in sys.argv[1:] or ["wheel", "git"]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            requirement = build_wheel(folder) if way == "wheel" else f"git+{ROOT.as_uri()}"
            with Installed(folder, requirement) as site:
                whole_loop(site)
            print(f"Installed from {way}, the demo ran its whole loop.", flush=True)
