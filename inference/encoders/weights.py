"""Where a backbone's pretrained weights come from, and the check that they are the right ones."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import hf_hub_download

from inference.encoders.recipe import Recipe, checksum_of


class Pin(NamedTuple):
    revision: str
    sha256: str


PINS = {
    "resnet50.a1_in1k": Pin(
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "vit_small_patch14_dinov2.lvd142m": Pin(
        "4610ca143709d58a633b6397a74412c2c3842454",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    ),
}
"""The presets' weights on Hugging Face. Stored embeddings mean nothing under any others."""


def pretrained_source(recipe: Recipe) -> dict[str, Any]:
    """What to lay over timm's own configuration of the backbone, so that it loads those weights."""
    if recipe.folder:
        return _from_folder(Path(recipe.folder), recipe.checksum)
    if pin := PINS.get(recipe.timm_name):
        return {"file": _download(recipe.timm_name, pin)}
    return {}


def _download(backbone: str, pin: Pin) -> str:
    path = Path(hf_hub_download(f"timm/{backbone}", "model.safetensors", revision=pin.revision))
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != pin.sha256:
            raise ValueError(f"{path.resolve()} is damaged. Delete it, and it is fetched again.")
    return str(path)


def _from_folder(folder: Path, checksum: str) -> dict[str, Any]:
    """The weights and input statistics alone. A bundle must rebuild the rest from the name."""
    if checksum_of(folder) != checksum:
        raise ValueError(f"the files in {folder} have changed since it was named.")
    saved = json.loads((folder / "config.json").read_bytes()).get("pretrained_cfg", {})
    statistics = {name: saved[name] for name in ("mean", "std") if name in saved}
    return {"file": str(folder / "model.safetensors"), "custom_load": False, **statistics}
