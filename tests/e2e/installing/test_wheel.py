"""The quick part of `python -m tests.e2e.installing.whole_loop`."""

import tomllib
import zipfile

import pytest

from tests.e2e.installing.installed import Installed, build_wheel, sources
from tests.support.site import ROOT

PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["mypy"]["packages"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("wheel"))


def test_the_wheel_holds_every_file_of_every_package_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == {name for name in sources() if name.partition("/")[0] in [*PACKAGES, "docs"]}


def test_the_installed_command_runs_on_the_installed_code(wheel, tmp_path):
    site = Installed(tmp_path, wheel)
    places = site.python(f"""
        from importlib import import_module
        from django.contrib.staticfiles.finders import find
        from django.core.management import call_command
        from django.template.loader import get_template
        import io
        from frontend.manual import manual_contents, manual_files
        call_command("add_project", "eyes", stdout=io.StringIO())
        [(_, first_page), *_], *_ = manual_contents().values()
        print(manual_files()[first_page], manual_files()["screenshots/grading.jpg"], sep="\\n")
        print(find("frontend/base.css"), get_template("404.html").origin.name, sep="\\n")
        print(*(import_module(name).__file__ for name in {PACKAGES}), sep="\\n")
    """).splitlines()
    assert len(places) == 4 + len(PACKAGES)
    assert [place for place in places if not place.startswith(str(site.packages))] == []
