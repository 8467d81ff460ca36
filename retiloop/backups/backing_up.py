"""Writing a backup while the server runs."""

import json
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile

from django.core.files.storage import default_storage
from django.utils import timezone
from tqdm import tqdm

from annotation.chunks import in_chunks
from annotation.errors import Refusal
from retiloop.backups.archive import FILES, TABLES, Writer, new_archive
from retiloop.backups.files import StoredFile, files_of
from retiloop.backups.schema import Schema, snapshot
from retiloop.backups.tables import dump

ATTEMPTS = 3
LEFT_OUT = {"sessions.session", "frontend.submission"}
"""Whoever read a backup could sign in with them."""

Faults = list[tuple[str, StoredFile]]


class _Overtaken(Exception):
    """The server has deleted a file that the snapshot names."""


def back_up(path: Path) -> Faults:
    """Write a backup, and return the files that storage has lost or changed.

    It is made all the same.
    """
    if path.exists():
        raise Refusal(f"{path} exists already.")
    for _ in range(ATTEMPTS):
        try:
            with new_archive(path) as archive:
                schema, faults = _write(archive, scratch=path.parent)
        except _Overtaken:
            continue
        schema.apps.get_model("annotation.auditentry")._base_manager.create(action="backup.made")
        return faults
    raise Refusal(f"The server deleted files during each of {ATTEMPTS} attempts. Try again later.")


def _write(archive: Writer, scratch: Path) -> tuple[Schema, Faults]:
    with TemporaryFile("w+", dir=scratch) as originals:
        with snapshot():
            schema = Schema.of_database()
            if schema.is_empty():
                raise Refusal("There is nothing to back up. Are these the server's settings?")
            archive.add_manifest(made_at=timezone.now().isoformat(), migrations=schema.migrations)
            photographs = schema.apps.get_model("annotation.photograph")
            # Rounds and feeds delete these as they go, so they are copied at once.
            others = sorted(set(schema.tables) - {photographs}, key=_short_lived_first)
            faults = _add_files(archive, files_of(others))
            for table in tqdm(schema.tables, unit=" tables", disable=None, leave=False):
                if table._meta.label_lower not in LEFT_OUT:
                    with TemporaryFile(dir=scratch) as rows:
                        dump(table, rows)
                        archive.add(TABLES + table._meta.label_lower, rows)
            for chunk in in_chunks(files_of([photographs]), 1000):
                print(json.dumps([file[1:] for file in chunk]), file=originals)
        # Photographs can take hours, and a snapshot held for so long would bloat the database.
        originals.seek(0)
        noted = (StoredFile(photographs, *rest) for line in originals for rest in json.loads(line))
        faults += _add_files(archive, noted)
    if not all(file.is_still_named() for _, file in faults):
        raise _Overtaken
    return schema, faults


def _short_lived_first(table: type) -> tuple[bool, str]:
    return table.__name__ not in ("Arrival", "Tuning"), table.__name__


def _add_files(archive: Writer, files: Iterable[StoredFile]) -> Faults:
    faults = []
    for file in tqdm(files, unit=" files", disable=None, leave=False):
        try:
            content = default_storage.open(file.name)
        except FileNotFoundError:
            faults.append(("Missing", file))
            continue
        with content:
            copied = archive.add(FILES + file.name, content)
        # Unnoticed, a rotten file would in time replace its sound copies in older backups.
        if file.sha256 and copied != file.sha256:
            faults.append(("Changed", file))
    return faults
