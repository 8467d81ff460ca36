import os
import subprocess
import sys

import pytest

from retiloop import threads


@pytest.fixture
def environment(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    monkeypatch.setattr(threads, "CPU_QUOTA", tmp_path / "cpu.max")
    return os.environ


@pytest.mark.parametrize(
    ("quota", "expected"),
    [("250000 100000\n", "3"), ("max 100000\n", None), ("9900000 100000\n", None), (None, None)],
)
def test_threads_wait_without_spinning_and_keep_to_a_containers_quota(environment, quota, expected):
    if quota:
        threads.CPU_QUOTA.write_text(quota)
    threads.share_cores()
    assert environment["OMP_WAIT_POLICY"] == "PASSIVE"
    assert environment.get("OMP_NUM_THREADS") == expected


def test_an_operators_own_variables_win(environment):
    threads.CPU_QUOTA.write_text("200000 100000\n")
    environment |= (own := {"OMP_WAIT_POLICY": "ACTIVE", "OMP_NUM_THREADS": "8"})
    threads.share_cores()
    assert own.items() <= environment.items()
    assert "GOMP_SPINCOUNT" not in environment


def test_the_command_line_sets_them_before_any_library_has_read_them():
    code = (
        "import os, sys, retiloop.cli; retiloop.cli.main();"
        "assert 'OMP_WAIT_POLICY' in os.environ and 'numpy' not in sys.modules"
    )
    unset = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    subprocess.run([sys.executable, "-c", code], env=unset, capture_output=True, check=True)
