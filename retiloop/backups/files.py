"""The files that rows name. Anything else in storage is a leftover or a cache."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from django.core.files.storage import default_storage
from django.db.models import FileField

from annotation.files import hash_in, sha256_of
from retiloop.backups.schema import Table

IN_TEXT_COLUMNS = {"learning.tuning": ["checkpoint", "weights"]}
HASHED_IN_ROW = {("annotation.photograph", "original"), ("annotation.snapshot", "file")}
"""These rows have a `sha256`. Other files carry theirs in their name, if they have one."""


class StoredFile(NamedTuple):
    table: Table
    column: str
    row: object
    name: str
    sha256: str | None = None

    def __str__(self) -> str:
        return f"{self.name} ({self.table._meta.verbose_name} {self.row})"

    def is_still_named(self) -> bool:
        """Whether a row still names the file. If none does, the file was deleted on purpose."""
        return self.table._base_manager.filter(pk=self.row, **{self.column: self.name}).exists()


def files_of(tables: Iterable[Table]) -> Iterator[StoredFile]:
    for table in tables:
        label, fields = table._meta.label_lower, table._meta.local_concrete_fields
        columns = [field.name for field in fields if isinstance(field, FileField)]
        for column in {*columns, *IN_TEXT_COLUMNS.get(label, [])}:
            hashes = ["sha256"] if (label, column) in HASHED_IN_ROW else []
            rows = table._base_manager.order_by("pk").values_list("pk", column, *hashes)
            for pk, name, *known in rows.iterator():
                if name:
                    yield StoredFile(table, column, pk, name, *(known or [hash_in(name)]))


def fault_of(file: StoredFile) -> str | None:
    try:
        with default_storage.open(file.name) as content:
            return "Changed" if file.sha256 and sha256_of(content) != file.sha256 else None
    except FileNotFoundError:
        return "Missing"
    except OSError as error:
        return f"Unreadable ({error.strerror})"
