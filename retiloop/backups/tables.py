"""A table as gzipped JSON lines, which mean the same to SQLite and PostgreSQL.

The first line names the columns, and the highest id ever given out: the audit trail and the shards
hold the ids of erased photographs, so those must not be given again.
"""

import gzip
import json
from base64 import b64encode
from collections.abc import Callable, Sequence
from datetime import time
from operator import call
from typing import IO, Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import BooleanField, DateTimeField, JSONField, Max, UUIDField

from annotation.bulk import as_text
from annotation.chunks import in_chunks
from retiloop.backups.schema import Table

ROWS_AT_ONCE = 200
BYTES_AT_ONCE = 1 << 20
BOOLEANS = {"1": "true", "0": "false", "true": "true", "false": "false", None: "null"}
"""By the text that SQLite or PostgreSQL gives."""


class _Exact(DjangoJSONEncoder):
    def default(self, value: Any) -> Any:
        if isinstance(value, time):
            return value.isoformat()  # Django's own stops at milliseconds.
        if isinstance(value, bytes | memoryview):
            return b64encode(value).decode()
        return super().default(value)


def dump(table: Table, file: IO[bytes]) -> None:
    """Rows are encoded a column at a time, and what the database holds as text is not parsed."""
    fields = [field for field in table._meta.local_concrete_fields if not field.generated]
    head = {"columns": [field.attname for field in fields], "last_id": _last_id(table)}
    selected, encoders = zip(*map(_read_and_encoded, fields), strict=True)
    rows = table._base_manager.order_by("pk").values_list(*selected).iterator(ROWS_AT_ONCE)
    with gzip.open(file, "wt", compresslevel=1, encoding="utf-8") as lines:
        lines.write(json.dumps(head, separators=(",", ":")) + "\n")
        for chunk in in_chunks(rows, ROWS_AT_ONCE):
            cells = map(call, encoders, zip(*chunk, strict=True))
            lines.write("[" + "]\n[".join(map(",".join, zip(*cells, strict=True))) + "]\n")


def _read_and_encoded(field: Any) -> tuple[Any, Callable[[Sequence[Any]], list[str]]]:
    """What to select for this column, and the function that gives each value's JSON."""
    if isinstance(field, JSONField):
        return as_text(field.attname), _documents
    if isinstance(field, DateTimeField):
        return as_text(field.attname), _times
    if isinstance(field, BooleanField):
        return as_text(field.attname), _booleans
    is_uuid = isinstance(field.target_field if field.is_relation else field, UUIDField)
    return as_text(field.attname) if is_uuid else field.attname, _scalars


def _scalars(values: Sequence[Any]) -> list[str]:
    """JSON escapes a line break in text, so only the separators are left to split at."""
    return _Exact(separators=("\n", ":")).encode(values)[1:-1].split("\n")


def _documents(texts: Sequence[str | None]) -> list[str]:
    return [text.replace("\n", " ") if text else "null" for text in texts]


def _booleans(texts: Sequence[str | None]) -> list[str]:
    return [BOOLEANS[text] for text in texts]


def _times(texts: Sequence[str | None]) -> list[str]:
    """Both databases give UTC, which PostgreSQL marks with +00 and SQLite leaves unsaid."""
    return [f'"{t[:10]}T{t[11:].removesuffix("+00")}+00:00"' if t else "null" for t in texts]


def load(table: Table, file: IO[bytes]) -> None:
    """Insert a table's rows in SQL, since saving a model would stamp it with the present time."""
    database = connections[DEFAULT_DB_ALIAS]
    quote = database.ops.quote_name
    with gzip.open(file) as lines, database.cursor() as cursor:
        head = json.loads(lines.readline())
        fields = [table._meta.get_field(name) for name in head["columns"]]
        insert = (
            f"INSERT INTO {quote(table._meta.db_table)} "
            f"({', '.join(quote(field.column) for field in fields)}) "
            f"VALUES ({', '.join(['%s'] * len(fields))})"
        )

        def values(line: bytes) -> list[Any]:
            cells = zip(fields, json.loads(line), strict=True)
            return [
                field.get_db_prep_save(field.to_python(cell), database) for field, cell in cells
            ]

        while batch := lines.readlines(BYTES_AT_ONCE):
            cursor.executemany(insert, [values(line) for line in batch])
    if head["last_id"]:
        _set_last_id(table, head["last_id"])


def _last_id(table: Table) -> int:
    if not (key := table._meta.auto_field):
        return 0
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute(
                "SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table._meta.db_table]
            )
        else:
            query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(query, [table._meta.db_table, key.column])
        [given] = cursor.fetchone()
    return max(given or 0, table._base_manager.aggregate(last=Max("pk", default=0))["last"])


def _set_last_id(table: Table, number: int) -> None:
    name, column = table._meta.db_table, table._meta.pk.column
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [name])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [name, number])
        else:
            query = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
            cursor.execute(query, [name, column, number])
