"""Queries that are compiled once, for the requests that every grader makes all day.

Django takes ten times as long to build a simple query's SQL as the database takes to run it. So
only the SQL is kept. The rows are read afresh at every call.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache, lru_cache, wraps
from itertools import count
from typing import Any, Generic, ParamSpec, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Model, QuerySet
from django.db.models.query import FlatValuesListIterable, get_related_populators

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

MOST_VARIANTS = 1024
MOST_PLANNED_PARAMETERS = 8
"""More are a long list of ids, whose length seldom comes again."""


def compiled_once(build: Callable[Arguments, QuerySet[Any, Row]]) -> Callable[Arguments, list[Row]]:
    """Turn a function that builds a queryset into one that returns its rows.

    The rows are models, with their `select_related`, or those of a `values_list`.

    - Positional arguments become the SQL's parameters, so `build` can only pass them on to the
      ORM. Each is an id, a text or a time, or a list of ids for `bulk.among`.
    - Keyword arguments may shape the query, which is compiled for each of their values.
    - Nothing else that varies may go into the query, such as the time of day.
    """

    @lru_cache(MOST_VARIANTS)
    def variant(lengths: tuple[int | None, ...], **options: Any) -> _Statement[Row]:
        parameters = map(_parameter, count())
        stand_ins = [
            next(parameters) if length is None else [next(parameters) for _ in range(length)]
            for length in lengths
        ]
        return _Statement(build(*stand_ins, **options))  # type: ignore[arg-type]

    @wraps(build)
    def rows(*arguments: Arguments.args, **options: Arguments.kwargs) -> list[Row]:
        lengths = tuple(len(each) if isinstance(each, list) else None for each in arguments)
        statement = variant(lengths, **options)  # type: ignore[arg-type]
        return statement.run(list(_flattened(arguments)))

    return rows


def fetch_planned(sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
    """A query's rows. PostgreSQL keeps its plan, which takes longer to make than to carry out."""
    connection: Any = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        # Django's log of queries cannot name a prepared statement.
        is_planned = len(parameters) <= MOST_PLANNED_PARAMETERS and not connection.queries_logged
        if connection.vendor == "postgresql" and is_planned:
            # Django's own cursor binds in the client, and so never prepares a statement.
            cursor.cursor = connection.Database.Cursor(connection.connection)
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


class _Parameter(Expression):
    """Stands in the compiled query for one of a call's values."""

    def __init__(self, position: int) -> None:
        super().__init__()
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


_parameter = cache(_Parameter)
"""Shared, so that the variants for long lists take little memory."""


class _Statement(Generic[Row]):
    """A queryset's SQL, and what Django works out from it to read the rows."""

    def __init__(self, queryset: QuerySet[Any, Row]) -> None:
        compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.parameters = compiler.as_sql()
        if compiler.connection.vendor == "postgresql":
            self._write_out_constants(compiler.connection)
        columns = [column for column, *_ in compiler.select]
        self.converters = compiler.get_converters(columns)
        self.flat = queryset._iterable_class is FlatValuesListIterable
        self.model: type[Model] | None = None
        if queryset.query.default_cols:
            self.model, own = queryset.model, compiler.klass_info["select_fields"]
            self.own = slice(own[0], own[-1] + 1)
            self.names = [column.target.attname for column in columns[self.own]]
            self.related = get_related_populators(  # type: ignore[call-arg]  # Django 6's stubs
                compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS
            )

    def run(self, values: Sequence[Any]) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]
        parameters = [
            _adapted(values[each.position], connection) if type(each) is _Parameter else each
            for each in self.parameters
        ]
        return [self._read(list(row), connection) for row in fetch_planned(self.sql, parameters)]

    def _write_out_constants(self, connection: Any) -> None:
        """A plan that is kept can use a partial index only if it sees the query's constants."""
        texts = (
            "%s" if type(each) is _Parameter else _literal(each, connection)
            for each in self.parameters
        )
        self.sql = self.sql.replace("%%", "%%%%") % tuple(texts)
        self.parameters = [each for each in self.parameters if type(each) is _Parameter]

    def _read(self, row: list[Any], connection: Any) -> Any:
        for position, (converters, column) in self.converters.items():
            for convert in converters:
                row[position] = convert(row[position], column, connection)
        if self.model is None:
            return row[0] if self.flat else tuple(row)
        instance = self.model.from_db(DEFAULT_DB_ALIAS, self.names, row[self.own])
        for related in self.related:
            related.populate(row, instance)
        return instance


def _flattened(arguments: Sequence[Any]) -> Iterator[Any]:
    for each in arguments:
        yield from each if isinstance(each, list) else [each]


def _literal(value: Any, connection: Any) -> str:
    return str(connection.ops.compose_sql("%s", [value])).replace("%", "%%")


def _adapted(value: Any, connection: Any) -> Any:
    """The value as the database takes it. SQLite has no type for a time or a UUID."""
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    if isinstance(value, UUID) and not connection.features.has_native_uuid_field:
        return value.hex
    return value
