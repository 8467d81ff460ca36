"""Backbones beyond the presets, each written on one line.

A line is `NAME_OR_FOLDER [file=PATH mean=N[,N,N] std=N[,N,N]] [size=N] [stage=N[,N...]]
[patches]`. With `patches`, the backbone gives patch features in place of a pooled vector.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from annotation.errors import Refusal
from inference.encoders.recipe import IN_FLOAT32, Recipe, checksum_of
from inference.encoders.weights_file import WeightsFile

MOST_MEMBERS = 5
SIZES = range(32, 1025)
STAGE = "-2"
"""The last feature map but one. The very last is too particular to what it was trained on."""

_HARMLESS = {"dynamic_img_size", "global_pool", "img_size", "in_chans", "num_classes"}
_FILE_LINE = "NAME file=PATH mean=N,N,N std=N,N,N"
_SETTING = re.compile(r"\s+(file|mean|std|size|stage)=")
_PATCHES = re.compile(r"\s+patches$")
_SIZE = re.compile(r"\d{1,9}")
_STAGES = re.compile(r"-?\d{1,3}(,-?\d{1,3})*")
_TIMM_NAME = re.compile(rf"\w+(\.[\w-]+|{IN_FLOAT32})?", re.ASCII)


def read_recipes(lines: Iterable[str]) -> list[Recipe]:
    distinct = dict.fromkeys(line.strip() for line in lines if line.strip())
    if not 1 <= len(distinct) <= MOST_MEMBERS:
        raise Refusal(f"Name from 1 to {MOST_MEMBERS} backbones.")
    return list(dict.fromkeys(map(_recipe, distinct)))


def describe(recipe: Recipe) -> str:
    """The line that `read_recipes` reads back as this recipe."""
    file = WeightsFile.parse(recipe.folder)
    source = f"{recipe.backbone} {file}" if file else recipe.folder or recipe.backbone
    stages = ",".join(map(str, [*recipe.earlier, recipe.stage]))
    line = f"{source} size={recipe.size} stage={stages}"
    return f"{line} patches" if recipe.keeps_patches else line


def _recipe(line: str) -> Recipe:
    if patches := _PATCHES.search(line):
        return replace(_recipe(line[: patches.start()]), poolings=())
    name, *parts = _SETTING.split(line)
    settings = dict(zip(parts[::2], parts[1::2], strict=True))
    if len(settings) < len(parts) / 2:
        raise Refusal(f"“{line}” gives a setting twice.")
    size, stages = settings.pop("size", str(Recipe.size)), settings.pop("stage", STAGE)
    is_name = _TIMM_NAME.fullmatch(name)
    if not (
        (is_name or Path(name).is_absolute())
        and _SIZE.fullmatch(size)
        and _STAGES.fullmatch(stages)
    ):
        raise Refusal(
            f"“{line}” is not a timm name or a folder's full path, followed if you wish by "
            "size=N, stage=N and the word patches."
        )
    if int(size) not in SIZES:
        raise Refusal(
            f"The size must be from {SIZES[0]} to {SIZES[-1]:,} pixels, not {int(size):,}."
        )
    *earlier, stage = map(int, stages.split(","))
    try:
        if is_name:
            source = _in_file(name, **settings) if settings else {"backbone": name}
        elif settings or Path(name).is_file():
            raise Refusal(f"For a file of weights, write its architecture first: {_FILE_LINE}.")
        else:
            source = _in_folder(Path(name))
        return Recipe(size=int(size), stage=stage, earlier=tuple(earlier), **source)
    except (OSError, ValueError) as error:
        raise Refusal(str(error)) from None


def _in_file(backbone: str, file: str = "", mean: str = "", std: str = "") -> dict[str, Any]:
    if not file:
        raise Refusal(f"mean= and std= go with a file of weights: {_FILE_LINE}.")
    if not (mean and std):
        raise Refusal(
            f"Give the mean= and std= that {file} was trained with. The file does not record "
            "them, so look in its publisher's instructions."
        )
    weights = WeightsFile.of(file, mean, std)
    if not weights.path.is_file():
        raise Refusal(f"{file} is not a file on the server.")
    try:
        if weights.holds_pickled_model():
            raise Refusal(
                f"{file} is a whole pickled model, and loading it would run its code. Use the "
                "file with the state dict alone, as torch.save(model.state_dict(), …) writes it."
            )
    except (BadZipFile, ValueError):
        raise Refusal(f"{file} is damaged. Copy it again.") from None
    return {"backbone": backbone, "folder": str(weights), "checksum": weights.checksum()}


def _in_folder(folder: Path) -> dict[str, Any]:
    try:
        config = json.loads((folder / "config.json").read_bytes())
        backbone, checksum = str(config["architecture"]), checksum_of(folder)
    except (OSError, ValueError, KeyError, TypeError):
        raise Refusal(
            f"{folder} must hold a model as timm saves it: config.json and model.safetensors."
        ) from None
    # A bundle rebuilds the network from its name alone.
    if set(config.get("model_args") or ()) - _HARMLESS or not _TIMM_NAME.fullmatch(backbone):
        raise Refusal(f"The model in {folder} is not one of timm's architectures, unchanged.")
    return {"backbone": backbone, "folder": str(folder), "checksum": checksum}
