"""Starters: training one, choosing one, where it serves, and what builds on it."""

import hashlib
import io
from dataclasses import replace

import numpy as np
import pytest
from django.conf import settings as django_settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from annotation.protocols import files
from inference import model_file
from inference.encoders.recipe import Recipe
from learning.rounds.lifecycle import change_plan, plan_of
from learning.rounds.presets import PATCHES
from learning.starters import choosing
from learning.starters.serving import starter_status
from learning.starters.starter import Starter
from tests.support.cast import Study, speckles

ICDR = files.built_in_source("icdr")


def grid(seed, *, sick):
    """Patch features in which disease is two patches with a strong first channel."""
    features = np.random.default_rng(seed).integers(-20, 21, (4, 4, 8), np.int8)
    features[1, 1:3, 0] += 100 * sick
    return features


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The file and output of `train_starter` on two folders, whose features are in its cache."""
    root, printed = tmp_path_factory.mktemp("starter"), io.StringIO()
    cache = django_settings.HOME / "simulation-cache" / PATCHES.key
    cache.mkdir(parents=True, exist_ok=True)
    for first, name, oedema in [(0, "kowa", ",no"), (100, "topcon", "")]:
        (root / name).mkdir()
        rows = ["file,patient,dr" + (",dme" if oedema else "")]
        for number in range(20):
            file, sick = root / name / f"{number}.jpg", number % 2
            speckles(first + number).save(file)
            digest = hashlib.sha256(file.read_bytes()).hexdigest()
            np.savez(cache / f"{digest}.npz", vector=grid(first + number, sick=sick))
            rows.append(f"{file.name},p{number},{3 * sick}{oedema}")
        (root / name / "labels.csv").write_text("\n".join(rows))
    options = {"out": root / "starter", "title": "the test starter", "terms": "Share alike."}
    call_command("train_starter", root / "kowa", root / "topcon", stdout=printed, **options)
    return root / "starter", printed.getvalue()


@pytest.fixture
def starter(trained, settings):
    """It stands in for the built-in one."""
    settings.BUILT_IN_STARTER_FILE = trained[0]
    return Starter.open(trained[0])


def use_patches(study):
    change_plan(actor=None, project=study.project, recipes=[Recipe(), PATCHES], learner="patches")
    return study


def upload(study, content):
    file = SimpleUploadedFile("theirs.safetensors", content)
    return study.maria.post("plan/starter/", {"bundle": file}, format="multipart")


def test_the_command_learns_from_every_folder_and_from_the_columns_that_each_has(trained, starter):
    assert "topcon: 20 photographs of 20 patients." in trained[1]
    assert (starter.card.source.photographs, starter.card.recipe) == (40, PATCHES)
    assert starter.card.meanings.keys() == starter.model.heads.keys() >= {"referable", "dr>=3"}
    assert "dme=yes" not in starter.model.heads
    new = np.stack([grid(500 + seed, sick=seed % 2) for seed in range(10)])
    found = starter.model.probabilities(new)["referable"]
    assert found[1::2].min() > found[::2].max()


DISC = """questions:
  - {name: disc, text: Disc, options: [{value: no, label: Normal}, {value: yes, label: Cupped}]}
