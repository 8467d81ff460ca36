"""Checkpoints and tuned weights in file storage."""

import uuid

import safetensors.torch
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from inference.recipe import Recipe
from inference.tuning.classifier import Tensors, network_weights


def save_tensors(folder: str, tensors: Tensors) -> str:
    """The name is new each time, so a recipe's key stands for the weights that it names."""
    name = f"{folder}/{uuid.uuid4().hex}.safetensors"
    return default_storage.save(name, ContentFile(safetensors.torch.save(tensors)))


def load_tensors(name: str) -> Tensors:
    with default_storage.open(name) as file:
        return safetensors.torch.load(file.read())


def tuned_weights(recipe: Recipe) -> Tensors | None:
    """What a `Network` needs beside this recipe: nothing, if it is a pretrained one."""
    return network_weights(load_tensors(recipe.weights)) if recipe.weights else None
