from types import SimpleNamespace

import pytest

from annotation.models import Role
from learning.screening import intake, warm
from tests.support.cast import Study, run_jobs
from tests.support.receiver import Receiver
from tests.support.screening import train_and_promote
from tests.support.webhooks import Subscription


@pytest.fixture(scope="module")
def trained(module_db):
    """One model for the module. Each test's changes are rolled back to it."""
    study = Study()
    study.version = train_and_promote(study).version
    study.both = study.join("both", Role.MANAGER, Role.GRADER)
    yield study
    warm._load.cache_clear()


@pytest.fixture
def study(trained, db, without_compacting, monkeypatch):
    """The worker runs while a request waits."""
    clock = SimpleNamespace(monotonic=intake.time.monotonic, sleep=lambda _: run_jobs())
    monkeypatch.setattr(intake, "time", clock)
    return trained


@pytest.fixture
def hook(study):
    with Receiver() as receiver:
        yield Subscription(study, receiver)
