import logging
from typing import Any

from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created


class RetiloopConfig(AppConfig):
    name = "retiloop"

    def ready(self) -> None:
        from frontend.sessions import start_clocks
        from retiloop.celery import app

        user_logged_in.connect(start_clocks)
        connection_created.connect(_turn_off_jit)
        # `jobs` sends through whichever app is the default, from any thread.
        app.set_default()
        # A library's warning can quote the file that it read, so it too goes by `retiloop.logs`.
        logging.captureWarnings(True)


def _turn_off_jit(connection: BaseDatabaseWrapper, **signal: Any) -> None:
    """PostgreSQL takes longer to compile a query with many subqueries than to run it."""
    if connection.vendor == "postgresql":
        connection.connection.execute("SET jit = off", prepare=False)
