"""Rounds that fine-tune a real network, on tiny drawn pictures."""

import csv
import io
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import torch
from django.core.files.storage import default_storage
from django.core.management import call_command
from PIL import Image, ImageDraw

from annotation.errors import Refusal
from annotation.models import Consensus, Photograph, Split
from inference.encoders.network import Network
from inference.encoders.recipe import Recipe
from inference.finetuning.pictures import Pictures
from inference.finetuning.settings import PAPER
from inference.finetuning.tuner import Tuner
from jobs.dispatch import SILENCE, sweep
from jobs.models import Job
from learning.embeddings import extraction
from learning.embeddings.store import Ensemble
from learning.models import Embedding, Round, Shard, Tuning
from learning.rounds.lifecycle import plan_of
from learning.rounds.presets import preset_of
from learning.training.finetuning import examples, fitting
from learning.training.finetuning.weights import load_tensors, tuned_weights
from learning.versions.predictions import load_model
from tests.support.cast import NORMAL, SEVERE, run_jobs

TINY = Recipe("resnet18.a1_in1k", size=32, stage=2)
TUNE = {"epochs": 3, "batch_size": 8}


def draw_disc(seed, spotted):
    """An orange disc, with yellow spots if it is referable."""
    rng, picture = np.random.default_rng(seed), Image.new("RGB", (48, 48))
    draw = ImageDraw.Draw(picture)
    draw.circle((24, 24), 22, fill=tuple(rng.integers(-20, 20, 3) + np.array([180, 80, 40])))
    for x, y in rng.integers(12, 36, (6 * spotted, 2)):
        draw.circle((x, y), 2, fill=(250, 230, 120))
    return picture


def striped(picture, *, seed, mirrored):
    """Each has stripes of its own, or the pictures would be taken for copies of each other."""
    phase, depth = np.random.default_rng(seed).uniform((0, 0.4), (10, 0.7))
    rows, columns = np.indices(picture.size)
    shade = np.where((phase + rows + (-columns if mirrored else columns)) % 10 < 5, 1, depth)
    return Image.fromarray((np.asarray(picture) * shade[..., None]).astype(np.uint8))


def add(clinic, count, split=Split.TRAIN, *, graded=True, sick=None):
    """Unless `sick` is given, every other photograph is referable."""
    ids = []
    for index in range(count):
        spotted = index % 2 if sick is None else sick
        ids.append(clinic.study.add(draw_disc(Photograph.objects.count(), spotted), split=split).pk)
        if graded:
            clinic.grade(ids[-1], SEVERE if spotted else NORMAL)
    return ids


@pytest.fixture
def graded(clinic, settings, tmp_path):
    """Just enough labels, in a file storage of the test's own."""
    settings.MEDIA_ROOT = tmp_path / "files"
    clinic.plan(recipes=[asdict(TINY)], fine_tune=TUNE, batch_size=1)
    clinic.training, clinic.validation = add(clinic, 20), add(clinic, 10, Split.VALIDATION)
    return clinic


@pytest.fixture
def tunable(graded, monkeypatch):
    """Each tuning starts with a blank output unit, which it must train before any epoch wins.

    The frozen head already tells these pictures apart, and would leave an epoch nothing to gain.
    """
    end_epoch = Tuner._end_epoch

    def blank_at_first(tuner, training_loss):
        if not tuner.history:
            torch.nn.init.zeros_(tuner.classifier.unit.weight)
        end_epoch(tuner, training_loss)

    monkeypatch.setattr(Tuner, "_end_epoch", blank_at_first)
    return graded


def photographs_of(consensus_ids):
    rows = Consensus.objects.filter(pk__in=consensus_ids)
    return set(rows.values_list("request__photograph", flat=True))


def stored(folder):
    root = Path(default_storage.location)
    return {str(path.relative_to(root)) for path in (root / folder).rglob("*.safetensors")}


def after_epoch(monkeypatch, epoch, act):
    """Call `act` once, when the training of this epoch is done and not yet saved."""
    run_epoch, pending = Tuner.run_epoch, [act]

    def interrupted(tuner):
        run_epoch(tuner)
        if len(tuner.history) > epoch and pending:
            pending.pop()()

    monkeypatch.setattr(Tuner, "run_epoch", interrupted)


@pytest.mark.slow
def test_fine_tuning_unlearns_a_shortcut_that_misleads_the_frozen_network(clinic, monkeypatch):
    """Nothing helps this tuning. Augmentation mirrors the stripes, which leaves only the spots."""
    clinic.plan(recipes=[asdict(TINY)], fine_tune=TUNE | {"epochs": 4, "learning_rate": 0.05})
    stopping = set()
    for number in range(40):
        sick, is_learned = number % 2, number < 20
        picture = striped(draw_disc(number, sick), seed=number, mirrored=sick == is_learned)
        photograph = clinic.study.add(
            picture, split=Split.TRAIN if number < 30 else Split.VALIDATION
        )
        clinic.grade(photograph.pk, SEVERE if sick else NORMAL)
        if not is_learned:
            stopping.add(photograph.patient.group)
    monkeypatch.setattr(examples, "_stopping_patients", lambda *_: stopping)
    round = clinic.run_round()

    losses = [epoch["validation"] for epoch in round.tunings.get().losses]
    assert min(losses) < losses[0] / 2
    assert round.version.recipes[0].weights == round.tunings.get().weights != ""