"""
REVISION_1 = [
    (ICDR[ICDR.index("      - value: proliferative") : ICDR.index("\ntargets:")], ""),
    (", visible_disease: [proliferative]", ""),
    ("[yes, proliferative]", "[yes]"),
]
GRADES = {"dr>=1", "dr>=2", "dr>=3", "dr>=4"}
DISEASE = {"referable", "referable_dr", "vision_threatening", "any_dr", *GRADES}
EDITS = {
    "labels and keys": ([("label: Moderate", "label: Mod."), ("key: 2", "key: w")], set()),
    "punctuation": (
        [("Microaneurysms and nothing else.", "microaneurysms, and nothing else")],
        set(),
    ),
    "an added question": (
        [("questions:\n", DISC), ("normal: {", "normal: {disc: no, ")],
        set(),
    ),
    "revision 1": (REVISION_1, set()),
    "another target": ([("yes_if: {dr: [3, 4]", "yes_if: {dr: [4]")], {"vision_threatening"}),
    "referral from mild": (
        [("[2, 3, 4], dme: [yes], other", "[1, 2, 3, 4], dme: [yes], other")],
        {"referable"},
    ),
    "a redefined grade": ([("Microaneurysms and nothing else", "Any haemorrhage")], DISEASE),
}


def test_a_head_serves_only_where_it_means_the_same(starter):
    for name, (edits, lost) in EDITS.items():
        source = ICDR
        for old, new in edits:
            assert old in source
            source = source.replace(old, new)
        serving = starter.matching(files.load(source)).model.heads
        assert starter.model.heads.keys() - serving.keys() == lost, name


def test_the_plan_says_why_a_starter_does_not_serve(study, starter):
    def note(study):
        reply = study.maria.get("plan/starter/").json()
        assert (reply["serves"], reply["heads"]) == (False, [])
        return reply["note"]

    assert "“referable” means something else" in note(use_patches(Study("england", "nhs")))
    change_plan(actor=None, project=study.project, recipes=[Recipe()], learner="ridge")
    assert "Only a patch-level model" in note(study)
    recipes = [Recipe(), replace(PATCHES, size=224)]
    change_plan(actor=None, project=study.project, recipes=recipes, learner="patches")
    assert "computes other features" in note(study)
    assert "computes other features" in study.maria.open("settings/").text
    assert "referable" in use_patches(study).maria.get("plan/starter/").json()["heads"]


def test_the_page_the_api_and_the_command_choose_a_starter(study, starter, trained):
    project, content = use_patches(study).project, trained[0].read_bytes()
    page = study.maria.send("settings/", section="starter", start_from="bundle")
    assert "Choose the bundle" in page.text
    file = SimpleUploadedFile("theirs.safetensors", content)
    page = study.maria.send("settings/", section="starter", start_from="bundle", bundle=file)
    assert "Models start from the test starter (40 photographs)." in page.text
    assert plan_of(project).start_from == starter.checksum

    assert not study.maria.post("plan/starter/", {"start_from": "none"}).json()["serves"]
    call_command("set_model", "study", start_from=str(trained[0]), stdout=io.StringIO())
    changes = study.project.audit_entries.filter(details__has_key="start_from").order_by("pk")
    assert [(each.actor, each.details["start_from"]) for each in changes] == [
        ("maria", starter.checksum),
        ("maria", "none"),
        ("", starter.checksum),
    ]

    stored = project.starter_files.get().file
    stored.storage.delete(stored.name)
    assert "it is missing" in starter_status(plan_of(project), project).note
    assert upload(study, content).json()["serves"]


def test_a_file_that_cannot_be_a_starter_is_refused_with_the_cause(
    study, starter, trained, monkeypatch
):
    content, project = trained[0].read_bytes(), use_patches(study).project
    faulty = {
        "is not a Retiloop bundle": b"file,patient\n" * 9,
        "do not match its checksum": content[:-1] + bytes([content[-1] ^ 1]),
        "ridge model of pooled embeddings": model_file.pack({"format": 1}, {}),
        "Upgrade Retiloop": model_file.pack({"format": 2, "kind": "forest"}, {}),
        "incomplete": model_file.pack({"format": 2, "kind": "patches"}, {}),
    }
    for cause, file in faulty.items():
        reply = upload(study, file)
        assert reply.status_code == 400
        assert reply.json()["detail"].startswith("“theirs.safetensors”")
        assert cause in reply.json()["detail"]
    monkeypatch.setattr(choosing, "MAX_BUNDLE_BYTES", 100)
    assert "at most" in upload(study, content).json()["detail"]

    with pytest.raises(CommandError, match="cannot be the project's starter"):
        call_command("set_model", "study", preset="paper", start_from=str(trained[0]))
    assert (plan_of(project).start_from, plan_of(project).fine_tune) == ("built-in", {})
    assert not project.starter_files.exists()
