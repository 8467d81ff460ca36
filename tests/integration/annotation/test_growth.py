"""Work on some photographs costs the same, however many others the project has."""

import pytest

from annotation.grading.consensus import locked
from annotation.grading.managing import queue_photographs
from annotation.grading.rereading import withdraw_readings, work_of
from annotation.photographs.set_aside import bring_back, set_aside
from tests.support.cast import NORMAL
from tests.support.eyes import add_eye, publish, queue
from tests.support.graded import add_graded, add_pool
from tests.support.steps import counting_steps

SOME, OTHERS = 50, 1000


def pool(study, count=SOME):
    ids = [each.pk for each in add_pool(study.project, count)]
    return {"actor": None, "project": study.project, "ids": ids}


def read_by_alice(study, count=SOME):
    add_graded(study.project, [({study.alice.user: NORMAL, study.bob.user: NORMAL}, None)] * count)
    newest = work_of(study.project, study.alice.user).order_by("-pk")[:count]
    return [each.pk for each in newest]


def queueing(study):
    chosen = pool(study)
    return lambda: queue_photographs(**chosen)


def setting_aside_and_bringing_back(study):
    queue_photographs(**(chosen := pool(study)))
    return lambda: (set_aside(**chosen), bring_back(**chosen))


def withdrawing_grades(study):
    ids = read_by_alice(study)

    def withdraw():
        with locked(study.project.pk) as project:
            withdraw_readings(actor=None, project=project, user=study.alice.user, ids=ids)

    return withdraw


def steps_of(work):
    with counting_steps() as taken:
        work()
    return len(taken)


@pytest.mark.parametrize("action", [queueing, setting_aside_and_bringing_back, withdrawing_grades])
def test_a_managers_action_reads_only_its_own_photographs(study, action):
    when_small = steps_of(action(study))
    pool(study, OTHERS)
    queue_photographs(**pool(study, OTHERS))
    read_by_alice(study, OTHERS)

    assert steps_of(action(study)) < 1.2 * when_small


def test_beginning_an_eye_does_not_read_the_rest_of_the_queue(study):
    publish(study, grade_by="eye")
    queue(study, *add_eye(study, patient="first"), *add_eye(study, patient="second"))
    when_small = steps_of(study.alice.grade)
    queue_photographs(**pool(study, OTHERS))

    assert steps_of(study.alice.grade) < 1.2 * when_small
