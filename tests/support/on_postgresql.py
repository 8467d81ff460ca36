"""A pytest plugin, for `test --postgresql`: the tests that use the database, on PostgreSQL.

It is loaded before the settings. pytest-xdist's processes inherit the server, and each makes a
database of its own.
"""

import atexit
import os

import pytest

from tests.support import services

if "TEST_DATABASE_URL" not in os.environ:
    if not (programs := services.postgresql_programs()):
        raise pytest.UsageError("--postgresql needs a PostgreSQL server's programs.")
    server = services.PostgreSQL(programs)
    server.command += ["-c", "fsync=off"]
    os.environ["TEST_DATABASE_URL"] = server.__enter__()
    atexit.register(server.__exit__)


def pytest_report_header():
    return "database: PostgreSQL"


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        return {"db", "transactional_db"} & {*item.fixturenames} or item.get_closest_marker(
            "django_db"
        )

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)
