"""`./run`, with a script standing in for Python, so that nothing is installed."""

import re
import shutil
import subprocess

import pytest

from tests.support.site import ROOT

PYTHON = """#!/bin/sh
case "$*" in
    *version_info*) exit {too_old} ;;
    *"-m venv --clear"*) for venv; do :; done
        rm -rf "$venv"; mkdir -p "$venv/bin"; cp "$0" "$venv/bin/python"; cp "$0" "$venv/bin/pip" ;;
    install*) echo "$*" >>"$0.log"; exit {too_old} ;;
    *) echo ran under {version} ;;
esac
"""


@pytest.fixture
def run(tmp_path):
    for name in ("run", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    for version, too_old in {"3.10": 1, "3.11": 0}.items():
        (tmp_path / version).write_text(PYTHON.format(version=version, too_old=too_old))
        (tmp_path / version).chmod(0o755)

    def run(version, command="serve", **settings):
        environment = {"PYTHON": tmp_path / version, "PATH": "/usr/bin:/bin"} | settings
        arguments = [tmp_path / "run", command]
        return subprocess.run(arguments, env=environment, capture_output=True, text=True)

    return run


def test_an_old_python_is_refused_before_anything_is_made(run, tmp_path):
    refused = run("3.10")
    assert (refused.returncode, "needs Python 3.11" in refused.stderr) == (1, True)
    assert not (tmp_path / ".venv").exists()
    assert run("3.11").stdout == "ran under 3.11\n"


def test_an_environment_that_an_old_python_left_is_made_again(run, tmp_path):
    subprocess.run([tmp_path / "3.10", "-m", "venv", "--clear", tmp_path / ".venv"], check=True)
    assert run("3.11").stdout == "ran under 3.11\n"


def test_nothing_is_installed_again_after_the_tests(run):
    assert "Installing" in run("3.11", "test").stderr
    assert run("3.11").stderr == ""


def test_torch_comes_first_from_the_chosen_index_which_is_remembered(run, tmp_path):
    def installs(**settings):
        log.write_text("")
        assert run("3.11", **settings).stdout == "ran under 3.11\n"
        return log.read_text().splitlines()

    run("3.11")
    log = tmp_path / ".venv/bin/pip.log"
    assert "--index-url" not in log.read_text()
    torch, rest = installs(RETILOOP_TORCH_INDEX="file:///cpu")
    assert re.search(
        r"--index-url file:///cpu --force-reinstall torch~=\S+ torchvision~=\S+$", torch
    )
    assert "--index-url" not in rest
    assert installs() == installs(RETILOOP_TORCH_INDEX="file:///cpu") == []
    with (tmp_path / "requirements.txt").open("a") as requirements:
        requirements.write("# An upgrade\n")
    assert installs() == [torch.replace(" --force-reinstall", ""), rest]
