"""Feeds, and DICOM photographs for them to bring."""

from datetime import date, timedelta
from functools import partial

from django.core.files.base import ContentFile
from django.db.models import F
from pydicom import uid

from annotation.files import files_in
from imaging.render import examine
from learning.arrivals.dicom import answer
from learning.arrivals.folders import SETTLE_SECONDS
from learning.arrivals.receiving import start_due_placing
from learning.arrivals.watching import Watcher
from learning.models import Arrival
from tests.support.cast import NORMAL, as_file, run_jobs, speckles
from tests.support.dicom import dicom
from tests.support.screening import retina

SENDER = {"kind": "dicom", "ae_title": "EIDON", "address": "127.0.0.1"}


def photograph(seed, patient="HN-4711", eye="R", answers=NORMAL, **tags):
    told = {"PatientID": patient, "ImageLaterality": eye, "StudyDate": "20260304"}
    image = retina(answers, seed)
    frame = as_file(image).read()
    return dicom(image, frame=frame, syntax=uid.JPEGBaseline8Bit, **told | tags)


def jpeg(seed):
    return as_file(retina(seed=seed)).read()


def arrival_in_tray(camera):
    feed = camera.feeds.create(project=camera.project, name="Room", destination="study", **SENDER)
    file = as_file(speckles(1))
    facts = examine(file)
    return feed.arrivals.create(
        name="a.jpg",
        file=ContentFile(file.getvalue(), "arrivals/a"),
        day=date(2026, 3, 4),
        fingerprint=facts.fingerprint,
        outline=facts.outline,
        state="tray",
        reason="does not say which patient it is of",
    )


class Clinic:
    """A study's cameras, and what the receiver, the watcher, the sweep and workers would do."""

    def __init__(self, study, root, capture_on_commit):
        self.study, self.maria, self.project = study, study.maria, study.project
        self.folder = root / study.project.slug
        self.folder.mkdir(parents=True)
        self.committing = partial(capture_on_commit, execute=True)
        self.watcher, self.clock = Watcher(), 0

    def add_feed(self, destination="study", **settings):
        kind = {"kind": "folder"} if {"folder", "pattern"} & settings.keys() else SENDER
        feed = {"name": "Room 2", "camera": "eidon", "destination": destination} | kind | settings
        reply = self.maria.post("feeds/", feed)
        assert reply.status_code == 201, reply.content
        return reply.json()

    def patch(self, address, **fields):
        return self.maria.client.patch(f"/api/v1/projects/{self.project.slug}/{address}", fields)

    def send(self, data, name="1.2.3", title="EIDON"):
        """The receiver's status."""
        return answer("127.0.0.1", title, f"{name}.dcm", data)[0]

    def write(self, name, data):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def look(self, *pauses):
        """By default, twice and far enough apart for files to have settled."""
        for seconds in pauses or (SETTLE_SECONDS, SETTLE_SECONDS):
            self.clock += seconds
            with self.committing():
                self.watcher(self.clock)

    def work(self, minutes_later=0):
        Arrival.objects.update(due_at=F("due_at") - timedelta(minutes=minutes_later))
        with self.committing():
            start_due_placing()
            run_jobs()

    def tray(self):
        return self.maria.get("arrivals/", state="tray").json()["results"]

    def feed(self):
        return self.maria.get("feeds/").json()[0]

    def stored(self):
        photographs = self.project.photographs.order_by("pk")
        return list(photographs.values_list("patient__identifier", "visit", "eye"))

    def files(self):
        return list(files_in("arrivals"))
