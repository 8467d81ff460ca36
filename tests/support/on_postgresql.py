"""A pytest plugin, for `test --postgresql`: the tests that use the database, on PostgreSQL.

It is loaded before the settings. pytest-xdist's processes inherit the server, and each makes a
database of its own.
"""

import atexit
import os

import pytest
from django.db import connection

from tests.support import services

SAMPLED = {
    *("test_backbones", "test_embedding", "test_screen_command", "test_tuning"),
    *("test_borrowing", "test_curve", "test_protocols_learned", "test_training"),
    *("test_import_dicom", "test_import_real_sheets", "test_sheet_forms"),
    *("test_patch_versions", "test_second_learner", "test_starters", "test_weights_file"),
}
"""These spend their time on networks, fitting or file formats. The first test stands for each."""

if "TEST_DATABASE_URL" not in os.environ:
    if not (programs := services.postgresql_programs()):
        raise pytest.UsageError("--postgresql needs a PostgreSQL server's programs.")
    server = services.PostgreSQL(programs)
    # Autovacuum sees none of a test's uncommitted rows, and would tell the planner so, at any time.
    server.command += ["-c", "fsync=off", "-c", "autovacuum=off"]
    os.environ["TEST_DATABASE_URL"] = server.__enter__()
    atexit.register(server.__exit__)


def pytest_report_header():
    return "database: PostgreSQL"


def pytest_collection_modifyitems(config, items):
    kept, seen = [], set()
    for item in filter(uses_database, items):
        if item.path.stem not in SAMPLED or item.path not in seen:
            kept.append(item)
        seen.add(item.path)
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept


@pytest.fixture(scope="module", autouse=True)
def _same_database_for_each_module(django_db_setup, django_db_blocker):
    """Undo what a rollback leaves behind, so that no result depends on the files run before.

    Some lots are drawn by a row's id. Sequences go back to well past the rows that migrations
    make, so tests cannot assume small ids. Plans depend on the sizes of tables, dead rows included.
    """
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        cursor.execute("SELECT setval(seqrelid, 1000) FROM pg_sequence")
        cursor.execute(
            "SELECT string_agg(relname, ', ') FROM pg_stat_user_tables"
            " WHERE pg_relation_size(relid) > 0"
        )
        cursor.execute(f"VACUUM FULL {cursor.fetchone()[0]}")


def uses_database(item):
    return {"db", "transactional_db"} & {*item.fixturenames} or item.get_closest_marker("django_db")
