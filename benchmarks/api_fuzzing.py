"""Schemathesis on every call of the API, against the demo's study with a trained model."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.site import Site

CONFIGURATION = """
[parameters]
"path.slug" = "demo"
{known}
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, help="keeps the demo, to save drawing it again")
    parser.add_argument("--examples", type=int, default=25, help="for each call, in each pass")
    parser.add_argument("--seed", type=int, default=0)
    options, more = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        with Site(options.home or Path(folder, "home"), RETILOOP_DEMO="true") as site:
            api = prepare(site)
            (camera, *_) = api.get("projects/demo/cameras/").json()["results"]
            assignment = api.post("projects/demo/queue/next/").json()["id"]
            known = {"camera": camera["slug"], "photograph_id": 1, "number": 1, "user_id": 2}
            lines = [f'"path.{name}" = "{value}"' for name, value in known.items()]
            lines += ["[[operations]]", 'include-path-regex = "/assignments/"']
            lines += [f'parameters = {{ "path.id" = "{assignment}", "path.number" = "1" }}']
            # Made-up addresses mostly end at a 404, so a second pass uses ones that exist.
            failed = [
                fuzz(api, folder, CONFIGURATION.format(known="\n".join(each)), options, more)
                for each in ([], lines)
            ]
            log = site.log.read_text()
    print(f"Server errors in the log: {log.count('Internal Server Error')}")
    sys.exit(any(failed))


def prepare(site):
    site.serve("demo")
    api = site.api("demo")
    site.run("set_model", "demo", "--backbone", "resnet18.a1_in1k size=64")
    for camera in api.get("projects/demo/cameras/").json()["results"]:
        site.run("run_round", "demo", "--camera", camera["slug"])
    site.stop()
    # The plan can be given any backbone's name, and no made-up one should be asked for.
    site.environment["HF_HUB_OFFLINE"] = "1"
    return site.serve("demo").api("demo")


def fuzz(api, folder, configuration, options, more):
    Path(folder, "schemathesis.toml").write_text(configuration)
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{api.url}/api/v1/schema/"),
        f"--header=Authorization: {api.headers['Authorization']}",
        *("--checks=not_a_server_error", "--phases=coverage,fuzzing", "--warnings=off"),
        *(f"--max-examples={options.examples}", f"--seed={options.seed}", "--max-redirects=0"),
        *("--suppress-health-check=all", "--request-timeout=120", "--no-shrink", *more),
    ]
    return subprocess.run(command, cwd=folder).returncode


if __name__ == "__main__":
    main()
