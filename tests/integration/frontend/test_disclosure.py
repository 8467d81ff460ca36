"""No route gets a photograph's grades or scores except through `Disclosure`.

Every route in the URL table is called while its SQL is watched. A new route that reads one of
`OPINIONS` fails here until it goes through `Disclosure`, or is listed in `EXEMPT` with a reason.
"""

from collections import defaultdict
from contextlib import ExitStack, contextmanager
from itertools import product
from unittest import mock

import pytest
from django.db import connection, transaction
from django.http import JsonResponse
from django.urls import path

from annotation.access import access_as_manager
from annotation.blinding.disclosure import Disclosure
from annotation.models import Consensus, Examination, Grade, Role
from learning.models import (
    Doubt,
    Enquiry,
    Heatmap,
    OutsideAnswer,
    Pick,
    Score,
    ScreenedEye,
    ScreenedImage,
    ScreenedVisit,
    Shard,
    SignOff,
)
from retiloop import urls
from tests.integration.frontend.test_routes import ADMITTED, World, routes
from tests.support.cast import PROLIFERATIVE

OPINIONS = {
    Grade: "answers comment marks",
    Consensus: "answers targets resolution",
    Examination: "answers targets",
    OutsideAnswer: "scores",
    Pick: "score strategy",
    Score: "probabilities turned_away",
    Doubt: "probability",
    Heatmap: "picture probability",
    ScreenedImage: "probabilities recommendation opinion heat",
    ScreenedEye: "probabilities recommendation",
    ScreenedVisit: "probabilities recommendation",
    SignOff: "recommendation comment result",
    Shard: "file",  # Scores are computed from embeddings.
    Enquiry: "answer",  # It holds a photograph's neighbours.
}
REASONS = {
    "It shows only counts over a camera's labels.": (
        "project camera camera-card api:cameras api:doubts camera-forecast"
    ),
    "It shows only a model's figures over a whole set.": (
        "camera-curve api:curve model-gate api:version-gate model-promote api:version-promote "
        "api:mistake-causes api:robustness outside-gate api:outside-gate"
    ),
    "It shows only agreement figures, without the photographs that `Disclosure` withholds.": (
        "quality api:quality member-standing api:member-standing project-figures api:overview "
        "study api:study"
    ),
    "It shows only how many cases there are for trainees.": (
        "people certification-rules api:certification-rules"
    ),
    "It shows only shares over many screenings.": "drift",
    "It reads a pass's grades to keep its readings in step, and shows a grader none.": "api:next",
    "It looks for a patient's pictures among those screened, and only counts.": "erase-patient",
    "It shows the reader's own grades.": "api:recent",
    "It sends a picture, and nothing else of the row.": "api:screened-picture",
    "It changes something, and its reply holds no grade or score.": (
        "photograph-refer api:photograph-refer urgent-acknowledge api:ack "
        "screening-correct screening-delete api:screening-send split-camera"
    ),
}
EXEMPT = {name for names in REASONS.values() for name in names.split()}
ENTRIES = [name for name in vars(Disclosure) if name.startswith(("show_", "reveal"))]
PLANTED = "a planted comment"


def opinions_in(sql):
    """A table in a subquery has an alias, so tables and columns are looked for separately."""
    return {
        f"{model.__name__}.{column}"
        for model, columns in OPINIONS.items()
        if f'"{model._meta.db_table}"' in sql
        for column in columns.split()
        if f'."{column}"' in sql
    }


def call(client, method, address, **query):
    """The body of the reply. Whatever the request changes is rolled back."""
    cookies = {key: morsel.value for key, morsel in client.cookies.items()}
    with transaction.atomic():
        reply = getattr(client, method)(address, query or None)
        body = b"".join(reply)
        transaction.set_rollback(True)
    client.cookies.load(cookies)
    return body


def opinions_read(client, method, address):
    """The grade and score columns that one request reads."""
    read = set()

    def watch(execute, sql, *more):
        if sql.startswith("SELECT"):
            read.update(opinions_in(sql))
        return execute(sql, *more)

    with connection.execute_wrapper(watch):
        call(client, method, address)
    return read


@contextmanager
def watching_disclosure():
    """A mock whose `mock_calls` lists the calls of the methods that show or reveal."""
    entered = mock.Mock()
    with ExitStack() as stack:
        for name in ENTRIES:
            real = getattr(Disclosure, name)
            spy = mock.patch.object(Disclosure, name, autospec=True, side_effect=real)
            entered.attach_mock(stack.enter_context(spy), name)
        yield entered


def bypassing(world, table):
    """By route, the columns that it reads without `Disclosure` for a manager or for a grader."""
    found = defaultdict(set)
    with watching_disclosure() as entered:
        for name, parameters in table:
            admitted, address = ADMITTED.get(name, {"maria"}), world.address(name, parameters)
            people = admitted & {"maria", "alice"} or admitted & {"root", "clara"}
            for person, method in product(people, ("get", "post")):
                entered.mock_calls.clear()
                read = opinions_read(world.clients[person], method, address)
                if read and not entered.mock_calls:
                    found[name] |= read
    return found


def leaking(study, world, table):
    """The routes that show a manager who grades the grade of a photograph that awaits them."""
    gina = study.join("gina", *Role)
    gina.get("consensus/")  # With every role and a download, her filters are at their deepest.
    awaiting = study.photograph_of(study.bob.grade(PROLIFERATIVE, comment=PLANTED))
    addresses = {
        name: world.address(name, parameters, photograph_id=awaiting.pk)
        for name, parameters in table
    }
    return {
        name
        for name, address in addresses.items()
        if PLANTED.encode() in call(gina.client, "get", address, labels="true", photographs="on")
    }


def careless(request, slug, photograph_id):
    access_as_manager(request.user, slug)
    grades = Grade.objects.filter(reading__request__photograph=photograph_id)
    return JsonResponse({"grades": list(grades.values("answers", "comment"))})


def ignoring_disclosure(request, slug, photograph_id):
    Disclosure(access_as_manager(request.user, slug)).show_opinions([photograph_id], int)
    return careless(request, slug, photograph_id)


def careful(request, slug, photograph_id):
    disclosure = Disclosure(access_as_manager(request.user, slug))
    grades = Grade.objects.filter(reading__request__photograph=photograph_id)
    shown = disclosure.show_opinions(grades.values("answers", "comment"), lambda _: photograph_id)
    return JsonResponse({"grades": shown})


NEW_ROUTES = [
    path(f"{view.__name__}/<slug:slug>/<int:photograph_id>/", view, name=view.__name__)
    for view in (careless, ignoring_disclosure, careful)
]
urlpatterns = [*urls.urlpatterns, *NEW_ROUTES]


@pytest.fixture
def world(study):
    return World(study)


def test_every_route_that_reads_a_grade_or_a_score_goes_through_disclosure(world):
    found = bypassing(world, routes())
    assert {name: read for name, read in found.items() if name not in EXEMPT} == {}
    assert EXEMPT - set(found) == set(), "These routes no longer need to be exempt."


def test_no_route_shows_a_grade_to_somebody_who_may_still_grade_its_photograph(study, world):
    assert leaking(study, world, routes()) == set()


@pytest.mark.urls(__name__)
def test_a_new_route_fails_until_it_shows_only_what_disclosure_returns(study, world):
    new = list(routes(NEW_ROUTES))
    assert bypassing(world, new) == {"careless": {"Grade.answers", "Grade.comment"}}
    assert leaking(study, world, new) == {"careless", "ignoring_disclosure"}
