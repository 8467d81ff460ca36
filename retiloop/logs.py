"""Log lines that say what went wrong and where, and nothing about whom.

An address can hold a patient's id or a password link, and an exception's message can quote any
row, cell or file name. So text is left out unless its source is known to be safe.
"""

import logging
import os
import traceback
from collections.abc import Iterator

from django.http import HttpRequest

from jobs.outages import Outage

OURS = {"retiloop", "frontend", "learning", "annotation", "inference", "methods", "imaging", "jobs"}
QUOTED = OURS | {"axes", "celery", "huggingface_hub", "kombu"}
"""The loggers whose messages are kept. Those of libraries never see patient data."""


class DiscreetFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name}: {_message(record)}"]
        refused = record.name.startswith("django.security.")  # The logger's name is the cause.
        if record.exc_info and record.exc_info[1] and not refused:
            lines += _traceback(record.exc_info[1])
        return "\n".join(lines)


def _message(record: logging.LogRecord) -> str:
    request = getattr(record, "request", None)
    if isinstance(request, HttpRequest):
        route = f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"
        return f"{getattr(record, 'status_code', '')} {request.method} {route}"
    if record.name.partition(".")[0] in QUOTED:
        return record.getMessage()
    if record.name == "py.warnings":
        # Such as "module.py:12: UserWarning", without what follows.
        return ": ".join(record.getMessage().split(": ")[:2])
    return f"{record.filename}:{record.lineno}, in {record.funcName}"


def _traceback(error: BaseException | None) -> Iterator[str]:
    """The error, and then what led to it."""
    seen: set[int] = set()
    while error and id(error) not in seen:
        yield "Which followed from:" if seen else "Traceback (most recent call last):"
        seen.add(id(error))
        yield from (frame.rstrip() for frame in traceback.format_tb(error.__traceback__))
        yield f"{type(error).__module__}.{type(error).__qualname__}{_reason(error)}"
        error = error.__cause__ or error.__context__


def _reason(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno:
        return f": {os.strerror(error.errno)}"
    # By name, as each database and broker has its own. Later lines can quote the statement.
    if isinstance(error, Outage) or type(error).__name__ == "OperationalError":
        return ": " + str(error).partition("\n")[0]
    return ""
