"""Where in a photograph a model finds its evidence.

The model explains a head's logit as weights on the photograph's vector: exactly for a linear head,
and to first order for any other. That weighted sum has one part for each network of an ensemble,
so each part is attributed to pixels on its own, and the maps are added up.
"""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from captum.attr import DeepLift, IntegratedGradients
from PIL import Image
from scipy import ndimage
from torch import Tensor, nn

from imaging.field.outline import Outline
from imaging.render import PREPARATION, render
from inference.encoders.devices import chosen_device
from inference.encoders.network import Network, network_of
from inference.encoders.recipe import Recipe
from inference.explain.methods import SIZE, HeatmapMethod, fitted
from methods.learners.interface import Model

STEPS = 12
"""The steps of Integrated Gradients. Each is one pass forwards and backwards."""
BLURS = (1 / 32, 1 / 12)
"""Baselines are the photograph itself with its lesions blurred away, by these shares of its side.
Against black, a dark haemorrhage would hardly count as a difference."""
RIM = 1 / 80
COARSE, FINE = 1 / 40, 1 / 100
"""How far CAM and the attributions of pixels are smoothed, as shares of the side."""
BACKDROP = 0.3
"""How hot SHAP-CAM leaves CAM's region where DeepSHAP finds nothing in it."""


class Member(nn.Module):
    """Float pixels (batch, size, size, 3) in, and one network's part of the logit out."""

    def __init__(self, network: Network, weights: np.ndarray) -> None:
        super().__init__()
        self.network = network
        self.weights = torch.tensor(weights, dtype=torch.float32, device=network.mean.device)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.logit(self.network(pixels))

    def logit(self, embeddings: Tensor) -> Tensor:
        return embeddings.flatten(1) @ self.weights.flatten()


@dataclass(frozen=True, eq=False)
class ForwardPass:
    """What one network takes from a photograph, and what it makes of it."""

    pixels: Tensor
    """(1, size, size, 3)"""
    feature_maps: list[Tensor]
    vector: np.ndarray
    """(d,), or the grid of a network that keeps patches."""


Attribution = Callable[[Member, ForwardPass], Iterator[Tensor]]


@dataclass(frozen=True)
class Explainer:
    """One recipe's network, in float32 and unfused, so that gradients pass through it."""

    size: int
    network: Network
    width: int
    """The length of its vectors."""
    preparation: str = PREPARATION

    @classmethod
    def of(cls, recipe: Recipe, weights: dict[str, Tensor] | None) -> "Explainer":
        network = network_of(recipe, weights).requires_grad_(False)
        for module in network.modules():
            if isinstance(module, nn.ReLU | nn.LeakyReLU | nn.ELU):
                module.inplace = False  # DeepLIFT compares what went in with what came out.
        network.to(chosen_device())
        blank = network.mean.expand(1, recipe.size, recipe.size, 3)
        return cls(recipe.size, network, network(blank).shape[1], recipe.preparation)

    def run(self, file: bytes, outline: Outline | None) -> ForwardPass:
        square = render(
            io.BytesIO(file), self.size, outline=outline, square=True, preparation=self.preparation
        )
        pixels = torch.tensor(np.array(square)[None], device=self.network.mean.device).float()
        maps = self.network.feature_maps(pixels)
        return ForwardPass(pixels, maps, self.network.pool(maps)[0].cpu().numpy())


