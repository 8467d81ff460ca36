"""The one command line behind `./run`, `manage.py` and `retiloop`."""

import ast
import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command, execute_from_command_line, find_commands
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from annotation.errors import Refusal
from jobs.outages import outage_behind
from retiloop.threads import share_cores
from retiloop.upgrades import refuse_newer

# These need no database, or manage its schema themselves.
UNPREPARED = {
    *("alive", "check", "draw_pictures", "help", "screen", "test"),
    *("backup", "makemigrations", "migrate", "restore", "showmigrations", "verify"),
}
MIGRATION_LOCK = int.from_bytes(b"retiloop")


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "retiloop.settings")
    # No Python process that a command starts may import modules from the current folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    share_cores()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A table that is sent to a file must not depend on the locale of whoever ran the command.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    arguments = sys.argv[1:] or ["--help"]
    if arguments in (["--help"], ["-h"], ["help"]):
        return list_commands()
    if arguments[0] == "demo":
        os.environ["RETILOOP_DEMO"] = "true"
    try:
        _set_up_django()
        if arguments[0] not in UNPREPARED and not {"-h", "--help"} & set(arguments):
            prepare_database()
    except (ImproperlyConfigured, Refusal) as error:
        sys.exit(str(error))
    except OperationalError as error:
        sys.exit(f"The database cannot be opened: {error}")
    except OSError as error:
        sys.exit(f"RETILOOP_HOME cannot be used: {error}")
    try:
        execute_from_command_line(["retiloop", *arguments])
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command carries on from here.")
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os._exit(1)
    except Exception as error:
        if not (outage := outage_behind(error)):
            raise
        sys.exit(f"{outage} What was stored is safe. Run the command again once that is mended.")


def _set_up_django() -> None:
    """What is imported lives as long as the process, so the garbage collector need not walk it."""
    gc.disable()
    try:
        django.setup()
    finally:
        gc.freeze()
        gc.set_threshold(20_000)  # At the usual 700, it takes a fifth of a large import's time.
        gc.enable()


def list_commands() -> None:
    """Print Retiloop's own commands. Django's work too, and are not listed."""
    print("Usage: retiloop COMMAND [--help]\n")
    for app in ("retiloop", "annotation", "learning"):
        folder = Path(__file__).parents[1] / app / "management"
        for name in sorted(find_commands(str(folder))):
            first_sentence = _help_in(folder / f"commands/{name}.py").partition(". ")[0]
            print(f"  {name:19} {first_sentence.removesuffix('.')}")


def _help_in(file: Path) -> str:
    """How a command's `help` begins. It is read, since importing every command takes seconds."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        match node:
            case ast.Assign(
                [ast.Name("help")],
                ast.Constant(str(text)) | ast.JoinedStr([ast.Constant(str(text)), *_]),
            ):
                return text
    return ""


def prepare_database() -> None:
    with _migration_lock():
        executor = MigrationExecutor(connection)
        refuse_newer(executor.loader)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def _migration_lock() -> Iterator[None]:
    """Hold a lock across machines, so that processes that start together do not all migrate."""
    if connection.vendor == "sqlite":
        with FileLock(settings.HOME / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
    try:
        yield
    finally:
        connection.close()  # The lock ends with the session.
