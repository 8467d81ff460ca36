"""How the threads of torch, FAISS and NumPy share the machine. They read this as they load."""

import math
import os
from pathlib import Path

BRIEF_SPINNING = {
    "OMP_WAIT_POLICY": "PASSIVE",
    "GOMP_SPINCOUNT": "2000",  # In place of 300,000. It still spans the gap between two layers.
    "OPENBLAS_THREAD_TIMEOUT": "17",  # As a power of two, in cycles, in place of 26.
}
"""A thread that waits by spinning takes the core from the very thread that it is waiting for."""

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def share_cores() -> None:
    """Set the defaults for this process and its children. The operator's own variables win."""
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in BRIEF_SPINNING.items():
            os.environ.setdefault(name, value)
    if cores := _cores_in_quota():
        os.environ.setdefault("OMP_NUM_THREADS", str(cores))


def _cores_in_quota() -> int | None:
    """A container's limit, if it is below the cores that it sees and would start threads for."""
    try:
        quota, period = map(int, CPU_QUOTA.read_text().split())
    except (OSError, ValueError):  # It is not Linux, or the quota is "max".
        return None
    cores = math.ceil(quota / period)
    return cores if cores < len(os.sched_getaffinity(0)) else None