def test_only_training_patients_are_learned_from_and_held_out_ones_are_never_shown(
    tunable, monkeypatch
):
    add(tunable, 4, Split.TEST)
    show, shown = Pictures.show, {True: [], False: []}

    def spy(pictures, number, varied, device):
        shown[varied].append(number)
        return show(pictures, number, varied, device)

    monkeypatch.setattr(Pictures, "show", spy)
    round = tunable.run_round()

    stopping = photographs_of(round.tunings.get().validated_on)
    assert photographs_of(shown[True]) == set(tunable.training) - stopping
    assert set(Counter(shown[True]).values()) == {TUNE["epochs"]}
    assert photographs_of(shown[False]) == set(tunable.training)
    assert round.notes["tune"].startswith("Fine-tuned resnet18.a1_in1k on 16 photographs. Epoch")
    tuned, pretrained = tuned_weights(round.recipes[0]), Network(TINY).state_dict()
    changed = [name for name in pretrained if not torch.equal(tuned[name], pretrained[name])]
    assert "stages.layer2.1.conv2.weight" in changed
    assert all("layer2" in name and "running" not in name for name in changed)


def test_the_next_tuning_carries_on_with_the_new_labels_and_seven_eighths_of_the_old(
    tunable, monkeypatch
):
    tunable.run_round()
    start, carried = Tuner.start, {}
    monkeypatch.setattr(Tuner, "start", lambda t, given: carried.update(given) or start(t, given))
    add(tunable, 4)
    tunable.run_round()
    first, second = Tuning.objects.all()
    learned = photographs_of(second.trained_on)
    old = photographs_of(first.trained_on)
    assert (len(learned - old), len(learned & old)) == (2, 14)
    assert photographs_of(second.validated_on).isdisjoint(old | learned)
    torch.testing.assert_close(carried, load_tensors(first.weights), rtol=0, atol=0)


def test_unchanged_training_labels_are_not_tuned_or_embedded_again(tunable):
    first = tunable.run_round()
    add(tunable, 2, Split.TEST)
    second = tunable.run_round()
    assert "was not fine-tuned again" in second.notes["tune"]
    assert (Tuning.objects.count(), second.recipes) == (1, first.recipes)
    assert second.notes["embed"] == "Analysed 2 new photographs."


@pytest.mark.parametrize(
    ("sick", "lacking"),
    [(None, "4 more referable in training"), (False, "it needs 10 more referable in training, 5")],
)
def test_with_too_few_labels_or_one_class_a_round_says_so_and_goes_on_frozen(clinic, sick, lacking):
    clinic.plan(recipes=[asdict(TINY)], fine_tune=TUNE)
    add(clinic, 12, sick=sick)
    round = clinic.run_round()
    assert lacking in round.notes["tune"]
    assert round.recipes[0] == TINY
    assert round.notes["embed"] == "Analysed 12 new photographs."


def test_a_tuning_that_does_not_help_stops_early_and_leaves_the_network_alone(graded):
    graded.plan(fine_tune={"learning_rate": 1e-30, "patience": 2})
    round = graded.run_round()
    assert "the pretrained weights stand" in round.notes["tune"]
    assert (round.tunings.get().epoch, round.recipes[0]) == (2, TINY)
    assert not stored("tunings")


def test_only_labels_and_a_bounded_pool_are_embedded_again_and_the_old_vectors_go(
    tunable, monkeypatch
):
    monkeypatch.setattr(extraction, "POOL_PER_ROUND", 5)
    add(tunable, 16, graded=False)
    first = tunable.run_round()
    met = set(Embedding.objects.values_list("photograph", flat=True))
    add(tunable, 2)
    queued = Photograph.objects.filter(state="queued").count()
    second = tunable.run_round()

    assert second.recipes != first.recipes
    assert second.notes["embed"].startswith(f"Analysed {32 + queued + 5} new photographs. Another")
    assert Embedding.objects.count() == 32 + queued + 5
    assert Embedding.objects.filter(photograph__state="pool").exclude(photograph__in=met)
    assert stored("embeddings") == set(Shard.objects.values_list("file", flat=True))
    assert stored("tunings") == {each.version.recipes[0].weights for each in (first, second)}


