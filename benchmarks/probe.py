"""Requests made within a site's own process, with their processor time and their queries.

The first release runs this file too, so it imports only what both have.
"""

import json
import resource
import statistics
import time
import uuid
from functools import cache

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection
from django.test import RequestFactory

from annotation.models import Project, User
from tests.support.cast import MILD, NORMAL, Person
from tests.support.graded import add_graded

CSRF = "x" * 32
application = cache(WSGIHandler)
settings.ALLOWED_HOSTS = ["testserver"]


class Visitor:
    """Calls the WSGI application itself, since Django's test client adds work of its own."""

    def __init__(self, name):
        self.person = Person(User.objects.get(username=name), "study")
        self.factory = RequestFactory(headers={"X-CSRFToken": CSRF})
        self.factory.cookies = self.person.client.cookies
        self.factory.cookies["csrftoken"] = CSRF

    def ask(self, address, method="GET", body=None):
        request = self.factory.generic(method, address, json.dumps(body or {}), "application/json")
        return self.send(request)[0].status_code

    def send(self, request):
        """The reply, once all of it has been read, and its length."""
        reply = application()(request.environ, lambda status, headers: None)
        length = sum(map(len, reply))
        reply.close()
        return reply, length


def cost_of(work):
    """Its seconds of processor time, its number of queries, and what it returns."""
    queries = []

    def counting(execute, *query):
        queries.append(None)
        return execute(*query)

    with connection.execute_wrapper(counting):
        began = time.process_time()
        result = work()
        return time.process_time() - began, len(queries), result


def summary(costs):
    """The median seconds, the last count of queries, and the process's peak megabytes."""
    seconds, queries, _ = zip(*costs, strict=True)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return statistics.median(seconds), queries[-1], megabytes


def add_rulings(count):
    """Photographs on which the adjudicator overruled bob."""
    bob, dave = (User.objects.get(username=name) for name in ("bob", "dave"))
    project = Project.objects.get()
    add_graded(project, [({bob: NORMAL, dave: MILD}, MILD)] * count)
    first = project.photographs.values().earliest("pk")
    shared = {"original", "sha256", "outline", "modality"}  # The first release has no modality.
    picture = {name: first[name] for name in shared & first.keys()}
    project.photographs.filter(original="").update(**picture)


def warmed_up(name):
    visitor = Visitor(name)
    assert visitor.ask("/account/") == 200
    return visitor


def page(name, address, *, times=5, grades_between=0):
    """With `times` at 1, the process's first view. Otherwise those after it."""
    visitor, grader, costs = warmed_up(name), Visitor("dave").person, []
    for _ in range(times):
        costs.append(cost_of(lambda: visitor.ask(f"/projects/study/{address}")))
        assert costs[-1][2] == 200
        for _ in range(grades_between):
            grader.grade()
    return summary(costs[1:] or costs)


def forecast():
    maria, address = warmed_up("maria"), "/api/v1/projects/study/settings/"
    costs = [cost_of(lambda: maria.ask(address, "PATCH", {"policy": "triple"})) for _ in range(3)]
    assert {status for *_, status in costs} == {409}
    return summary(costs)


def thumbnails(camera, *, seen_before):
    """A first view also writes each photograph into the audit trail."""
    project, costs = Project.objects.get(), []
    ids = list(project.photographs.filter(camera__slug=camera).values_list("pk", flat=True))
    manager = User.objects.create(username=uuid.uuid4().hex)
    project.memberships.create(user=manager, manager=True)
    visitor = warmed_up(manager.username)
    addresses = [f"/projects/study/photographs/{pk}/picture/?size=thumbnail" for pk in ids]
    for _ in range(1 + seen_before):
        costs.append(cost_of(lambda: set(map(visitor.ask, addresses))))
        assert costs[-1][2] == {200}
    return summary(costs[-1:])
