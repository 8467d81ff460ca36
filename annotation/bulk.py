"""Naming, reading and writing many rows with one statement.

Django's `bulk_create` builds a model and compiles an expression for every value, and `bulk_update`
a CASE for every column. Both take several times as long as the database does to store the rows.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Exists, Field, JSONField, Model, OuterRef, QuerySet, TextField
from django.db.models.base import ModelState
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast

from annotation.chunks import in_chunks

MOST_PARAMETERS = 30_000

Row = Mapping[str, Any]
"""Values by the name of their attribute, such as `photograph_id`."""
Stored = TypeVar("Stored", bound=Model)


def among(ids: Collection[int]) -> RawSQL:
    """The ids for an `__in` filter. Given a list, Django compiles each of them on its own."""
    return RawSQL(", ".join(["%s"] * len(ids)) or "NULL", list(ids))


def by_id(rows: QuerySet[Stored], ids: Collection[int]) -> QuerySet[Stored]:
    """As `rows.filter(pk__in=ids)`, but certain to look up each id.

    SQLite has no statistics, so it takes an index on a project and a state to be narrower than a
    long list of ids. It would read every row in that state, again for each chunk.
    """
    named = rows.model._default_manager.filter(pk__in=among(ids))
    return named.filter(Exists(rows.filter(pk=OuterRef("pk"))))


def as_text(field: str) -> Cast:
    """A field unparsed: JSON whose equal values can be parsed once, or a time in UTC."""
    return Cast(field, TextField())


def read(rows: QuerySet[Stored], names: Collection[str], **related: Model) -> list[Stored]:
    """As `rows.only(*names)`, but quicker. All of them point to the `related` objects.

    The instances are filled as a pickle's are, without `__init__`.
    """
    instances = []
    for values in rows.values("id", *names):
        instance, state = rows.model.__new__(rows.model), ModelState()
        vars(state).update(adding=False, db=DEFAULT_DB_ALIAS, fields_cache=related.copy())
        vars(instance).update(values, _state=state)
        instances.append(instance)
    return instances


def insert(prototype: Model, rows: Sequence[Row], *, ignore_conflicts: bool = False) -> list[int]:
    """Store a copy of the unsaved `prototype` for each row, with the row's values in place.

    Returns the new ids in order. All rows give values for the same fields.
    """
    if not rows:
        return []
    options, connection = prototype._meta, connections[DEFAULT_DB_ALIAS]
    quote = connection.ops.quote_name
    fields = [field for field in options.concrete_fields if field is not options.auto_field]
    columns = [
        _prepared(field, [row[field.attname] for row in rows])
        if field.attname in rows[0]
        else _prepared(field, [field.pre_save(prototype, add=True)]) * len(rows)
        for field in fields
    ]
    names = ", ".join(quote(str(field.column)) for field in fields)
    placeholders = f"({', '.join(['%s'] * len(fields))})"
    ids = []
    with connection.cursor() as cursor:
        for chunk in in_chunks(zip(*columns, strict=True), MOST_PARAMETERS // len(fields)):
            cursor.execute(
                f"INSERT INTO {quote(options.db_table)} ({names}) "
                f"VALUES {', '.join([placeholders] * len(chunk))} "
                f"{'ON CONFLICT DO NOTHING ' if ignore_conflicts else ''}RETURNING id",
                list(chain.from_iterable(chunk)),
            )
            # Ids rise from row to row, but SQLite may return them in any order.
            ids += sorted(pk for (pk,) in cursor.fetchall())
    return ids


def update(model: type[Model], names: Collection[str], rows: Sequence[Row]) -> None:
    """Store these values of each row, which has its `id` too. The caller opens a transaction."""
    if not rows or not names:
        return
    options, connection = model._meta, connections[DEFAULT_DB_ALIAS]
    quote = connection.ops.quote_name
    fields = [field for field in options.concrete_fields if field.attname in names]
    columns = [
        _prepared(field, [row[field.attname] for row in rows]) for field in [*fields, options.pk]
    ]
    settings = ", ".join(f"{quote(str(field.column))} = %s" for field in fields)
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {quote(options.db_table)} SET {settings} WHERE id = %s",
            list(zip(*columns, strict=True)),
        )


def add(instance: Stored) -> Stored:
    """As `save()` of a new row, in a third of the time. It is for what every grade writes."""
    [new_id] = insert(instance, [{}])
    instance.pk = instance.pk or new_id
    instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
    return instance


def save(instance: Model, *names: str) -> None:
    """As `save(update_fields=names)`, in a third of the time."""
    fields: list[Any] = [instance._meta.get_field(name) for name in names]
    update(type(instance), [field.attname for field in fields], [vars(instance)])


def _prepared(field: "Field[Any, Any]", values: list[Any]) -> list[Any]:
    """The values as the database takes them. An object that rows share is converted once."""
    if not isinstance(field, JSONField) and set(map(type, values)) <= {int, str, type(None)}:
        return values
    connection = connections[DEFAULT_DB_ALIAS]
    distinct = {id(value): value for value in values}
    prepared = {key: field.get_db_prep_save(value, connection) for key, value in distinct.items()}
    return [prepared[id(value)] for value in values]
