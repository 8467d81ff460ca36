from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from imaging.render import render
from inference.encoders import int8
from inference.encoders.embedder import Embedder
from inference.encoders.int8_calibration import calibrate
from inference.encoders.network import BackboneUnavailable, Network, network_of, try_out
from inference.encoders.recipe import INT8_RESNET, Recipe

SMALL = replace(INT8_RESNET, size=128)


@pytest.fixture(scope="module")
def network():
    return Network(SMALL)


@pytest.fixture(scope="module")
def quantised(network):
    """With a bundle's weights, which are the unquantised ones."""
    return Embedder(SMALL, network.state_dict())


@pytest.fixture(scope="module")
def pictures(drawn_files):
    return np.stack([render(file, SMALL.size, square=True) for file in drawn_files[:2]])


def distance(vectors, reference):
    return np.linalg.norm(vectors - reference.astype(float)) / np.linalg.norm(reference)


def test_int8_is_close_to_float32_and_is_filed_apart(network, quantised, pictures):
    with torch.inference_mode():
        exact = network(torch.from_numpy(pictures)).numpy()
    assert 0.005 < distance(quantised.embed_rendered(list(pictures)), exact) < 0.08
    assert INT8_RESNET.key != Recipe().key


def test_a_machine_without_onednn_gives_the_same_vectors(quantised, pictures, monkeypatch):
    here = quantised.embed_rendered(list(pictures))
    monkeypatch.setattr(int8, "runs_on_onednn", lambda device: False)
    assert distance(quantised.embed_rendered(list(pictures)), here.astype(float)) < 0.02


def test_no_vector_depends_on_the_pictures_before_it(quantised, drawn_files):
    sources = [partial(file.open, "rb") for file in drawn_files[:3]]
    forwards, backwards = list(quantised.embed(sources)), list(quantised.embed(sources[::-1]))
    np.testing.assert_array_equal(forwards, backwards[::-1])


def test_the_brightest_maps_do_not_overflow_a_cpu_that_adds_in_16_bits(quantised, monkeypatch):
    convolution = quantised._network.later_blocks.blocks[0].conv2
    maps = torch.full((1, 64, 8, 8), 255, dtype=torch.uint8)
    here = convolution(maps.contiguous(memory_format=torch.channels_last), rectify=False)
    monkeypatch.setattr(int8, "runs_on_onednn", lambda device: False)
    torch.testing.assert_close(here, convolution(maps, rectify=False), rtol=1e-4, atol=0.01)


def test_the_stored_calibration_has_the_layout_that_calibrating_gives(network, pictures):
    fresh, stored = calibrate(network, pictures[:1]), load_file(int8.CALIBRATION)
    assert {name: each.shape for name, each in fresh.items()} == {
        name: each.shape for name, each in stored.items()
    }
    for calibration in fresh, stored:
        assert torch.equal(calibration["layer2.1.conv1"][0], calibration["layer3.0.conv1"][0])


def test_tuned_weights_are_not_quantised(network):
    assert type(network_of(replace(SMALL, weights="tuned"), network.state_dict())) is Network


def test_only_the_calibrated_stage_can_be_named():
    try_out(replace(SMALL, stage=-2))
    with pytest.raises(BackboneUnavailable, match="stage=3 alone"):
        try_out(replace(SMALL, stage=2))
