"""A very large project, made in seconds: ten photographs through the product, then copies in SQL.

Run inside a site, as `site.python("from benchmarks.large_project import build; build(1000)")`.
"""

from django.core.management.color import no_style
from django.db import connection, transaction

from annotation.grading.assignment import next_assignment
from annotation.grading.managing import queue_photographs
from annotation.grading.submission import submit_grade
from annotation.models import (
    Assignment,
    Consensus,
    FileName,
    Grade,
    MeasuredTraits,
    Patient,
    Photograph,
    Reading,
    ReadingRequest,
    UrgentFinding,
)
from tests.support.cast import MODERATE, NORMAL, Study

COPIED = [
    *(Patient, Photograph, FileName, MeasuredTraits),
    *(ReadingRequest, Assignment, Reading, Grade, Consensus, UrgentFinding),
]
TEMPLATE = 10
STRIDE = 20
"""More than the rows that the ten photographs have in any one table."""
PRIME = 2**31 - 1


@transaction.atomic
def build(count, *, graded=5, half_read=1, queued=True):
    """Of every ten photographs, alice and bob have `graded` some, and alice `half_read` more."""
    study = Study()
    ids = [photograph.pk for photograph in study.add_many(TEMPLATE)]
    queue_photographs(actor=None, project=study.project, ids=ids[: None if queued else graded])
    for name, share in [("alice", graded + half_read), ("bob", graded)]:
        member = study.project.memberships.get(user__username=name)
        for index in range(share):
            submit_grade(assignment=next_assignment(member), answers=[MODERATE, NORMAL][index % 2])
    multiply(count // TEMPLATE, STRIDE)
    return study


def multiply(times, stride):
    """Copy the photographs and their grades. `stride` is above every id that they have."""
    with connection.cursor() as cursor:
        for model in COPIED:
            fields = model._meta.concrete_fields
            columns = ", ".join(f'"{field.column}"' for field in fields)
            cursor.execute(
                f"INSERT INTO {model._meta.db_table} ({columns}) "
                f"WITH RECURSIVE copies(k) AS "
                f"(SELECT 1 UNION ALL SELECT k + 1 FROM copies WHERE k < {times - 1}) "
                f"SELECT {', '.join(_in_copy(field, stride) for field in fields)} "
                f"FROM copies CROSS JOIN (SELECT * FROM {model._meta.db_table}) AS source"
            )
        for statement in connection.ops.sequence_reset_sql(no_style(), COPIED):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")  # As its autovacuum would have, while the project grew.


def _in_copy(field, stride):
    """The SQL for this column's value in copy number k."""
    column = f'source."{field.column}"'
    refers_to = field.model if field.primary_key else field.related_model
    sqlite = connection.vendor == "sqlite"
    if refers_to is Assignment and not sqlite:
        return f"md5(k || {column}::text)::uuid"
    if refers_to is Assignment:
        return f"printf('%08x', k * 2654435761 % 4294967296) || substr({column}, 9)"
    if refers_to in COPIED:
        return f"{column} + k * {stride}"
    if field.name in ("fingerprint", "identifier", "name"):
        return f"substr(k || '-' || {column}, 1, {field.max_length})"
    if field is Patient._meta.get_field("key"):
        return f"k || '-' || {column}"
    if field.name in ("draw", "group"):  # Scattered, but equal in a copy where they were equal.
        return f"{column} % {PRIME} * (k * 2654435761 % {PRIME}) % {PRIME} * {PRIME}"
    return column
