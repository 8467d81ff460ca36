"""Claims about every page and every download, whoever adds them."""

import re
from html.parser import HTMLParser
from unittest.mock import patch
from urllib.parse import urljoin, urlsplit

import pytest
from django.apps import apps
from django.db import models, transaction
from django.db.models import F, Value
from django.db.models.functions import Concat

from annotation.models import AuditEntry, Photograph, Split
from annotation.protocols.files import built_in_source
from jobs.dispatch import stop
from jobs.models import Job, Status
from learning.models import ModelVersion
from learning.reports.requests import start_report
from tests.integration.frontend.test_routes import World, routes
from tests.integration.learning.conftest import Clinic
from tests.support import cast
from tests.support.cast import NORMAL, SEVERE, Study, run_jobs
from tests.support.site import ROOT

MARKUP = "\"'></script></title></textarea><mk mk=1>"
FREE_TEXT = {
    *("name", "title", "identifier", "visit", "field", "folder", "username", "error"),
    *("comment", "skip_comment", "note", "reason", "description"),
}
MOST_PAGES = 250

pytestmark = pytest.mark.django_db


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.links, self.injected, self.inline = [], False, []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.injected |= tag == "mk" or "mk" in attributes
        self.links += [attributes[name] for name in ("href", "hx-get") if attributes.get(name)]
        self.inline += [name for name in attributes if name == "style" or name.startswith("on")]
        is_data = attributes.get("type") == "application/json"
        if tag == "style" or (tag == "script" and "src" not in attributes and not is_data):
            self.inline.append(tag)


def marked_protocol(name):
    marked = MARKUP.replace("'", "''")
    words = r"(?m)^( *(?:title|text|label|definition): )([A-Z][^'\n]*)$"
    return re.sub(words, lambda found: f"{found[1]}'{found[2]}{marked}'", built_in_source(name))


def mark_every_name():
    """Straight into the database, past any check that a form makes."""
    for model in apps.get_models():
        ours = model._meta.app_label in ("annotation", "learning", "jobs")
        if ours and model._meta.model_name not in ("grade", "auditentry"):
            for field in model._meta.fields:
                text = type(field) in (models.CharField, models.TextField) and not field.choices
                if text and field.name in FREE_TEXT and field.max_length in (None, *range(50, 999)):
                    marked = Concat(F(field.name), Value(MARKUP), output_field=field)
                    model.objects.exclude(**{field.name: ""}).update(**{field.name: marked})
    Photograph.objects.update(attributes={MARKUP: MARKUP})


def walk(client, addresses):
    """Each reply, at these addresses and at one of each kind that they lead to."""
    waiting, kinds = list(addresses), set()
    while waiting:
        address = waiting.pop(0)
        if (kind := re.sub(r"\d+|=[^&]*|(?<=^/manual/).+", "", address)) not in kinds:
            kinds.add(kind)
            assert len(kinds) < MOST_PAGES
            reply = client.get(address)
            text = b"".join(reply).decode() if is_markup(reply) else ""
            yield address, reply, text
            links = (urljoin(address, link) for link in Page(text).links if link[0] in "/?")
            waiting += [link.partition("#")[0] for link in links if "/static/" not in link]


def is_markup(reply):
    return reply.get("Content-Type", "").startswith(("text/html", "image/svg"))


@pytest.fixture(scope="module")
def world(module_db):
    return trained_world(marked_protocol)


def trained_world(source_of):
    """One of everything, with a real model, report and snapshot in place of the empty ones."""
    with patch.object(cast, "built_in_source", source_of):
        study = Study()
    clinic = Clinic(study)
    for split in (Split.TRAIN, Split.VALIDATION, Split.TEST):
        clinic.add(12, graded=True, split=split)
    model = clinic.run_round().version
    world = World(study)
    added = list(model.camera.photographs.exclude(pk__in=clinic.vectors))
    clinic.embed(added, clinic.rng.normal(size=(len(added), 16)))
    trained = ("evaluation", "recipes", "heads", "guard")
    ModelVersion.objects.update(**{name: getattr(model, name) for name in trained})
    study.alice.grade(NORMAL, comment=MARKUP)
    study.bob.grade(SEVERE, comment=MARKUP)
    study.carol.grade(SEVERE, comment=MARKUP)
    stop(Job.objects.all(), Status.CANCELLED)
    study.project.snapshots.all().delete()
    mark_every_name()
    snapshot = study.maria.post("snapshots/", {"name": MARKUP, "format": "csv"}).json()
    report = start_report(actor=study.maria.user, version=ModelVersion.objects.get(pk=model.pk))
    run_jobs()
    report.refresh_from_db()
    assert report.body, report.job.error
    world.values |= {"version_id": model.pk, "report_id": report.pk, "snapshot_id": snapshot["id"]}
    world.addresses = [world.address(name, parameters) for name, parameters in routes()]
    return world


def test_markup_stays_text_and_no_page_needs_more_than_the_policy_allows(world):
    injected, inline, showing = [], [], set()
    for person in ("root", "carol"):
        pages = [each for each in world.addresses if "/api/" not in each or "report" in each]
        for address, reply, text in walk(world.clients[person], pages):
            page = Page(text)
            injected += [address] * page.injected
            if "attachment" not in reply.get("Content-Disposition", ""):
                inline += [(address, each) for each in page.inline]
            policy = reply["Content-Security-Policy"]
            assert ("default-src 'self'" in policy, "unsafe" in policy) == (True, False), address
            if text.count("&lt;mk") > 3:  # More than the title and the masthead have.
                showing.add(urlsplit(address).path)
    assert (injected, inline) == ([], [])
    assert len(showing) >= 15
    assert f"/projects/study/reports/{world.values['report_id']}/" in showing


def test_no_script_writes_markup():
    scripts = ROOT.glob("frontend/static/**/*.js")
    writing = r"(inner|outer)HTML|insertAdjacentHTML|document\.write"
    assert [path.name for path in scripts if re.search(writing, path.read_text())] == []


def test_every_picture_and_download_is_in_the_audit_trail(world):
    recorded, unrecorded = [], []
    for address in world.addresses:
        person = "alice" if "/assignments/" in address else "maria"
        with transaction.atomic():
            entries = AuditEntry.objects.filter(actor__startswith=person)
            before, reply = entries.count(), world.clients[person].get(address)
            picture = reply.get("Content-Type") in ("image/jpeg", "image/png")
            if picture or "attachment" in reply.get("Content-Disposition", ""):
                (recorded if entries.count() > before else unrecorded).append(address)
            transaction.set_rollback(True)
    assert [address for address in unrecorded if "/protocol" not in address] == []
    assert len(recorded) >= 8