def explain(
    explainers: Sequence[Explainer],
    model: Model,
    head: str,
    file: bytes,
    method: HeatmapMethod,
    outline: Outline | None = None,
) -> np.ndarray:
    """Give (height, width) heat from 0 to 1, over the rectangle that `render` shows of the file.

    The `method` is one of `ATTRIBUTIONS`. The model takes the networks' vectors joined end to end.
    `outline` is the one that the viewer shows.
    """
    rendition = render(io.BytesIO(file), None, outline=outline)
    shape = fitted(rendition.size, SIZE)
    field = np.asarray(rendition.resize(shape, Image.Resampling.NEAREST)).any(axis=2)
    passes = [each.run(file, outline) for each in explainers]
    weights = model.explain(head, np.concatenate([each.vector for each in passes]))
    parts = np.split(weights, np.cumsum([each.width for each in explainers])[:-1])

    def heat(attribute: Attribution, smooth: float) -> np.ndarray:
        total = np.zeros(field.shape, np.float32)
        for explainer, part, forward in zip(explainers, parts, passes, strict=True):
            for shares in attribute(Member(explainer.network, part), forward):
                total += _unpadded(shares.detach().cpu().numpy(), explainer.size, rendition.size)
        evidence = ndimage.gaussian_filter(total, smooth * SIZE).clip(0) * field
        return evidence / (evidence.max() or 1)

    if method == HeatmapMethod.CAM:
        return heat(_class_activation, COARSE)
    if method == HeatmapMethod.INTEGRATED_GRADIENTS:
        return heat(_integrated_gradients, FINE)
    both = heat(_class_activation, COARSE) * (BACKDROP + (1 - BACKDROP) * heat(_deep_shap, FINE))
    return both / (both.max() or 1)


def smoothed(pixels: np.ndarray, keep: np.ndarray, share: float) -> np.ndarray:
    """(height, width, 3) A Gaussian blur that draws only on the pixels to `keep`."""
    sigma = share * max(keep.shape)
    weights = ndimage.gaussian_filter(keep.astype(np.float32), sigma)[..., None]
    kept = pixels.astype(np.float32) * keep[..., None]
    return ndimage.gaussian_filter(kept, sigma, axes=(0, 1)) / weights.clip(1e-6)


def _class_activation(member: Member, forward: ForwardPass) -> Iterator[Tensor]:
    """Zhou et al. (2016) for mean pooling. The gradient gives a maximum or a spread its places."""
    stages = [maps.requires_grad_() for maps in forward.feature_maps]
    logit = member.logit(member.network.pool(stages))
    for maps, gradient in zip(stages, torch.autograd.grad(logit, stages), strict=True):
        # Patch features are zero outside the field, and those places are no part of the average.
        usual = maps.sum((2, 3), keepdim=True) / maps.any(dim=1).sum().clamp(min=1)
        yield (gradient * (maps - usual)).sum((0, 1))


def _integrated_gradients(member: Member, forward: ForwardPass) -> Iterator[Tensor]:
    """Sundararajan et al. (2017)."""
    baseline = _baseline(forward.pixels, BLURS[0])
    shares = IntegratedGradients(member).attribute(
        forward.pixels, baseline, n_steps=STEPS, internal_batch_size=1
    )
    yield shares.sum((0, 3))


def _deep_shap(member: Member, forward: ForwardPass) -> Iterator[Tensor]:
    """DeepLIFT over several baselines (Lundberg and Lee, 2017), one at a time to spare memory."""
    for blur in BLURS:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Setting forward, backward hooks")
            shares = DeepLift(member).attribute(
                forward.pixels.clone().requires_grad_(), _baseline(forward.pixels, blur)
            )
        yield shares.sum((0, 3))


def _baseline(pixels: Tensor, blur: float) -> Tensor:
    picture = pixels[0].cpu().numpy()
    field = ndimage.binary_fill_holes(picture.any(axis=2))
    depth = ndimage.distance_transform_edt(np.pad(field, 1))[1:-1, 1:-1] / len(field)
    # The rim stays as it is. Blurred, it would be the largest difference in most photographs.
    blend = np.clip(depth / RIM - 1, 0, 1)[..., None]
    baseline = blend * smoothed(picture, depth > RIM, blur) + (1 - blend) * picture
    return torch.tensor(baseline[None]).to(pixels)


def _unpadded(shares: np.ndarray, side: int, rendition: tuple[int, int]) -> np.ndarray:
    """From a grid over a network's padded square to the heatmap's, keeping the shares' sum."""
    width, height = fitted(rendition, side)
    left, top = (side - width) // 2, (side - height) // 2
    square = Image.fromarray(shares).resize((side, side), Image.Resampling.BILINEAR)
    picture = square.crop((left, top, left + width, top + height))
    resized = picture.resize(fitted(rendition, SIZE), Image.Resampling.BILINEAR)
    return np.asarray(resized) * shares.size / SIZE**2
