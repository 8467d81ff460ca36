"""Embeddings, by the plan's networks, of pictures that were changed or that show no retina."""

import io
from functools import partial

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from tests.support.unfit import blurred, strangers

BLURRED = 20


def saved(image, **options):
    image.save(file := io.BytesIO(), **options or {"format": "PNG", "compress_level": 1})
    file.seek(0)
    return file


CHANGES = {
    "JPEG at quality 90": (1, lambda image: saved(image, format="JPEG", quality=90)),
    "Mirrored": (2, lambda image: saved(ImageOps.mirror(image))),
    "10% brighter": (2, lambda image: saved(ImageEnhance.Brightness(image).enhance(1.1))),
    "10% darker": (2, lambda image: saved(ImageEnhance.Brightness(image).enhance(0.9))),
    "The other precision": (3, saved),
}
"""Each is tried on every n-th photograph of the sample. Emulated bfloat16 is slow."""


def changed_embeddings(labels, count, home):
    """For each change, the embeddings of a random sample of the photographs, by their ids."""
    import torch

    from annotation.models import Project
    from inference.encoders.embedder import cpu_precision

    sample = np.random.default_rng(0).permutation(labels.ids)[:count].tolist()
    other = torch.float32 if cpu_precision() == torch.bfloat16 else torch.bfloat16
    key = "-".join(recipe.key for recipe in Project.objects.get().plan.model_recipes)
    found = {}
    for change, (step, apply) in CHANGES.items() if sample else ():
        ids = sample[::step]
        if not (file := home / f"{change}-{key}-{ids[0]}-{count}.npy").exists():
            precision = other if apply is saved else None
            np.save(file, embedded([partial(_changed, apply, pk) for pk in ids], precision))
        found[change] = dict(zip(ids, np.load(file), strict=True))
    return found


def unfit_embeddings(labels):
    sharp = [_original(pk) for pk in labels.ids[:: len(labels) // BLURRED][:BLURRED]]
    pictures = strangers() | {
        f"blurred by {share:.0%}": [blurred(each, share) for each in sharp]
        for share in (0.01, 0.02)
    }
    return {kind: embedded([partial(saved, i) for i in each]) for kind, each in pictures.items()}


def embedded(sources, precision=None):
    from annotation.models import Project
    from inference.encoders.embedder import Embedder, embed_jointly

    recipes = Project.objects.get().plan.model_recipes
    embedders = [Embedder(recipe, precision=precision) for recipe in recipes]
    return np.stack(list(embed_jointly(embedders, sources)))


def _changed(apply, pk):
    return apply(_original(pk))


def _original(pk):
    from annotation.models import Photograph
    from annotation.photographs.originals import open_original

    with open_original(Photograph.objects.get(pk=pk)) as file:
        return Image.open(file).convert("RGB")
