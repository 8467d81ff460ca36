"""Keeping a few child processes alive, and leaving none behind."""

import logging
import subprocess
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from types import TracebackType
from typing import Self

logger = logging.getLogger(__name__)

GRACE_SECONDS = 5
# Its input is a pipe from the supervisor, which closes however that process ends.
GUARD = ["sh", "-c", "read line; kill -KILL 0"]


class Supervisor:
    def __init__(self) -> None:
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._guards: dict[str, subprocess.Popen[bytes]] = {}
        self._launches: dict[str, tuple[Sequence[str], Sequence[int]]] = {}

    def __enter__(self) -> Self:
        return self

    @property
    def pids(self) -> dict[str, int]:
        return {name: child.pid for name, child in self._children.items()}

    def start(self, name: str, command: Sequence[str], inherit: Sequence[int] = ()) -> int:
        """Start a child that inherits these descriptors, and return its process id."""
        self._launches[name] = command, inherit
        # In a group of its own, so that its guard can end its descendants with it.
        child = self._children[name] = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, pass_fds=inherit, process_group=0
        )
        self._guards[name] = subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=child.pid)
        return child.pid

    def stop(self, name: str) -> int:
        """End a child for good, and return its process id."""
        self._stop([name])
        return self._children.pop(name).pid

    def restart_dead(self) -> list[int]:
        """Restart the children that have died, and return their process ids."""
        dead = {name: child for name, child in self._children.items() if child.poll() is not None}
        for name, child in dead.items():
            logger.warning("The %s process ended (%s). Restarting it.", name, child.returncode)
            self._end(name)
            self.start(name, *self._launches[name])
        return [child.pid for child in dead.values()]

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._stop(self._children)

    def _stop(self, names: Collection[str]) -> None:
        for name in names:
            self._children[name].terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        for name in names:
            with suppress(subprocess.TimeoutExpired):
                self._children[name].wait(max(0, deadline - time.monotonic()))
            self._end(name)

    def _end(self, name: str) -> None:
        self._guards[name].communicate()
        self._children[name].wait()
