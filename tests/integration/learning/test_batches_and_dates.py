"""Shortcuts by import batch and by visit date, and labels that a model chose."""

from datetime import date, timedelta

import pytest
from django.utils import timezone

from annotation.models import FileName, Photograph, ReadingRequest
from learning.models import Pick
from learning.rounds.lifecycle import start_round
from learning.sources.shortcuts import ShortcutCheck
from tests.support.cast import MODERATE, NORMAL
from tests.support.graded import add_graded, add_pool


@pytest.fixture
def graded(study):
    """Forty healthy patients, and then forty of whom most are sick."""
    answers = [NORMAL] * 48 + [MODERATE] * 32
    photographs = add_graded(study.project, [({study.alice.user: a}, None) for a in answers])
    return Photograph.objects.filter(pk__in=[each.pk for each in photographs]).order_by("pk")


def later_half(graded):
    return graded.filter(pk__gte=graded[40].pk)


def shortcuts(graded):
    found = ShortcutCheck(graded[0].camera).of_labels()
    return {each.factor: {g.name: g.prevalence.value for g in each.groups} for each in found}


def test_the_order_within_one_import_is_no_shortcut_but_a_second_import_is(graded):
    assert shortcuts(graded) == {}
    later_half(graded).update(created_at=timezone.now() + timedelta(hours=1))
    assert list(shortcuts(graded)["import batch"].values()) == [0, 0.8]


def test_two_folders_are_two_batches_and_neither_is_named(graded):
    FileName.objects.bulk_create(
        FileName(photograph=each, camera_id=each.camera_id, name="a", folder="Smith")
        for each in later_half(graded)
    )
    batches = shortcuts(graded)["import batch"]
    assert [name[:9] for name in batches] == ["Import 1,", "Import 2,"]
    assert "Smith" not in str(batches)


def test_a_change_over_time_is_a_shortcut(graded):
    for day, each in enumerate(graded):
        graded.filter(pk=each.pk).update(visit=date(2020, 1, 1) + timedelta(days=day))
    assert shortcuts(graded) == {"visit date": {"before 2020-02-10": 0, "from 2020-02-10": 0.8}}


def test_a_batch_that_is_sicker_only_because_a_model_picked_from_it_is_no_shortcut(study, graded):
    later = later_half(graded)
    later.update(created_at=timezone.now() + timedelta(hours=1))
    ReadingRequest.objects.filter(photograph__in=later).update(purpose="batch")
    round = start_round(actor=None, camera=graded[0].camera)
    Pick.objects.bulk_create(
        Pick(round=round, photograph=each, purpose="batch", strategy="omedal") for each in later
    )
    [waiting] = add_pool(study.project, 1)
    Photograph.objects.filter(pk=waiting.pk).update(draw=0)
    assert shortcuts(graded) == {}
