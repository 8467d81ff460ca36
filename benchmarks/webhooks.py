"""Webhooks under `serve`: a receiver that is down for a minute, and a large import of labels."""

import argparse
import shutil
import statistics
import tempfile
import time
from datetime import datetime
from pathlib import Path

from tests.support.receiver import Receiver
from tests.support.site import Site, wait_for

NORMAL = {"gradable": "yes", "dr": "0", "dme": "no", "other": "no"}
PROLIFERATIVE = NORMAL | {"dr": "4"}
EVENTS = ["consensus.reached", "grading.urgent"]
STUDY = """
    from tests.support.cast import Study
    from tests.support.graded import add_pool
    add_pool(Study(policy="single", held_out_policy="single").project, {})
"""


class Listener(Receiver):
    """It checks each signature, and notes how long after its cause each event came."""

    def __init__(self, **options):
        super().__init__(self.note, **options)
        self.delays = {}

    def note(self, request):
        payload = request.verified(self.secret)
        caused_at = datetime.fromisoformat(payload["timestamp"]).timestamp()
        self.delays.setdefault(request.headers["webhook-id"], time.time() - caused_at)
        if payload["type"] == "grading.urgent":
            self.urgent_delay = time.time() - caused_at
        return 204


def grade(api, answers):
    assignment = api.post("projects/study/queue/next/").json()["id"]
    api.post(f"assignments/{assignment}/grade/", json={"answers": answers}).raise_for_status()


def outage(folder, seconds):
    with Site(folder / "outage") as site, Listener() as sound, Listener(down=True) as down:
        site.python(STUDY.format(seconds))
        root, alice = map(site.serve().api, ["root", "alice"])
        for each in down, sound:
            added = root.post("webhooks/", json={"url": each.url, "events": EVENTS})
            each.secret = added.json()["secret"]
        began, caused = time.monotonic(), 0
        for second in range(seconds):
            urgent = second % 10 == 0
            grade(alice, PROLIFERATIVE if urgent else NORMAL)
            caused += 1 + urgent
            time.sleep(max(0, began + second + 1 - time.monotonic()))
        down.come_up()
        back = time.monotonic()
        wait_for(lambda: len(down.delays) == len(sound.delays) == caused)
        print(
            f"Down for {back - began:.0f} s: {len(down.delays)} of {caused} events came, in "
            f"{len(down.received)} requests, within {time.monotonic() - back:.0f} s of its return."
        )
        median, longest = statistics.median(sound.delays.values()), max(sound.delays.values())
        print(f"The other receiver waited {median:.2f} s in the median, {longest:.2f} s at most.")


def store_labels(count, url=""):
    """Runs inside the site. Prints the processor time, and any webhook's secret."""
    from annotation.chunks import in_chunks
    from annotation.grading.imported import ImportedLabel, record_all_labels
    from annotation.importing.grades import CHUNK
    from annotation.models import Project
    from annotation.webhooks.managing import add_webhook

    secret = add_webhook(actor=None, url=url, events=EVENTS).secret if url else ""
    project, label = Project.objects.get(), [ImportedLabel(NORMAL, list(NORMAL))]
    ids = list(project.photographs.order_by("pk").values_list("pk", flat=True)[:count])
    began = time.process_time()
    for chunk in in_chunks(ids, CHUNK):
        record_all_labels(project, dict.fromkeys(chunk, label))
    print(time.process_time() - began, secret)


def large_import(folder, count):
    with Site(folder / "with") as site, Listener() as listener:
        site.python(STUDY.format(count + 1))
        plain = Site(shutil.copytree(site.home, folder / "without"))
        storing = "from benchmarks.webhooks import store_labels; store_labels({}, {!r})"
        without = float(plain.python(storing.format(count, "")))
        seconds, listener.secret = site.python(storing.format(count, listener.url)).split()
        print(
            f"Storing {count:,} labels takes {without:.1f} s of processor time, "
            f"and {float(seconds):.1f} s with a webhook."
        )
        alice = site.api("alice")
        alice.url = site.serve().url
        began, before = time.monotonic(), len(listener.delays)
        grade(alice, PROLIFERATIVE)
        wait_for(lambda: hasattr(listener, "urgent_delay"))
        waiting = count - len(listener.delays)
        print(f"An urgent finding passed {waiting:,} of them, in {listener.urgent_delay:.1f} s.")
        wait_for(lambda: len(listener.delays) >= count or time.monotonic() > began + 5)
        print(
            f"{(len(listener.delays) - before) / (time.monotonic() - began):.0f} events a second."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--down", type=int, default=60, help="seconds, or 0 to leave it out")
    parser.add_argument("--labels", type=int, default=100_000, help="or 0 to leave the import out")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.down:
            outage(Path(scratch), options.down)
        if options.labels:
            large_import(Path(scratch), options.labels)


if __name__ == "__main__":
    main()
