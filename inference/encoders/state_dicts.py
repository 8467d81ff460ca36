"""Load a published state dict into a timm backbone, without running any code in the file."""

import argparse
import inspect
import pickle
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path, PosixPath
from typing import Any

import timm
import torch
from timm.models import clean_state_dict, vision_transformer
from torch import Tensor, nn

from inference.encoders.recipe import Recipe
from inference.encoders.weights_file import WeightsFile

_SETTINGS_CLASSES: list[Any] = [argparse.Namespace, (PosixPath, "pathlib.PosixPath")]
"""Training scripts save their command line beside the weights. These classes only hold data."""
_WRAPPERS = ("teacher", "model", "state_dict", "model_state_dict", "backbone")
"""The names under which training scripts keep the network, as a dict's key or as a prefix."""
_UNUSED = re.compile(
    r"(mask_token|decoder|(fc_)?norm\.|fc\.|classifier|\w*head).*|.*\.num_batches_tracked"
)
"""Tensors that come after the last feature map, or that serve only in training."""
_PATCH_KERNEL = "patch_embed.proj.weight"


def create_from_file(recipe: Recipe, file: WeightsFile) -> nn.Module:
    """The recipe's stages with the file's weights. Raise `ValueError` unless the file fits."""
    if file.checksum() != recipe.checksum:
        raise ValueError(f"{file.path} has changed since it was named.")
    state = _read(file.path)
    overlay = {"input_size": (3, recipe.size, recipe.size), "mean": file.mean, "std": file.std}
    # The whole architecture is compared, because a deeper network's file can fit the first stages.
    whole = timm.create_model(recipe.timm_name, pretrained_cfg_overlay=overlay, device="meta")
    try:
        state = _in_timm_layout(state, whole)
        _check_fit(state, whole.state_dict())
    except (KeyError, RuntimeError, ValueError) as error:
        raise ValueError(f"{file.path} does not fit this architecture: {error}") from error
    stages = timm.create_model(
        recipe.timm_name,
        features_only=True,
        out_indices=(*recipe.earlier, recipe.stage),
        pretrained_cfg_overlay=overlay,
    )
    # timm's own loading of a feature extractor would leave missing weights random. This is strict.
    tensors = {_unwrapped(name): tensor for name, tensor in state.items()}
    needed = {name: _unwrapped(name) for name in stages.state_dict()}
    stages.load_state_dict({name: tensors[key] for name, key in needed.items() if key in tensors})
    return stages


def _read(path: Path) -> dict[str, Tensor]:
    """The network's own tensors, from a .pth or .safetensors file."""
    try:
        with torch.serialization.safe_globals(_SETTINGS_CLASSES):
            # Mapping the file spares reading the optimizer's state, which can be gigabytes.
            saved = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except Exception as error:  # A damaged file fails in any way that its bytes lead to.
        code = isinstance(error, pickle.UnpicklingError) and re.search(r"GLOBAL (\S+)", str(error))
        if code:
            raise ValueError(
                f"{path} holds pickled code ({code[1]}), which is never run. "
                "Use a file with the state dict alone."
            ) from error
        raise ValueError(
            f"{path} is not a PyTorch or safetensors file of weights, or it is incomplete."
        ) from error
    for wrapper in _WRAPPERS:
        if isinstance(saved, Mapping) and isinstance(saved.get(wrapper), Mapping):
            saved = saved[wrapper]
    entries = saved.items() if isinstance(saved, Mapping) else ()
    state = {str(name): value for name, value in entries if isinstance(value, Tensor)}
    if not state:
        raise ValueError(f"{path} has no state dict at its top or under {', '.join(_WRAPPERS)}.")
    for prefix in (f"{wrapper}." for wrapper in _WRAPPERS):
        state = clean_state_dict(state)
        if inside := [name for name in state if name.startswith(prefix)]:
            state = {name.removeprefix(prefix): state[name] for name in inside}
    return clean_state_dict(state)


def _in_timm_layout(state: dict[str, Tensor], whole: nn.Module) -> dict[str, Tensor]:
    """Rename the tensors as timm does for this architecture, and resize position embeddings."""
    if not isinstance(whole, vision_transformer.VisionTransformer):
        convert = getattr(inspect.getmodule(whole), "checkpoint_filter_fn", None)
        return convert(state, whole) if convert else state
    # timm would resample the kernel of another patch size, and so hide a wrong architecture.
    if _PATCH_KERNEL in state:
        _check_shape(_PATCH_KERNEL, state, whole.state_dict())
    # DINOv2 trains its blocks in chunks, and saves block 7 as `blocks.1.7`.
    state = {re.sub(r"^blocks\.\d+\.(?=\d)", "blocks.", name): state[name] for name in state}
    try:
        # RETFound's own code resizes position embeddings without antialiasing.
        return vision_transformer.checkpoint_filter_fn(state, whole, antialias=False)
    except RuntimeError as error:
        raise ValueError("its pos_embed is for other class or register tokens.") from error


def _check_fit(state: Mapping[str, Tensor], expected: Mapping[str, Tensor]) -> None:
    given, needed = ({n for n in names if not _UNUSED.fullmatch(n)} for names in (state, expected))
    faults = [
        f"{fault} {min(names)}" + (f" and {len(names) - 1} more" if len(names) > 1 else "")
        for fault, names in (("lacks", needed - given), ("has the unexpected", given - needed))
        if names
    ]
    if faults:
        raise ValueError(f"it {', and '.join(faults)}.")
    for name in sorted(needed):
        _check_shape(name, state, expected)


def _check_shape(name: str, state: Mapping[str, Tensor], expected: Mapping[str, Tensor]) -> None:
    given, needed = tuple(state[name].shape), tuple(expected[name].shape)
    if given != needed:
        raise ValueError(f"its {name} has the shape {given}, and not {needed}.")


def _unwrapped(name: str) -> str:
    """timm's feature extractors prefix a tensor's name, or turn `stages.0` into `stages_0`."""
    return re.sub(r"^(model|body)\.", "", name).replace(".", "_")
