"""What starting a command imports. Each of these modules adds from a tenth of a second to five."""

import json
import subprocess
import sys

import pytest
from django.core.management import get_commands, load_command_class

from retiloop.cli import list_commands
from tests.support.site import ROOT

NETWORKS = {"torch", "timm", "faiss", "sklearn"}
SCIPY = {
    f"scipy.{name}" for name in ("linalg", "ndimage", "optimize", "sparse", "special", "stats")
}
HEAVY = NETWORKS | SCIPY | {"matplotlib", "openpyxl", "pydicom", "sqlalchemy"}
SMALL = "add_member add_project add_token add_user alive backup set_model verify web"
OURS = {
    n: app for n, app in get_commands().items() if app in ("retiloop", "annotation", "learning")
}
STARTS = """
import json, sys
from retiloop.cli import main
for arguments in json.loads(sys.argv[1]):
    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit as exit:
        assert not exit.code
    print(*sys.modules, file=sys.stderr)
"""


def imported_by(site, *commands):
    """The modules that are loaded after each of these, as they run in turn in one process."""
    done = subprocess.run(
        [sys.executable, "-c", STARTS, json.dumps(commands)],
        env=site.environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    return [set(line.split()) for line in done.stderr.splitlines()]


def test_the_list_of_commands_and_small_commands_import_nothing_heavy(site):
    listing, *_, small = imported_by(site, ["--help"], *([n, "--help"] for n in SMALL.split()))
    assert not listing & (HEAVY | {"numpy", "pydantic", "celery"})
    assert not small & HEAVY


@pytest.mark.slow
def test_no_command_imports_a_network_before_it_needs_one(site):
    *_, everything = imported_by(site, *([name, "--help"] for name in OURS if name != "test"))
    assert not everything & NETWORKS


def test_the_list_gives_the_first_sentence_of_each_commands_help(capsys):
    list_commands()
    listed = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines()[2:])
    helps = {name: load_command_class(app, name).help for name, app in OURS.items()}
    assert listed == {name: text.split(". ")[0].removesuffix(".") for name, text in helps.items()}
