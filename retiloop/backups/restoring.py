"""Filling an empty server from a backup: whole, or not at all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection, transaction
from tqdm import tqdm

from annotation import audit
from annotation.errors import Refusal
from annotation.webhooks.managing import pause_after_restore
from retiloop.backups.archive import BLOCK, FILES, TABLES, check_whole, members, read_manifest
from retiloop.backups.schema import Schema, are_known, migrate_to
from retiloop.backups.tables import load


def restore(path: Path) -> datetime:
    """Restore a backup, and return when it was made."""
    present = Schema.of_database()
    if not present.is_empty():
        raise Refusal("This server has people or projects already. Restore to an empty one.")
    manifest = read_manifest(path)
    check_whole(path)
    migrations = [tuple(each) for each in manifest["migrations"]]
    if not are_known(migrations):
        raise Refusal(f"A newer version of Retiloop made {path}. Upgrade to restore it.")

    # The rows fit the tables of their own day, and migrating then brings them up to date.
    present.drop()
    _fill(migrate_to(migrations), path)
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    pause_after_restore()
    audit.record(None, "backup.restored", made_at=manifest["made_at"])
    return datetime.fromisoformat(manifest["made_at"])


def _fill(schema: Schema, path: Path) -> None:
    # Tables refer to each other in circles, so their keys are checked at the end.
    with _files_or_none() as put, connection.constraint_checks_disabled(), transaction.atomic():
        for name, content in tqdm(members(path), unit=" files", disable=None, leave=False):
            if name.startswith(TABLES):
                load(schema.apps.get_model(name.removeprefix(TABLES)), content)
            elif name.startswith(FILES):
                put(name.removeprefix(FILES), content)
        connection.check_constraints()


@contextmanager
def _files_or_none() -> Iterator[Callable[[str, IO[bytes]], None]]:
    """Stores files, and deletes them again after a failure.

    One that is there already stays, as when only the database moves. One that is cut short, as
    by a restore that was killed, is written again.
    """
    with TemporaryFile("w+", dir=settings.HOME) as written:

        def put(name: str, content: IO[bytes]) -> None:
            if default_storage.exists(name):
                with default_storage.open(name) as there:
                    if not _begins_with(content, there):
                        raise Refusal(
                            f"File storage holds another {name}. Restore to empty storage."
                        )
                if not content.read(1):
                    return
                default_storage.delete(name)
            written.write(f"{name}\n")
            default_storage.save(name, File(content))

        try:
            yield put
        except BaseException:
            written.seek(0)
            for line in written:
                default_storage.delete(line[:-1])
            raise


def _begins_with(whole: IO[bytes], part: IO[bytes]) -> bool:
    """Leaves `whole` at the end of what they share."""
    blocks = iter(partial(part.read, BLOCK), b"")
    return all(whole.read(len(block)) == block for block in blocks)
