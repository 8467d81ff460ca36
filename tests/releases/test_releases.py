"""What each release wrote still opens. A failure here is a fault in a migration or a format."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.site import DATABASE, Site

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


def assert_whole(found, expected):
    assert found["grades"] == expected["grades"]
    assert found["rows"].items() >= expected.get("rows", {}).items()
    assert found["files"].items() >= expected["files"].items()
    for row, old in zip(found["labels"], expected["labels"], strict=True):
        assert row.items() >= old.items()


def test_a_release_is_kept():
    assert RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
@pytest.mark.slow
def test_a_data_folder_and_a_bundle_open_whole(release, tmp_path):
    site = Site(shutil.copytree(release / "home", tmp_path / "home"))
    bundle = str(release / "model.safetensors")
    code = f"from tests.releases.study import open_everything; open_everything({bundle!r})"
    found, expected = (
        json.loads(site.python(code)),
        json.loads((release / "expected.json").read_text()),
    )
    assert_whole(found, expected)
    # Processors round differently.
    assert found["probabilities"] == pytest.approx(expected["probabilities"], abs=0.02)
    for name, probabilities in expected.get("other_bundles", {}).items():
        assert found["other_bundles"][name] == pytest.approx(probabilities, abs=0.02)


@pytest.mark.slow
def test_an_old_project_without_a_plan_keeps_manual_rounds_and_the_default_preset(tmp_path):
    home = shutil.copytree(RELEASES[0] / "home", tmp_path / "home")
    with closing(sqlite3.connect(home / DATABASE)) as database, database:
        database.execute("DELETE FROM learning_projectplan")
    printed = Site(home, RETILOOP_PRESET="accurate").python("""
        from annotation.models import Project
        from learning.rounds.lifecycle import change_plan, plan_of
        from learning.rounds.presets import preset_of
        project = Project.objects.get()
        print(plan_of(project).labels_per_round, preset_of(plan_of(project)))
        change_plan(actor=None, project=project, batch_size=7)
        print(plan_of(project).follows_default_preset, preset_of(plan_of(project)))
    """)
    assert printed.split() == ["0", "accurate", "False", "accurate"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
@pytest.mark.slow
def test_a_backup_restores_whole(release, site):
    site.run("restore", release / "backup.tar")
    found = site.python("import json, tests.releases.study as s; print(json.dumps(s.facts()))")
    assert_whole(json.loads(found), json.loads((release / "expected.json").read_text()))
