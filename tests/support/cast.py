"""The project that most tests share, and its people.

maria manages. alice, bob and dave grade. carol adjudicates. root is an admin and no member.
"""

import io
import itertools
from contextlib import contextmanager
from functools import cache

import numpy as np
from django.conf import settings as django_settings
from django.contrib.auth import BACKEND_SESSION_KEY, HASH_SESSION_KEY, SESSION_KEY
from django.contrib.auth.hashers import make_password
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest
from PIL import Image
from rest_framework.test import APIClient

from annotation.accounts.members import add_user, set_roles
from annotation.grading.imported import ImportedLabel, record_labels
from annotation.models import Photograph, Role, Split, User
from annotation.photographs.storing import Details, add_photograph, camera_named
from annotation.projects.settings import configure_project, create_project
from annotation.protocols.files import built_in_source
from frontend.sessions import start_clocks
from imaging.render import examine
from jobs.models import Job
from jobs.runner import run_job
from tests.support.site import PASSWORD

NORMAL = {"gradable": "yes", "dr": "0", "dme": "no", "other": "no"}
MILD, MODERATE, SEVERE, PROLIFERATIVE = (NORMAL | {"dr": grade} for grade in "1234")
UNGRADABLE = {"gradable": "no", "reason": "blur", "visible_disease": "no"}

ROLES = {
    "maria": [Role.MANAGER],
    "alice": [Role.GRADER],
    "bob": [Role.GRADER],
    "dave": [Role.GRADER],
    "carol": [Role.ADJUDICATOR],
}
_numbers = itertools.count(1)
_hashed = cache(make_password)  # A real site takes half a second over each.


def as_file(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    file.seek(0)
    return file


def speckles(seed):
    """A tiny picture unlike any other, for tests that never look at it."""
    pixels = np.random.default_rng(seed).integers(60, 200, (48, 48, 3), np.uint8)
    return Image.fromarray(pixels)


def number_pictures_afresh():
    """A picture's number names its patient, and so decides every lot that is drawn for them."""
    global _numbers
    _numbers = itertools.count(1)


@contextmanager
def reusing_pictures():
    """After the block, `Study.add` gives the same pictures again, which are analysed already."""
    global _numbers
    first = next(_numbers)
    yield
    _numbers = itertools.count(first)


def run_jobs():
    """Do what workers would."""
    while job := Job.objects.ready().order_by("pk").first():
        run_job(job.pk)


def new_session(user):
    """The key of a signed-in session. `force_login` takes many more queries to make one."""
    request = HttpRequest()
    request.session = session = SessionStore()
    session[SESSION_KEY] = str(user.pk)
    session[BACKEND_SESSION_KEY] = "django.contrib.auth.backends.ModelBackend"
    session[HASH_SESSION_KEY] = user.get_session_auth_hash()
    start_clocks(request)
    session.create()
    return session.session_key


class Person:
    """Somebody signed in, who acts through HTTP."""

    def __init__(self, user, slug):
        self.user, self.slug = user, slug
        self.client = APIClient()
        self.client.cookies[django_settings.SESSION_COOKIE_NAME] = new_session(user)

    def get(self, path, **query):
        """An API address, relative to the project's, or any address from the root."""
        return self.client.get(self._address(path), query or None)

    def post(self, path, data=None, **options):
        return self.client.post(self._address(path), data, **options)

    def open(self, page="", **query):
        """A page, relative to the project's."""
        return self.get(f"/projects/{self.slug}/{page}", **query)

    def send(self, page, **fields):
        """Post a page's form, and follow the redirect."""
        address = page if page.startswith("/") else f"/projects/{self.slug}/{page}"
        return self.client.post(address, fields, format="multipart", follow=True)

    def next(self, **options):
        reply = self.post("queue/next/", options)
        assert reply.status_code == 200, reply.content
        return reply.json()

    def act(self, assignment, action, **data):
        return self.post(f"/api/v1/assignments/{assignment['id']}/{action}/", data)

    def grade(self, answers=NORMAL, **data):
        """Take the next assignment, grade it, and return it."""
        assignment = self.next()
        assert assignment["id"], assignment["reason"]
        reply = self.act(assignment, "grade", answers=answers, **data)
        assert reply.status_code == 201, reply.content
        return assignment

    def _address(self, path):
        return path if path.startswith("/") else f"/api/v1/projects/{self.slug}/{path}"


class Study:
    def __init__(self, slug="study", protocol="icdr", roles=ROLES, **settings):
        self.project = create_project(
            actor=None,
            slug=slug,
            protocol_source=built_in_source(protocol),
            **{"seed": 1} | settings,
        )
        self.root = self.join("root", admin=True)
        for name, held in roles.items():
            setattr(self, name, self.join(name, *held))

    def join(self, name, *roles, admin=False):
        """The person with exactly these roles. With none, an outsider."""
        user = User.objects.filter(username=name).first()
        if user is None:
            user = add_user(actor=None, name=name, admin=admin)
            user.password = _hashed(PASSWORD)
            user.save(update_fields=["password"])
        if roles or self.project.memberships.filter(user=user).exists():
            set_roles(actor=None, project=self.project, user=user, roles=roles)
        return Person(user, self.project.slug)

    def configure(self, **settings):
        self.project = configure_project(actor=None, project=self.project, **settings)
        run_jobs()

    def add(self, image=None, *, camera="eidon", split=Split.TRAIN, **details):
        """One photograph, by default of a training patient of its own."""
        number = next(_numbers)
        details = {"name": f"IMG_{number}.jpg", "patient": f"HN-{number}"} | details
        file = as_file(image or speckles(number))
        photograph, _ = add_photograph(
            actor=None,
            camera=camera_named(self.project, camera),
            file=file,
            facts=examine(file),
            details=Details(split=split, **details),
        )
        return photograph

    def add_many(self, count, **details):
        return [self.add(**details) for _ in range(count)]

    def import_grades(self, photograph_id, *rows):
        record_labels(self.project, photograph_id, [ImportedLabel(row, list(row)) for row in rows])

    def photograph_of(self, assignment):
        """What the reader is never told."""
        return Photograph.objects.get(requests__assignments=assignment["id"])

    def labels(self):
        """The exported rows, by photograph."""
        rows = self.maria.get("consensus/", page_size=5000).json()["results"]
        return {row["photograph"]: row for row in rows}
