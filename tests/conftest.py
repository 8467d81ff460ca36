import gc
import random
import secrets
import shutil
import sys
from pathlib import Path

import pytest
from django.db import transaction
from hypothesis import settings as hypothesis_settings

from tests.support.browser import launch_chromium
from tests.support.cast import Study, number_pictures_afresh
from tests.support.site import Site

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.register_profile(
    "quick", hypothesis_settings.get_profile("seeded"), max_examples=40
)
hypothesis_settings.load_profile("seeded")


END_TO_END = Path(__file__).with_name("e2e")


def pytest_addoption(parser):
    parser.addoption(
        "--all", action="store_true", help="run every test, and not only the quick ones"
    )
    parser.addoption(
        "--no-skips", action="store_true", help="fail the tests that lack a program or data"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of the quick run")
    if is_quick_run(config):
        hypothesis_settings.load_profile("quick")


def is_quick_run(config):
    """Whether the command has neither --all nor a file or folder, which is always run whole."""
    return not (config.getoption("--all") or config.getoption("file_or_dir"))


def pytest_ignore_collect(collection_path, config):
    return True if collection_path == END_TO_END and is_quick_run(config) else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """A quick run leaves out the tests that fine-tune or are marked as slow.

    Of a database test it keeps only the first case, because each case builds its study again.
    Tests that are chosen with -k are all run.
    """
    if not is_quick_run(config) or config.getoption("keyword"):
        return
    kept, left_out, seen = [], [], set()
    for item in items:
        is_further_case = "db" in item.fixturenames and item.function in seen
        is_slow = "tunable" in item.fixturenames or item.get_closest_marker("slow")
        (left_out if is_further_case or is_slow else kept).append(item)
        seen.add(item.function)
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


def pytest_collection_finish():
    # The collector would otherwise walk all of torch and Django again and again.
    gc.freeze()


def seed_generators():
    random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)


@pytest.fixture(scope="module", autouse=True)
def _same_lots_for_each_module():
    """Which files a process ran before differs from run to run, and must not change a result."""
    number_pictures_afresh()
    seed_generators()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(secrets, "randbits", random.getrandbits)  # A new project's seed.
        yield


@pytest.fixture(autouse=True)
def _same_lots_for_each_test():
    seed_generators()


@pytest.fixture(scope="session")
def need(pytestconfig):
    """Return `found`. Without it, skip the test and say what is missing."""

    def need(found, what):
        if not found:
            (pytest.fail if pytestconfig.getoption("--no-skips") else pytest.skip)(f"needs {what}")
        return found

    return need


@pytest.fixture(scope="session")
def shared_data(need):
    folder = Path(__file__).parents[2] / "shared" / "data"
    need(folder.is_dir(), "the real photographs in ../shared/data")
    return folder


@pytest.fixture(scope="module")
def module_db(django_db_setup, django_db_blocker):
    """The database, for rows that a module builds once. `db` rolls each test back to them."""
    with django_db_blocker.unblock(), transaction.atomic():
        yield
        transaction.set_rollback(True)


@pytest.fixture
def without_compacting(monkeypatch):
    """An erasure ends by compacting the database, which cannot be done in a test's transaction."""
    monkeypatch.setattr("learning.erasure.clearing.compact_database", lambda: None)


@pytest.fixture
def study(db, without_compacting):
    return Study()


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "home") as site:
        yield site


@pytest.fixture(scope="module")
def browser(need):
    """For a module at a time: while Playwright's event loop runs, Django's ORM refuses to."""
    with launch_chromium(need(shutil.which("chromium"), "chromium on PATH")) as browser:
        yield browser
