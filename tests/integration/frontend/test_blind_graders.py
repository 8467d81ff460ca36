"""Nothing that a grader can fetch depends on what they must not know."""

import io
import json

import pytest
from django.db import transaction
from PIL import Image

from annotation.grading.managing import reopen_photograph, set_gold
from annotation.grading.requests import request_readings
from annotation.models import Photograph, Purpose, Split
from annotation.photographs.storing import Details, add_photograph, camera_named
from imaging.render import examine
from imaging.synthetic import draw_fundus
from learning.models import Pick, Round
from tests.integration.frontend.test_routes import ADMITTED, routes
from tests.support.cast import MILD, NORMAL, PROLIFERATIVE, as_file

SECRETS = ["SECRET", "bob", "carol", "omedal", "0.8125", "held_out", "Drawn", "Picked", "reserve"]


def add_picture(study, split=Split.TRAIN):
    exif = Image.Exif()
    exif[0x010E] = "SECRET description"
    file = as_file(draw_fundus(seed=1, size=128), comment="SECRET visit", exif=exif)
    attributes = {"diagnosis": "SECRET", "visual_acuity": "6/9"}
    details = Details(
        name="SECRET.jpg",
        patient="SECRET-7",
        visit="SECRET day",
        split=split,
        attributes=attributes,
    )
    camera = camera_named(study.project, "eidon")
    return add_photograph(
        actor=None, camera=camera, file=file, facts=examine(file), details=details
    )[0]


def first_reading_at_random(study):
    add_picture(study)


def picked_by_a_round(study):
    photograph = add_picture(study)
    round = Round.objects.create(camera=photograph.camera, number=1)
    Pick.objects.create(
        round=round, photograph=photograph, purpose="batch", strategy="omedal", score=0.8125
    )
    request_readings(study.project, [(photograph.pk, Purpose.BATCH)])


def held_out(study):
    request_readings(study.project, [(add_picture(study, Split.TEST).pk, Purpose.HELD_OUT)])


def second_reading_that_agrees(study):
    add_picture(study)
    study.bob.grade(MILD, comment="SECRET remark")


def second_reading_after_an_urgent_answer(study):
    add_picture(study)
    study.bob.grade(PROLIFERATIVE, marks=[{"x": 0.8125, "y": 0.5}])


def reopened(study):
    photograph = add_picture(study)
    study.bob.grade(NORMAL)
    study.dave.grade(NORMAL)
    reopen_photograph(actor=None, photograph=photograph)


def gold(study):
    photograph = add_picture(study)
    study.bob.grade(NORMAL)
    study.dave.grade(NORMAL)
    set_gold(actor=None, photograph=photograph, gold=True)
    request = photograph.requests.create(purpose=Purpose.GOLD, priority=30)
    request.readings.create(project=study.project, reader=study.alice.user, rank=30)


def all_that_alice_gets(study):
    """The API's replies, without the assignment's id and the clock; and the pages' text."""
    alice, assignment = study.alice, study.alice.next()
    replies = [assignment, alice.get("queue/progress/").json()]
    for size in ("thumbnail", "screen", "full"):
        picture = alice.get(assignment["picture"], size=size)
        assert set(Image.open(io.BytesIO(picture.content)).info) <= {
            *("jfif", "jfif_version", "jfif_unit", "jfif_density")
        }
        replies += [picture.content.decode("latin-1"), dict(picture.headers)]
    for action, answers in [("grade", MILD), ("grade", MILD), ("grade", NORMAL), ("amend", NORMAL)]:
        reply = alice.act(assignment, action, answers=answers)
        replies += [reply.status_code, reply.json()]
    replies += [each | {"amendable_until": None} for each in alice.get("queue/recent/").json()]
    replies += [alice.get(call).json() for call in ("/api/v1/projects/", "", "overruled/")]
    replies += [alice.get(call).json() for call in ("certification/", "certification/review/")]
    replies += [alice.get(f"/api/v1/assignments/{assignment['id']}/feedback/").json()]
    pages = ["", "grade/", "review/", "certification/", "certification/review/"]
    pages = [alice.get("/"), *map(alice.open, pages)]
    return json.dumps(replies).replace(assignment["id"], "ID"), "".join(p.text for p in pages)


@pytest.mark.parametrize(
    "situation",
    [
        picked_by_a_round,
        held_out,
        second_reading_that_agrees,
        second_reading_after_an_urgent_answer,
        reopened,
        gold,
    ],
)
def test_a_grader_gets_the_same_replies_in_every_situation(study, situation):
    with transaction.atomic():
        first_reading_at_random(study)
        plain, _ = all_that_alice_gets(study)
        transaction.set_rollback(True)
    situation(study)
    replies, pages = all_that_alice_gets(study)
    assert replies == plain
    assert [secret for secret in SECRETS if secret in replies + pages] == []
    assert Photograph.objects.get().sha256 not in replies + pages


def test_that_covers_every_route_through_which_a_grader_reads():
    about_no_photograph = {"login", "logout", "set-password", "account", "new-token"}
    about_no_photograph |= {
        "finish-amending",
        "revoke-token",
        "api:schema",
        "api:protocol",
        "api:skip",
    }
    about_no_photograph |= {"login-code", "second-factor", "api:docs", "api:tokens", "api:token"}
    about_no_photograph |= {"protocol-preview", "api:check-protocol", "manual", "manual-page"}
    about_no_photograph |= {"certification-cases", "api:start-practice", "api:start-test"}
    about_no_photograph |= {"api:hand-in"}
    assert {name for name, _ in routes() if "alice" in ADMITTED[name]} - about_no_photograph == {
        *("home", "project", "grade", "adjudicate", "review"),
        *("api:projects", "api:project", "api:overruled"),
        *("certification", "certification-review"),
        *("api:certification", "api:certification-review", "api:feedback"),
        *("api:next", "api:recent", "api:progress", "api:grade", "api:amend"),
        *("api:assignment-picture", "api:assignment-companion", "api:assignment-earlier"),
    }


def test_the_adjudicator_sees_grades_without_names_or_the_reason_for_the_pick(study):
    picked_by_a_round(study)
    study.bob.grade(MILD)
    study.dave.grade(NORMAL)
    reply = json.dumps(study.carol.next())
    assert [secret for secret in [*SECRETS, "dave"] if secret in reply] == []
