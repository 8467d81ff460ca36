"""The one command line behind `./run`, `manage.py` and `retiloop`."""

import os
import sys

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import (
    call_command,
    execute_from_command_line,
    get_commands,
    load_command_class,
)
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

# These need no database, or manage its schema themselves.
UNPREPARED = {"check", "help", "makemigrations", "migrate", "screen", "showmigrations", "test"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "retiloop.settings")
    arguments = sys.argv[1:] or ["--help"]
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
    if arguments in (["--help"], ["-h"], ["help"]):
        return list_commands()
    try:
        execute_from_command_line(["retiloop", *arguments])
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command carries on from here.")
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os._exit(1)


def list_commands() -> None:
    """Retiloop's own. Django's are there too, for whoever knows them."""
    print("Usage: retiloop COMMAND [--help]\n")
    for app in ("retiloop", "annotation", "learning"):
        for name in sorted(name for name, owner in get_commands().items() if owner == app):
            first_sentence = load_command_class(app, name).help.partition(". ")[0]
            print(f"  {name:20}{first_sentence.removesuffix('.')}")


def prepare_database() -> None:
    # Two commands started together must not both create the tables.
    with FileLock(settings.HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
