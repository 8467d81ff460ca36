import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from inference import contents
from inference.bundle import BadBundle, Bundle
from inference.screening import Picture, screen
from methods.decisions.out_of_distribution import fit_out_of_distribution_check
from methods.decisions.recommendations import Rules
from methods.decisions.screener import Screener
from methods.learners.examples import UNGRADABLE
from methods.learners.linear import LinearHead, RidgeModel, fit_head


@pytest.fixture(scope="module")
def vectors(embedder, drawn_files):
    return np.stack(list(embedder.embed(partial(path.open, "rb") for path in drawn_files)))


@pytest.fixture(scope="module")
def model(vectors):
    return RidgeModel({"referable": fit_head(vectors[:8], np.arange(8) % 2 == 1, np.arange(8))})


@pytest.fixture(scope="module")
def write(small_recipe, model, vectors):
    guard = fit_out_of_distribution_check(vectors, np.arange(12), np.ones(12, bool))
    screener = Screener(model, guard, Rules(), at_both_points({"referable": 0.5}))
    made = Bundle.of([(small_recipe, None)], screener, {"camera": "eidon"})
    return lambda path, **changes: replace(made, **changes).write(path)


@pytest.fixture(scope="module")
def bundle_path(write, tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "eidon.safetensors"
    write(path)
    return path


@pytest.fixture(scope="module")
def bundle(bundle_path):
    return Bundle.open(bundle_path)


def at_both_points(thresholds):
    return {"sensitive": thresholds, "specific": thresholds}


def images(bundle, paths, **changes):
    bundle = replace(bundle, screener=replace(bundle.screener, **changes)) if changes else bundle
    return screen(bundle, [Picture(partial(path.open, "rb")) for path in paths]).images


def test_a_bundle_keeps_its_card(bundle, small_recipe):
    assert (bundle.recipes, bundle.about) == ([small_recipe], {"camera": "eidon"})
    assert bundle.screener.thresholds == at_both_points({"referable": 0.5})
    assert bundle.screener.rules == Rules()


def test_screening_gives_the_servers_probabilities(bundle, drawn_files, model, vectors):
    results = images(bundle, drawn_files)
    assert [each.probabilities["referable"] for each in results] == pytest.approx(
        model.probabilities(vectors)["referable"]
    )
    assert [result.recommendation for result in results] == ["routine", "refer"] * 6


def test_a_probability_at_the_threshold_is_referred(bundle, drawn_files):
    (result,) = images(bundle, drawn_files[:1])
    (strict,) = images(bundle, drawn_files[:1], thresholds=at_both_points(result.probabilities))
    assert strict.recommendation == "refer"


def test_what_looks_ungradable_is_never_routine_and_may_still_be_referred(bundle, drawn_files):
    model = RidgeModel(bundle.model.heads | {UNGRADABLE: LinearHead(np.zeros(768), 1.0)})
    results = images(bundle, drawn_files[:2], model=model)
    assert [result.recommendation for result in results] == ["retake", "refer"]


def test_an_unreadable_file_is_never_routine(bundle, drawn_files, tmp_path):
    (tmp_path / "notes.jpg").write_text("not a picture")
    *bad, good = images(
        bundle, [tmp_path / "notes.jpg", tmp_path / "missing.jpg", tmp_path, drawn_files[0]]
    )
    assert [(each.probabilities, each.recommendation) for each in bad] == [({}, "retake")] * 3
    assert all(result.error for result in bad)
    assert (good.recommendation, good.error) == ("routine", None)


@pytest.mark.slow
def test_screening_needs_no_hub_django_or_faiss(bundle_path, drawn_files, tmp_path):
    script = """
import sys
from inference.bundle import Bundle
from inference.screening import Picture, screen
results = screen(Bundle.open(sys.argv[1]), [Picture(lambda: open(sys.argv[2], "rb"))])
print(results.images[0].recommendation)
assert not {"django", "faiss"} & set(sys.modules)
"""
    output = subprocess.check_output(
        [sys.executable, "-c", script, bundle_path, drawn_files[1]],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)},
        text=True,
    )
    assert output == "refer\n"


def test_a_model_without_a_threshold_for_referable_cannot_screen(bundle):
    with pytest.raises(ValueError, match="referable"):
        replace(bundle.screener, thresholds=at_both_points({}))


DAMAGE = {
    "empty": (lambda data: b"", "not a Retiloop bundle"),
    "text": (lambda data: b"file,patient\n" * 9, "not a Retiloop bundle"),
    "foreign": (lambda data: safetensors.numpy.save({"w": np.ones(2)}), "not a Retiloop bundle"),
    "cut short": (lambda data: data[:-100], "damaged"),
    "flipped bit": (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
    "edited threshold": (lambda data: data.replace(b": 0.5}", b": 0.9}", 1), "checksum"),
}


@pytest.mark.parametrize(("damage", "message"), DAMAGE.values(), ids=DAMAGE)
def test_a_wrong_or_damaged_file_is_refused(bundle_path, tmp_path, damage, message):
    (tmp_path / "model").write_bytes(damage(bundle_path.read_bytes()))
    with pytest.raises(BadBundle, match=message):
        Bundle.open(tmp_path / "model")


def test_a_missing_file_is_refused_by_name(tmp_path):
    with pytest.raises(BadBundle, match="absent could not be read"):
        Bundle.open(tmp_path / "absent")


def test_a_newer_format_asks_for_an_upgrade(write, tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(contents, "FORMAT", 99)
        write(tmp_path / "model")
    with pytest.raises(BadBundle, match=r"format 99.*Upgrade"):
        Bundle.open(tmp_path / "model")


def test_a_bundle_trained_on_other_pixels_is_refused(write, small_recipe, tmp_path):
    write(tmp_path / "model", recipes=[replace(small_recipe, preparation="retired")])
    with pytest.raises(BadBundle, match="retired"):
        Bundle.open(tmp_path / "model")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(write, tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError("No space left on device")

    (tmp_path / "model").write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        write(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
