"""A plan that learns from patch features, with networks so small that its rounds take no time.

change_plan(actor=None, project=study.project, recipes=[TINY_POOL, tiny_patches()])
add_discs(study, 12)
"""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from annotation.models import Photograph, Split
from inference.encoders.recipe import Recipe
from learning.rounds.backbones import read_recipes
from tests.support.cast import NORMAL, SEVERE

TINY_POOL = Recipe("resnet18.a1_in1k", size=32, stage=2)


@cache
def tiny_patches():
    """The recipe of a seeded, untrained vision transformer. Its grids are 4 × 4 × 64."""
    import timm
    import torch
    from timm.models._hub import save_for_hf

    folder = Path(tempfile.mkdtemp(prefix="tiny-vit-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        save_for_hf(timm.create_model("test_vit"), folder, safe_serialization=True)
    [recipe] = read_recipes([f"{folder} size=64 stage=1 patches"])
    return recipe


def spotted_disc(seed, spotted):
    """An orange disc, with yellow spots if it is referable."""
    rng, picture = np.random.default_rng(seed), Image.new("RGB", (64, 64))
    draw = ImageDraw.Draw(picture)
    draw.circle((32, 32), 30, fill=tuple(rng.integers(-20, 20, 3) + np.array([180, 80, 40])))
    for x, y in rng.integers(16, 48, (6 * spotted, 2)):
        draw.circle((x, y), 3, fill=(250, 230, 120))
    return picture


def add_discs(study, count, split=Split.TRAIN, *, graded=True, **details):
    """Add photographs of which every other one is referable, and give their ids."""
    ids = []
    for index in range(count):
        picture = spotted_disc(Photograph.objects.count(), index % 2)
        ids.append(study.add(picture, split=split, **details).pk)
        if graded:
            study.import_grades(ids[-1], SEVERE if index % 2 else NORMAL)
    return ids
