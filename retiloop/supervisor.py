"""Keeping a few child processes alive, and leaving none behind."""

import logging
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import TracebackType
from typing import Self

logger = logging.getLogger(__name__)

GRACE_SECONDS = 5


class Supervisor:
    def __init__(self, commands: Mapping[str, Sequence[str]], *, inherit: Sequence[int] = ()):
        self._commands, self._inherit = commands, inherit
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        for name in self._commands:
            self._start(name)
        return self

    @property
    def pids(self) -> list[int]:
        return [child.pid for child in self._children.values()]

    def restart_dead(self) -> None:
        for name, child in self._children.items():
            if child.poll() is not None:
                logger.warning(
                    "The %s ended with status %s. Restarting it.", name, child.returncode
                )
                _kill_group(child)
                self._start(name)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        for child in self._children.values():
            child.terminate()
        # A worker would finish its job first. It need not: the job is picked up again.
        deadline = time.monotonic() + GRACE_SECONDS
        for child in self._children.values():
            with suppress(subprocess.TimeoutExpired):
                child.wait(max(0, deadline - time.monotonic()))
            _kill_group(child)
            child.wait()

    def _start(self, name: str) -> None:
        # In a group of its own, so that its descendants can be ended with it.
        self._children[name] = subprocess.Popen(
            self._commands[name], stdin=subprocess.DEVNULL, pass_fds=self._inherit, process_group=0
        )


def _kill_group(child: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
