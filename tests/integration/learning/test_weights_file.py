"""Naming a file of weights as a backbone, by command, page and API."""

import io

import pytest
import timm
import torch
from django.core.management import CommandError, call_command

from imaging.synthetic import draw_fundus
from inference.bundle import Bundle
from inference.screening import Picture, screen
from learning.rounds.lifecycle import plan_of
from learning.rounds.presets import preset_of
from tests.support.cast import NORMAL, SEVERE, run_jobs


def set_model(line):
    call_command("set_model", "study", "--backbone", line, stdout=io.StringIO())


def set_by_api(study, line):
    return study.root.client.patch("/api/v1/projects/study/plan/", {"backbones": [line]})


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "our weights.pth"
    torch.save(timm.create_model("test_vit").state_dict(), path)
    return path


def test_command_page_and_api_agree_and_the_statistics_decide_the_key(study, file):
    def key():
        return plan_of(study.project).recipes[0].key

    study.join("root", "manager")
    set_model(f"test_vit size=64 file={file} mean=0.5 std=0.5")
    by_command = key()
    (line,) = study.root.get("plan/").json()["backbones"]
    assert line == f"test_vit file={file} mean=0.5,0.5,0.5 std=0.5,0.5,0.5 size=64 stage=-2"

    study.root.send("settings/", section="backbones", backbones=line.replace("std=0.5", "std=0.2"))
    assert key() != by_command
    set_by_api(study, line)
    assert key() == by_command

    torch.save(timm.create_model("test_vit").state_dict(), file)
    set_model(line)
    assert key() != by_command


def test_a_line_that_cannot_work_is_refused_with_the_cause(study, file):
    pickled = file.with_name("model.pth")
    torch.save(timm.create_model("test_vit"), pickled)
    study.join("root", "manager")
    for line, why in {
        f"test_vit file={pickled} mean=0.5 std=0.5": "whole pickled model",
        f"test_vit file={file} mean=0.5": "Give the mean= and std=",
        f"test_vit file={file} mean=124,116,104 std=0.5": "from 0 to 1",
        f"test_vit file={file} mean=0.5 std=0": "above 0",
        f"test_vit file={file}x mean=0.5 std=0.5": "not a file on the server",
        "test_vit file=weights.pth mean=0.5 std=0.5": "full path",
        "test_vit mean=0.5 std=0.5": "go with a file",
        "test_vit size=64 size=96": "twice",
        str(file): "write its architecture first",
    }.items():
        assert why in set_by_api(study, line).text
    with pytest.raises(CommandError, match="does not fit this architecture"):
        set_model(f"test_resnet file={file} mean=0.5 std=0.5")
    assert preset_of(plan_of(study.project)) == "quick"


def test_a_bundle_carries_the_weights_and_statistics_and_needs_no_file(clinic, study, file):
    set_model(f"test_vit file={file} mean=0.4,0.2,0.6 std=0.2 size=64")
    for seed in range(4):
        photograph = study.add(draw_fundus(seed=seed, dr=seed % 2 * 3, size=160))
        clinic.grade(photograph.pk, SEVERE if seed % 2 else NORMAL)
    clinic.run_round()
    exported = file.with_name("bundle")
    call_command("export_model", "study", "--camera", "eidon", exported, stdout=io.StringIO())

    torch.save(timm.create_model("test_vit").state_dict(), file)
    study.add()
    started = study.maria.post("rounds/", {"camera": "eidon"}).json()
    run_jobs()
    assert "has changed since" in study.maria.get(f"rounds/{started['id']}/").json()["error"]

    file.unlink()
    bundle = Bundle.open(exported)
    assert bundle.weights[0]["mean"].tolist() == pytest.approx([102, 51, 153])
    assert bundle.weights[0]["std"].tolist() == pytest.approx([51, 51, 51])
    (result,) = screen(bundle, [Picture(photograph.original.open)]).images
    assert result.recommendation == "refer"
