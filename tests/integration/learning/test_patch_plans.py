"""Choosing a plan that learns from patch features, and the default preset."""

import io
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command

from inference.encoders.recipe import Recipe
from learning.rounds.lifecycle import plan_of
from learning.rounds.presets import PATCHES, PRESETS
from retiloop import environment
from tests.support.site import ROOT, Site

VIT = "vit_small_patch14_reg4_dinov2 size=392 stage=-1 patches"


def patch(study, **changes):
    return study.root.client.patch("/api/v1/projects/study/plan/", changes, format="json")


def test_a_server_defaults_to_lesions_and_can_name_any_preset(tmp_path):
    code = "from retiloop import settings; print(settings.DEFAULT_PRESET)"
    unset = Site(tmp_path, RETILOOP_PRESET="").environment
    printed = subprocess.check_output([sys.executable, "-c", code], env=unset, cwd=ROOT, text=True)
    assert printed == "lesions\n"
    assert list(map(environment.preset, PRESETS)) == list(PRESETS)


def test_a_project_follows_the_default_until_its_plan_is_changed(study, settings):
    settings.DEFAULT_PRESET = "lesions"
    plan = plan_of(study.project)
    assert (plan.recipes, plan.learner) == ([Recipe(), PATCHES], "patches")
    patch(study, batch_size=10)
    settings.DEFAULT_PRESET = "quick"
    assert study.maria.get("plan/").json()["preset"] == "lesions"
    patch(study, preset="paper")
    assert plan_of(study.project).learner == "ridge"


def test_a_patch_backbone_brings_its_learner_and_a_network_for_the_pool(study):
    study.join("root", "manager")
    lines = patch(study, backbones=[VIT]).json()["backbones"]
    assert lines == ["resnet50.a1_in1k size=512 stage=3", VIT]
    assert plan_of(study.project).learner == "patches"
    assert VIT in study.root.open("settings/").text

    study.root.send("settings/", section="backbones", backbones="vgg11")
    assert plan_of(study.project).learner == "ridge"


def test_a_plan_that_cannot_work_is_refused_with_the_cause(study):
    def set_model(*arguments):
        call_command("set_model", "study", *arguments, stdout=io.StringIO())

    with pytest.raises(CommandError, match="“patches” needs patch features"):
        set_model("--learner", "patches")
    with pytest.raises(CommandError, match="“ridge” cannot read patch features"):
        set_model("--preset", "lesions", "--learner", "ridge")
    with pytest.raises(CommandError, match="cannot be fine-tuned"):
        set_model("--preset", "lesions", "--fine-tune")
    reply = patch(study, backbones=[VIT, "vit_tiny_patch16_224 patches"])
    assert (reply.status_code, "Only one backbone" in reply.text) == (400, True)
    assert plan_of(study.project).recipes == [Recipe()]


def test_a_simulation_refuses_patch_features(db, tmp_path):
    (sheet := tmp_path / "grades.csv").write_text("file,patient,dr\na.jpg,1,0\n")
    with pytest.raises(CommandError, match="cannot use patch features"):
        call_command("simulate", tmp_path, "--sheet", sheet, "--preset", "lesions")
