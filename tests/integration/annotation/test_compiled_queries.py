"""What a grader's requests cost, and that keeping their SQL never keeps an answer."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.db.models.sql.compiler import SQLCompiler
from django.utils import timezone

from annotation import bulk
from annotation.compiled import compiled_once
from annotation.grading.managing import queue_photographs
from annotation.models import Assignment, Membership, Photograph, Reading, User
from tests.support.cast import NORMAL
from tests.support.graded import add_pool


@pytest.fixture
def compilations(monkeypatch):
    """The models that Django has built a SELECT for."""
    models, as_sql = [], SQLCompiler.as_sql

    def recording(compiler, *arguments, **options):
        models.append(compiler.query.model)
        return as_sql(compiler, *arguments, **options)

    monkeypatch.setattr(SQLCompiler, "as_sql", recording)
    return models


@contextmanager
def recorded_queries():
    """Without the savepoints that stand for a transaction in a test."""
    queries = []

    def recording(execute, sql, parameters, *more):
        if "SAVEPOINT" not in sql:
            queries.append(sql)
        return execute(sql, parameters, *more)

    with connection.execute_wrapper(recording):
        yield queries


def queue(study, count):
    ids = [photograph.pk for photograph in study.add_many(count)]
    queue_photographs(actor=None, project=study.project, ids=ids)


def test_next_and_submit_run_few_queries_and_compile_none(study, compilations):
    def cost(person):
        compilations.clear()
        with recorded_queries() as queries:
            person.grade()
        return len(queries), len(compilations)

    queue(study, 3)
    study.alice.grade(), study.bob.grade()
    first_grade, second_grade = cost(study.alice), cost(study.bob)
    study.add_many(2)
    study.alice.grade(), study.alice.grade()
    drawn_at_random = cost(study.alice)
    assert [first_grade, second_grade, drawn_at_random] == [(30, 0), (32, 0), (37, 0)]


def test_a_stored_thumbnail_runs_five_queries_and_compiles_none(study, compilations):
    address = f"photographs/{study.add().pk}/picture/"
    study.maria.open(address, size="thumbnail")
    compilations.clear()
    with recorded_queries() as queries:
        assert study.maria.open(address, size="thumbnail").status_code == 200
    assert (len(queries), compilations) == (5, [])


@pytest.mark.parametrize(
    ("revoke", "status"),
    [
        (lambda: Session.objects.all().delete(), 401),
        (lambda: Session.objects.update(expire_date=timezone.now() - timedelta(seconds=1)), 401),
        (lambda: User.objects.update(is_active=False), 401),
        (lambda: Membership.objects.update(grader=False), 404),
    ],
    ids=["session ended", "session expired", "account deactivated", "role taken away"],
)
def test_access_ends_with_the_very_next_request(study, revoke, status):
    study.add_many(2)
    study.alice.grade()
    held = study.alice.next()
    revoke()
    assert study.alice.act(held, "grade", answers=NORMAL).status_code == status
    assert study.alice.post("queue/next/").status_code == status


def test_a_photograph_whose_id_fits_no_column_is_missing(study):
    assert study.maria.open(f"photographs/{2**63}/picture/").status_code == 404


def test_a_compiled_query_reads_what_its_queryset_reads(study):
    def with_pass(pk, after):
        assignments = Assignment.objects.filter(pk=pk, ends_at__gt=after)
        return assignments.select_related("reading", "request__photograph__consensus")

    def outlines(ids, *, flat):
        photographs = Photograph.objects.filter(pk__in=bulk.among(ids)).order_by("pk")
        return photographs.values_list("outline", flat=flat)

    def described(assignment):
        photograph = assignment.request.photograph
        rows = [assignment, assignment.reading, photograph]
        return [vars(row) | {"_state": None} for row in rows], photograph.consensus

    ids = [photograph.pk for photograph in study.add_many(3)]
    study.alice.next(), study.bob.next()
    compiled = compiled_once(with_pass)
    for pk, ends_at in Assignment.objects.values_list("pk", "ends_at"):
        before = ends_at - timedelta(microseconds=1)
        [found] = compiled(pk, before)
        assert described(found) == described(with_pass(pk, before).get())
        assert compiled(pk, ends_at) == []
    compiled = compiled_once(outlines)
    for some in [], ids[:1], ids[1:2], ids:
        for flat in True, False:
            assert compiled(some, flat=flat) == list(outlines(some, flat=flat))


@pytest.mark.skipif(connection.vendor != "postgresql", reason="only it counts the rows it reads")
def test_the_next_reading_is_found_without_reading_the_queue(study):
    def readings_read():
        cursor.execute(
            "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = %s",
            [Reading._meta.db_table],
        )
        return cursor.fetchone()[0]

    ids = [photograph.pk for photograph in add_pool(study.project, 2000)]
    queue_photographs(actor=None, project=study.project, ids=ids)
    with connection.cursor() as cursor:
        # A table this small is scanned whatever its indexes, unless that is forbidden.
        cursor.execute("ANALYZE; SET LOCAL enable_seqscan = off")
        before = readings_read()
        assert study.alice.next()["id"]
        assert readings_read() - before < 100


@pytest.mark.skipif(connection.vendor != "postgresql", reason="only it compiles queries")
def test_postgresql_compiles_no_query(db):
    with connection.cursor() as cursor:
        cursor.execute("SHOW jit")
        assert cursor.fetchone() == ("off",)


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite keeps every plan")
def test_a_query_is_planned_once_with_its_constants_as_they_are(study):
    @compiled_once
    def named(project):
        return Photograph.objects.filter(project=project, name="100%s 'sure'").values_list("name")

    study.add(name="100%s 'sure'"), study.add()
    assert named(study.project.pk) == named(study.project.pk) == [("100%s 'sure'",)]
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_prepared_statements WHERE statement ~ 'sure'")
        assert cursor.fetchone() == (1,)
