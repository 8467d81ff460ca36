"""A clock that never goes back, for the times that say which of two changes came first.

Exports, blinding and staleness compare such times, and the server's own clock can be set back. So
a time from here is later than every one that is stored in a field whose default is `now`. Each such
field needs an index.
"""

from datetime import UTC, datetime, timedelta
from functools import cache

from django.apps import apps
from django.db import connection
from django.db.models import DateTimeField
from django.utils import timezone

from annotation.compiled import fetch_planned

TICK = timedelta(microseconds=1)


def now() -> datetime:
    """The server's time or, while that is behind the latest stored time, a microsecond after it."""
    [(latest,)] = fetch_planned(_latest_time_query())
    if latest is None:
        return timezone.now()
    # SQLite gives text, and PostgreSQL a datetime. Both are in UTC.
    latest = datetime.fromisoformat(str(latest)).replace(tzinfo=UTC)
    return max(timezone.now(), latest + TICK)


def start_of_today() -> datetime:
    return timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)


@cache
def _latest_time_query() -> str:
    """The SQL that finds the latest stored time.

    In SQL: every change runs it, and the ORM is slower to build it than to run it.
    """
    quote = connection.ops.quote_name
    maxima = (
        f"SELECT max({quote(field.name)}) AS latest FROM {quote(model._meta.db_table)}"
        for model in apps.get_models()
        for field in model._meta.local_concrete_fields
        if isinstance(field, DateTimeField) and field.default is now
    )
    return f"SELECT max(latest) FROM ({' UNION ALL '.join(maxima)}) AS maxima"
