"""The one command line behind `./run`, `manage.py` and `retiloop`."""

import os
import sys

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command, execute_from_command_line
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

# These need no database, or manage its schema themselves.
UNPREPARED = {"check", "help", "makemigrations", "migrate", "screen", "showmigrations", "test"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "retiloop.settings")
    arguments = sys.argv[1:] or ["help"]
    if arguments[0] == "demo":
        os.environ["RETILOOP_DEMO"] = "true"
    try:
        django.setup()
        if arguments[0] not in UNPREPARED and not {"-h", "--help"} & set(arguments):
            prepare_database()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except OperationalError as error:
        sys.exit(f"The database cannot be opened: {error}")
    execute_from_command_line(["retiloop", *arguments])


def prepare_database() -> None:
    # Two commands started together must not both create the tables.
    with FileLock(settings.HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
