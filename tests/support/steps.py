"""How much work SQLite does, counted in steps of its virtual machine, which no noise changes."""

from contextlib import contextmanager

import pytest
from django.db import connection


@contextmanager
def counting_steps():
    """Yields a list, which gains an item for every ten steps."""
    if connection.vendor != "sqlite":
        pytest.skip("counts the steps of SQLite's virtual machine")
    taken = []
    connection.connection.set_progress_handler(lambda: taken.append(1), 10)
    try:
        yield taken
    finally:
        connection.connection.set_progress_handler(None, 0)
