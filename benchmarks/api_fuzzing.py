"""Schemathesis on every call of the API, against the demo's study with one of everything in it."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from imaging.render import as_jpeg
from imaging.synthetic import LOOKS, draw_fundus
from tests.support.site import ROOT, Site, wait_for

CAMERA = next(iter(LOOKS))
LATER = [
    r"^DELETE (?!.*/members/)|^POST .*/(protocols|close|reopen|refer|roll-back|deactivate)/$",
    r"^PATCH .*/(plan|settings|accounts)/|^PUT .*/cameras/|^DELETE .*/members/|^POST .*/erasures/$",
]
"""These take away what other calls need, so each has a pass of its own."""
CONFIGURATION = "[phases.coverage]\nunexpected-methods = []\n"
SHEET = b"file,field,dr\nsynthetic-001-left.jpg,macula,2\n"
URGENT = {"gradable": "yes", "dr": "4", "dme": "yes", "other": "no"}


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Others go to Schemathesis.")
    parser.add_argument("--home", type=Path, help="keeps the demo, to save making it again")
    parser.add_argument("--examples", type=int, default=25, help="random cases for each call")
    parser.add_argument("--phases", default="coverage,fuzzing")
    parser.add_argument("--seed", type=int, default=0)
    options, more = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not ((kept := options.home or folder / "kept") / "known.json").exists():
            prepare(kept)
        shutil.copytree(kept, folder / "home")
        # The plan can be given any backbone's name, and no made-up one should be asked for.
        with Site(folder / "home", RETILOOP_DEMO="true", HF_HUB_OFFLINE="1") as site:
            api = site.serve().api("demo")
            known = json.loads((kept / "known.json").read_text()) | short_lived(api)
            schema = api.get("schema/").json()
            (folder / "known.json").write_text(json.dumps(known))
            (folder / "schema.json").write_text(json.dumps(schema))
            (folder / "schemathesis.toml").write_text(CONFIGURATION)
            failed = [fuzz(api, folder, options, [*more, *only]) for only in passes(schema)]
            api.get("projects/demo/settings/").raise_for_status()  # It never locked itself out.
        errors = summarise(folder / "replies.tsv", site.log.read_text())
    sys.exit(any(failed) or errors)


def prepare(home):
    with Site(home, RETILOOP_DEMO="true") as site:
        api = site.serve("demo").api("demo")
        if not api.get("projects/demo/versions/").json():
            site.run("set_model", "demo", "--backbone", "resnet18.a1_in1k size=64")
            site.run("run_round", "demo", "--camera", CAMERA)
        known = furnish(api)
        site.run("add_token", "demo", "--read-only")
        known["key"] = api.get("tokens/").json()["results"][0]["key"]
        wait_for(lambda: not any(jobs(api, each) for each in ("queued", "running")), 900, pause=2)
        known["job_id"] = jobs(api, "done")[0]["id"]
    (home / "known.json").write_text(json.dumps(known))


def picture(seed):
    return as_jpeg(draw_fundus(seed=seed, look=CAMERA, size=400))


def furnish(api):
    """Make one of everything. Returns ids by the names that addresses and bodies give them."""

    def post(path, **request):
        reply = api.post(f"projects/demo/{path}", **request)
        assert reply.ok, f"{path}: {reply.text}"
        return reply.json()

    def first(path):
        reply = api.get(f"projects/demo/{path}").json()
        return (reply["results"] if isinstance(reply, dict) else reply)[0]

    camera, version = {"camera": CAMERA}, first("versions/")["id"]
    for seed, details in enumerate([{"patient": "gone"}, {"cohort": "later"}], 20_000):
        post("photographs/", data=camera | details, files={"file": picture(seed)})
    erasure = post("erasures/", json={"patient": "gone", "confirm": True})
    api.post(f"assignments/{post('queue/next/')['id']}/grade/", json={"answers": URGENT})
    post(f"versions/{version}/promote/", json={"reason": "To have something to screen with."})
    screening = post("screenings/", data=camera, files={"files": picture(30_000)})["id"]
    images = wait_for(lambda: api.get(f"projects/demo/screenings/{screening}/").json()["results"])
    photograph = first(f"consensus/?camera={CAMERA}&split=test")["photograph"]
    heatmap = post(f"versions/{version}/heatmaps/", json={"photograph": photograph})
    study = post("studies/", json={"name": "Study", "readers": ["colleague"], "sample": 3})
    return {
        **{"slug": "demo", "camera": CAMERA, "number": 1, "version": 1, "user_id": 2},
        **{"photograph_id": photograph, "photograph": photograph, "ids": [photograph]},
        **{"version_id": version, "screening_id": screening, "image_id": images[0]["id"]},
        "visit_id": api.get(f"projects/demo/screenings/{screening}/").json()["visits"][0]["id"],
        **{"erasure_id": erasure["id"], "heatmap_id": heatmap["id"], "study_id": study["id"]},
        **{"readers": ["colleague"], "answers": URGENT, "target": "referable"},
        "source": (ROOT / "annotation/protocols/icdr.yaml").read_text() + "# Another version.\n",
        "rounds": first("rounds/")["id"],
        "patient_id": 1,
        "cohort_id": first("cohorts/")["id"],
        "finding_id": first("urgent/")["id"],
        "report_id": post("reports/", json=camera)["id"],
        "snapshot_id": post("snapshots/", json={"name": "Snapshot"})["id"],
    }


def short_lived(api):
    """What would expire in a demo that is kept."""
    sheet, preview = {"sheet": ("a.csv", SHEET)}, {"kind": "details", "dry_run": True}
    held = api.post("projects/demo/queue/next/").json()["id"]
    return {
        "imports": api.post("projects/demo/imports/", data=preview, files=sheet).json()["id"],
        "assignments": held,
        "skip": api.post("projects/demo/queue/next/", json={"after": held}).json()["id"],
    }


def jobs(api, status):
    return api.get("jobs/", params={"status": status}).json()["results"]


def passes(schema):
    """Flags for each. They only exclude, so that a filter on the command line can still narrow."""
    paths = schema["paths"]
    calls = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    later = [{call for call in calls if re.search(pattern, call)} for pattern in LATER]
    for chosen in calls.difference(*later), *later:
        yield [f"--exclude-name={call}" for call in calls - chosen]


def fuzz(api, folder, options, more):
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", "schema.json", f"--url={api.url}"),
        f"--header=Authorization: {api.headers['Authorization']}",
        *("--checks=not_a_server_error", f"--phases={options.phases}", "--warnings=off"),
        *(f"--max-examples={options.examples}", f"--seed={options.seed}", "--max-redirects=0"),
        *("--suppress-health-check=all", "--request-timeout=120", "--no-shrink", *more),
    ]
    hooks = {"SCHEMATHESIS_HOOKS": "benchmarks.api_fuzzing_hooks", "PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=folder, env=os.environ | hooks).returncode


def summarise(replies, log):
    statuses = defaultdict(list)
    for line in replies.read_text().splitlines():
        operation, status = line.split("\t")
        statuses[operation].append(int(status))
    every = [status for each in statuses.values() for status in each]
    errors = sum(status >= 500 for status in every)
    if " ERROR " in log:
        print(log)
    for operation, each in statuses.items():
        if min(each) >= 300:
            print(f"Never accepted: {operation} {sorted(set(each))}")
    accepted = sum(status < 300 for status in every)
    print(f"{len(statuses)} operations, {len(every):,} cases, {accepted:,} accepted.")
    print(f"Server errors: {errors}. Jobs that failed: {len(re.findall(r'#[0-9]+ failed', log))}.")
    return errors


if __name__ == "__main__":
    main()