def test_weights_that_no_model_uses_are_deleted_once_superseded(tunable, study, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(extraction, "embed_files", None)
        study.maria.post("rounds/", {"camera": "eidon"})
        run_jobs()
    unused = stored("tunings")
    add(tunable, 2)
    round = tunable.run_round()
    assert len(unused) == 1
    assert stored("tunings") == {round.recipes[0].weights} != unused


def test_a_dead_workers_tuning_is_taken_up_where_it_was_with_the_same_result(
    tunable, study, monkeypatch
):
    def die():
        raise SystemExit

    whole = tunable.run_round().tunings.get()
    expected = load_tensors(whole.weights)
    Tuning.objects.all().delete()

    after_epoch(monkeypatch, 2, die)
    study.maria.post("rounds/", {"camera": "eidon"})
    with pytest.raises(SystemExit):
        run_jobs()
    assert len(Tuning.objects.get().losses) == 2
    add(tunable, 2)
    running = Job.objects.filter(status="running")
    running.update(heartbeat_at=running.get().heartbeat_at - 2 * SILENCE)
    monkeypatch.setattr(Tuner, "start", None)
    sweep()
    run_jobs()

    resumed = Tuning.objects.get()
    assert (resumed.round.status, resumed.losses) == ("done", whole.losses)
    torch.testing.assert_close(load_tensors(resumed.weights), expected, rtol=0, atol=0)


def test_a_manager_sees_the_loss_live_and_can_cancel_and_the_next_round_goes_on(
    tunable, study, monkeypatch
):
    seen = {}

    def look_and_cancel():
        seen["api"] = study.maria.get(f"rounds/{started['id']}/").json()
        seen["page"] = study.maria.open().text
        study.maria.post(f"rounds/{started['id']}/cancel/")

    monkeypatch.setattr(fitting, "REPORT_SECONDS", 0)
    after_epoch(monkeypatch, 2, look_and_cancel)
    started = study.maria.post("rounds/", {"camera": "eidon"}).json()
    run_jobs()

    (live,) = seen["api"]["tunings"]
    assert (seen["api"]["step"], live["epoch"], len(live["losses"])) == ("tune", 2, 2)
    assert f"Training loss {live['loss']:.3f} (n = 16)" in seen["page"]
    assert f"Validation loss {live['losses'][1]['validation']:.3f} (n = 4)" in seen["page"]
    assert (Round.objects.get().status, Tuning.objects.get().epoch) == ("cancelled", 2)

    monkeypatch.setattr(Tuner, "start", None)
    tuning = tunable.run_round().tunings.get()
    assert (tuning.losses[:2], tuning.losses[2]["training"]) == (live["losses"], live["loss"])
    assert stored("tunings") == {tuning.weights}


def test_each_member_is_tuned_and_their_bundle_gives_the_servers_probabilities(tunable, tmp_path):
    tunable.plan(recipes=[asdict(TINY), asdict(replace(TINY, stage=1))], fine_tune={"epochs": 1})
    version = tunable.run_round().version
    call_command("export_model", "study", "--camera", "eidon", tmp_path / "m", stdout=io.StringIO())
    assert len(stored("tunings")) == 2
    for recipe in version.recipes:
        default_storage.delete(recipe.weights)

    ids, vectors = Ensemble(version.camera, version.recipes).load(Photograph.objects.all())
    paths, output = [Photograph.objects.get(pk=pk).original.path for pk in ids], io.StringIO()
    call_command("screen", tmp_path / "m", *paths, stdout=output)
    rows = csv.DictReader(io.StringIO(output.getvalue()))
    screened = [float(row["referable_probability"]) for row in rows]
    assert screened == pytest.approx(
        load_model(version).probabilities(vectors)["referable"], abs=1e-6
    )


def test_a_manager_chooses_the_papers_preset_and_how_much_is_frozen(study):
    def save(**fields):
        usual = {"strategy": "omedal", "batch_size": 30, "labels_per_round": 0}
        usual |= {"held_out_share": 30, "held_out_goal": 100}
        study.maria.send("settings/", section="rounds", **usual | fields)
        return plan_of(study.project)

    plan = save(preset="paper", frozen=94)
    assert (preset_of(plan), plan.fine_tune) == ("paper", PAPER.model_dump() | {"frozen": 0.94})
    assert save(preset="paper", frozen=0).fine_tune["frozen"] == 0
    assert save(preset="quick", frozen=0).fine_tune == {}


def test_wrong_settings_are_refused_by_name(clinic):
    with pytest.raises(Refusal, match=r"frozen: .* less than 1.*epoks"):
        clinic.plan(fine_tune={"frozen": 1, "epoks": 3})


def test_no_tuning_carries_on_from_weights_that_learned_from_an_erased_patient(
    tunable, monkeypatch
):
    first = tunable.run_round().version
    theirs, maria = min(photographs_of(Tuning.objects.get().trained_on)), tunable.study.maria
    add(tunable, 2)
    erasure = {"photograph": theirs, "confirm": True}
    after_epoch(monkeypatch, 1, lambda: maria.post("erasures/", erasure))
    second = maria.post("rounds/", {"camera": "eidon"}).json()["id"]
    run_jobs()
    assert maria.get(f"rounds/{second}/").json()["status"] == "cancelled"
    assert stored("tunings") == {first.recipes[0].weights}

    start, carried = Tuner.start, []
    monkeypatch.setattr(Tuner, "start", lambda *both: carried.append(both[1]) or start(*both))
    assert tunable.run_round().version.recipes != first.recipes
    assert carried == [None]
