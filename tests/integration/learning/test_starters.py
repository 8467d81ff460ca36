"""Starters: training one, choosing one, where it serves, and what builds on it."""

import hashlib
import io
from dataclasses import replace

import numpy as np
import pytest
from django.conf import settings as django_settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from annotation.models import Purpose
from annotation.protocols import files
from inference import model_file
from inference.encoders.recipe import Recipe
from learning.rounds.lifecycle import change_plan, plan_of
from learning.rounds.presets import PATCHES, PRESETS
from learning.starters import choosing
from learning.starters.serving import starter_of, starter_status
from learning.starters.starter import Starter
from learning.versions.bundles import bundle_of
from learning.versions.predictions import load_model
from methods.learners.borrowing import fit_best
from tests.integration.learning.conftest import Clinic
from tests.support.cast import NORMAL, Study, speckles
from tests.support.patches import TINY_POOL, add_discs, spotted_disc, tiny_patches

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
    change_plan(actor=None, project=study.project, recipes=[Recipe(), PATCHES])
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


def test_drawn_examples_are_moderate_and_belong_to_their_healthy_twins_patient(
    trained, monkeypatch
):
    def features(folder, sources, recipes, cache):
        return {row: grid(row, sick=True) for row in range(len(sources))}

    taught = []
    monkeypatch.setattr("learning.starters.drawn_examples.cached_vectors", features)
    monkeypatch.setattr(
        "learning.starters.training.fit_best",
        lambda *parts: taught.append(parts[2]) or fit_best(*parts),
    )
    folder, out = trained[0].with_name("kowa"), trained[0].with_name("drawn")
    call_command("train_starter", folder, draw_lesions=True, out=out, stdout=io.StringIO())
    real, drawn = taught[0].where(slice(20)), taught[0].where(slice(20, None))
    assert drawn.truth["grade of dr"].tolist() == [2] * 8
    assert set(drawn.groups) <= set(real.groups[real.truth["referable"] == 0])
    assert not drawn.representative.any()
    assert Starter.open(out).card.source.photographs == 20
    with pytest.raises(CommandError, match="only for the protocol icdr"):
        call_command("train_starter", folder, draw_lesions=True, protocol="nhs", out=out)


def test_the_built_in_starter_is_small_credited_and_serves_the_default_plan(study, settings):
    assert settings.BUILT_IN_STARTER_FILE.stat().st_size < 5e6
    source = Starter.open(settings.BUILT_IN_STARTER_FILE).card.source
    assert all(name in source.credits for name in ("IDRiD", "DeepDRiD"))
    assert "CC BY-SA 4.0" in source.terms
    change_plan(actor=None, project=study.project, **PRESETS["lesions"].settings)
    heads = study.maria.get("plan/starter/").json()["heads"]
    assert {"referable", "urgent finding", "dr>=2", "dme=yes"} <= set(heads)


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

    assert "another main target than this" in note(use_patches(Study("england", "nhs")))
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

    with pytest.raises(CommandError, match="“builtin” is not a file, built-in or none"):
        call_command("set_model", "study", start_from="builtin")
    with pytest.raises(CommandError, match="cannot be the project's starter"):
        call_command("set_model", "study", preset="paper", start_from=str(trained[0]))
    assert (plan_of(project).start_from, plan_of(project).fine_tune) == ("built-in", {})
    assert not project.starter_files.exists()


def site(study):
    clinic = Clinic(study)
    clinic.plan(recipes=[TINY_POOL, tiny_patches()], batch_size=2, held_out_share=0)
    return clinic


def test_a_new_site_builds_on_another_sites_bundle(study, starter):
    theirs, ours = site(Study("elsewhere")), site(study)
    add_discs(theirs.study, 12)
    their_round = theirs.run_round()
    assert "The starter is not used" in their_round.notes["train"]
    their_version = their_round.version
    bundle = bundle_of(their_version).to_bytes()
    assert "this project's own patients" in upload(theirs.study, bundle).json()["detail"]

    reply = upload(study, bundle).json()
    title = "model 1 of eidon in the project elsewhere"
    assert reply["note"] == f"Models start from {title} (12 photographs)."
    assert study.project.starter_files.get().file.size < len(bundle) / 2

    pool = add_discs(study, 10, graded=False)
    first = ours.run_round()
    assert {pick.scored_by for pick in first.picks.filter(purpose=Purpose.BATCH)} == {
        "the starter model"
    }
    assert (first.version.trained_on, first.version.threshold) == ([], 0)
    assert "It refers everyone" in first.notes["train"]
    assert title in first.notes["train"]
    assert load_model(first.version).heads.keys() == load_model(their_version).heads.keys()

    ours.grade(pool[0], NORMAL)
    one_class = ours.run_round().version
    assert (one_class.number, len(one_class.trained_on), one_class.threshold) == (2, 1, 0)

    add_discs(study, 8)
    version = ours.run_round().version
    assert version.threshold > 0
    said = study.maria.get(f"versions/{version.pk}/").json()["settings"]["starter"]
    assert (said["title"], said["checksum"]) == (title, reply["start_from"])
    assert title[1:] in study.maria.open(f"models/{version.pk}/").text
    # What was learned from their patients cannot come back to them by way of our model.
    back = upload(theirs.study, bundle_of(version).to_bytes())
    assert "this project's own patients" in back.json()["detail"]

    study.maria.post("plan/starter/", {"start_from": "none"})
    alone = ours.run_round().version
    assert (alone.number, starter_of(alone)) == (version.number + 1, None)
    assert starter_of(version).heads.keys() == load_model(their_version).heads.keys()

    theirs.study.add(spotted_disc(999, True))
    study.add(spotted_disc(999, True))
    assert "this project's own patients" in upload(study, bundle).json()["detail"]
    their_version.holds_erased = True
    assert "erased" in upload(study, bundle_of(their_version).to_bytes()).json()["detail"]


def test_local_weights_are_known_by_their_checksum_and_not_by_their_path(study, starter):
    local = replace(PATCHES, folder="/theirs/dinov2", checksum="1")
    theirs = replace(starter, card=starter.card.model_copy(update={"recipe": local}))
    for checksum, status in [("2", 400), ("1", 200)]:
        ours = replace(local, folder="/ours/weights", checksum=checksum)
        change_plan(actor=None, project=study.project, recipes=[Recipe(), ours])
        assert upload(study, theirs.to_bytes()).status_code == status
