"""Files of weights, in the layouts in which RETFound and RETFound-Green are published."""

import argparse
import re
from pathlib import Path

import pytest
import timm
import torch
from safetensors.torch import save_file
from torch.nn.functional import interpolate

from inference.encoders.network import BackboneUnavailable, Network
from inference.encoders.recipe import Recipe
from inference.encoders.weights_file import WeightsFile

MEAN, STD = torch.tensor([0.4, 0.3, 0.2]), torch.tensor([0.2, 0.25, 0.3])
PIXELS = torch.randint(256, (2, 64, 64, 3), generator=torch.Generator().manual_seed(0)).byte()


def load(path, backbone="test_vit"):
    file = WeightsFile.of(str(path), "0.4,0.3,0.2", "0.2,0.25,0.3")
    return Network(Recipe(backbone, 64, -1, folder=str(file), checksum=file.checksum()))


def vit(**changes):
    return timm.create_model("test_vit", **{"img_size": 64, "num_classes": 0} | changes).eval()


def assert_same_features(network, model):
    inputs = ((PIXELS / 255 - MEAN) / STD).permute(0, 3, 1, 2)
    expected = model.forward_intermediates(inputs, indices=1, intermediates_only=True)
    torch.testing.assert_close(network.feature_maps(PIXELS), expected, atol=1e-4, rtol=1e-4)


def as_mae(state):
    decoder = {"mask_token": torch.ones(1, 1, 8), "decoder_blocks.0.norm1.bias": torch.ones(8)}
    settings = argparse.Namespace(lr=0.1, output_dir=Path("/runs"))
    return {"model": state | decoder, "optimizer": {"state": {}}, "epoch": 800, "args": settings}


def as_fine_tuned(state):
    state = {re.sub(r"^norm", "fc_norm", name): tensor for name, tensor in state.items()}
    state["head.weight"] = torch.ones(5, 64)
    return {"model": {f"module.{name}": tensor for name, tensor in state.items()}}


def as_dinov2(state):
    state = state | {"mask_token": torch.ones(1, 64)}
    teacher = {f"backbone.{name}": tensor for name, tensor in state.items()}
    return {"teacher": teacher | {"dino_head.mlp.0.bias": torch.ones(8)}}


def as_chunked_dinov2(state):
    return as_dinov2({name.replace("blocks.", "blocks.0."): state[name] for name in state})


@pytest.mark.parametrize("layout", [dict, as_mae, as_fine_tuned, as_dinov2, as_chunked_dinov2])
def test_a_published_layout_gives_the_features_of_the_model_that_was_saved(tmp_path, layout):
    model = vit()
    torch.save(layout(model.state_dict()), tmp_path / "weights.pth")
    assert_same_features(load(tmp_path / "weights.pth"), model)


@pytest.mark.parametrize("backbone", ["test_vit2", "test_resnet", "test_convnext"])
def test_safetensors_load_into_register_transformers_and_cnns(tmp_path, backbone):
    overlay = {"input_size": (3, 64, 64)}
    model = timm.create_model(backbone, num_classes=3, pretrained_cfg_overlay=overlay).eval()
    save_file(model.state_dict(), tmp_path / "weights.safetensors")
    assert_same_features(load(tmp_path / "weights.safetensors", backbone), model)


def test_position_embeddings_are_resized_as_retfound_resizes_them(tmp_path):
    state = vit(img_size=144).state_dict()
    torch.save(as_dinov2(state), tmp_path / "weights.pth")
    token, grid = state["pos_embed"].split([1, 81], dim=1)
    grid = interpolate(grid.mT.unflatten(2, (9, 9)), size=4, mode="bicubic").flatten(2).mT
    model = vit()
    model.load_state_dict(state | {"pos_embed": torch.cat([token, grid], dim=1)})
    assert_same_features(load(tmp_path / "weights.pth"), model)


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"depth": 5}, "lacks blocks.5.attn.proj.bias and 11 more"),
        ({"depth": 7}, "unexpected blocks.6"),
        ({"init_values": 1.0}, "unexpected blocks.0.ls1.gamma"),
        ({"patch_size": 8}, r"shape \(64, 3, 8, 8\), and not \(64, 3, 16, 16\)"),
        ({"mlp_ratio": 2}, "blocks.0.mlp.fc1.bias has the shape"),
        ({"reg_tokens": 4, "no_embed_class": True}, "other class or register tokens"),
    ],
)
def test_the_file_of_another_architecture_is_refused(tmp_path, changes, why):
    torch.save(vit(**changes).state_dict(), tmp_path / "weights.pth")
    with pytest.raises(BackboneUnavailable, match=f"does not fit this architecture.*{why}"):
        load(tmp_path / "weights.pth")


@pytest.mark.parametrize("zipped", [True, False])
def test_pickled_code_is_never_run(tmp_path, zipped):
    marker, path = tmp_path / "marker", tmp_path / "weights.pth"

    class WritesMarker:
        def __reduce__(self):
            return open, (str(marker), "w")

    saved = {"model": vit().state_dict(), "args": WritesMarker()}
    torch.save(saved, path, _use_new_zipfile_serialization=zipped)
    with pytest.raises(BackboneUnavailable, match=r"holds pickled code \(_?io.open\)"):
        load(path)
    assert not marker.exists()


def test_a_file_without_weights_is_refused(tmp_path):
    path = tmp_path / "weights.pth"
    torch.save({"network": vit().state_dict()}, path)
    with pytest.raises(BackboneUnavailable, match="has no state dict"):
        load(path)
    for content in path.read_bytes()[:5000], b"<html>Sign in to download</html>", b"":
        path.write_bytes(content)
        with pytest.raises(BackboneUnavailable, match="not a PyTorch or safetensors file"):
            load(path)
