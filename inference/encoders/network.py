"""The network of a recipe: a timm backbone cut after one stage, and pooled or kept by patch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import timm
import torch
from safetensors.torch import load_file
from timm.models.resnet import BasicBlock, Bottleneck
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, fx, nn
from torch.fx.experimental.optimization import fuse
from torch.nn import functional

from inference.encoders.fusion import FusedConvolution, fuse_convolutions, runs_on_onednn
from inference.encoders.int8 import CALIBRATION, Int8Blocks, bottlenecks_of
from inference.encoders.recipe import Recipe
from inference.encoders.state_dicts import create_from_file
from inference.encoders.weights import pretrained_source
from inference.encoders.weights_file import WeightsFile

STEPS_PER_UNIT = 16
"""Patch features have a deviation of 1 and are stored as int8. This reaches 8 deviations."""


def _deviation(maps: Tensor) -> Tensor:
    # Spelled out because `Tensor.std` is several times slower on channels-last maps.
    variance = (maps - maps.mean((2, 3), keepdim=True)).square().mean((2, 3))
    # At 0, as in a channel that never fires, the root has no gradient to fine-tune by.
    return variance.clamp(min=1e-20).sqrt()


_POOL: dict[str, Callable[[Tensor], Tensor]] = {
    "mean": lambda maps: maps.mean(dim=(2, 3)),
    "max": lambda maps: maps.amax(dim=(2, 3)),
    "std": _deviation,
}


class BackboneUnavailable(Exception):
    """A backbone could not be built or downloaded. The message names it."""


class Network(nn.Module):
    """Pixels (batch, height, width, 3) uint8 in, vectors (batch, d) float32 out.

    `weights` is another network's `state_dict`. Without it, timm fetches the pretrained ones.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, recipe: Recipe, weights: Mapping[str, Tensor] | None = None) -> None:
        super().__init__()
        if recipe.weights and weights is None:
            raise ValueError(f"The recipe names tuned weights, {recipe.weights}; none were given.")
        self.poolings = recipe.poolings
        self.precision = torch.float32
        self.stages = _create_stages(recipe, pretrained=weights is None)
        self.channels_at_end = getattr(self.stages, "output_fmt", "") == "NHWC"
        # As buffers, the input statistics travel with the weights.
        statistics = timm.data.resolve_model_data_config(self.stages)
        self.register_buffer("mean", 255 * torch.tensor(statistics["mean"]))
        self.register_buffer("std", 255 * torch.tensor(statistics["std"]))
        if weights is not None:
            self.load_state_dict(weights)
        self.eval()

    def accelerate(self, device: torch.device, precision: torch.dtype) -> Self:
        """Fold batch norm away and go channels-last. The `state_dict` is then not portable."""
        # Folding comes before the cast, so that each weight is rounded only once.
        kinds = {type(module) for module in self.stages.modules()}
        # Folding traces the network. A trace loses the hooks through which Xception gives its
        # feature maps, and cannot follow padding that depends on the input, as TensorFlow's does.
        hooked = any(
            module._forward_hooks or module._forward_pre_hooks for module in self.modules()
        )
        if not hooked and any(issubclass(kind, nn.BatchNorm2d) for kind in kinds):
            with suppress(fx.proxy.TraceError):
                self.stages = fuse(self.stages, inplace=True)
        self.stages.to(dtype=precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
        fusable = runs_on_onednn(device) and kinds & {BasicBlock, Bottleneck}
        if fusable and isinstance(self.stages, fx.GraphModule):
            fuse_convolutions(self.stages)
        self.precision = precision
        return self.to(device)

    def imitate_bfloat16(self) -> None:
        """After `accelerate` in float32: round weights and activations as bfloat16 would.

        That rounding is not just noise. It shifts all vectors alike, and a head that was fitted
        with the shift gives other probabilities without it.
        """
        self.stages.bfloat16().float()
        self.stages.register_forward_pre_hook(lambda module, inputs: _rounded(inputs[0]))
        for module in self.stages.modules():
            if isinstance(module, FusedConvolution):
                module.register_forward_hook(lambda module, inputs, output: _round_in_place(output))
            elif not list(module.children()):
                module.register_forward_hook(lambda module, inputs, output: _rounded(output))

    def forward(self, pixels: Tensor) -> Tensor:
        return self.pool(self.feature_maps(pixels))

    def feature_maps(self, pixels: Tensor) -> list[Tensor]:
        """(batch, channels, height, width) for each of the recipe's stages."""
        inputs = ((pixels - self.mean) / self.std).to(self.precision)
        stages = [maps.float() for maps in self.stages(inputs.permute(0, 3, 1, 2))]
        if self.channels_at_end:
            stages = [maps.permute(0, 3, 1, 2) for maps in stages]
        return stages

    def pool(self, stages: Sequence[Tensor]) -> Tensor:
        return torch.cat([_POOL[name](maps) for maps in stages for name in self.poolings], dim=1)


class PatchNetwork(Network):
    """A vision transformer that pools nothing: it gives (batch, rows, columns, channels).

    Patches outside the retinal field are left out before the first block, which saves a third of
    the work, and come back as zeros. Rounding hardly moves these features, so every machine
    computes them in its own fastest precision.
    """

    def __init__(self, recipe: Recipe, weights: Mapping[str, Tensor] | None = None) -> None:
        super().__init__(recipe, weights)
        if not isinstance(getattr(self.stages, "model", None), VisionTransformer):
            raise BackboneUnavailable(
                f"{recipe.backbone} gives no patch features. They take a plain vision transformer."
            )

    def accelerate(self, device: torch.device, precision: torch.dtype) -> Self:
        """Only the blocks' MLPs take `precision`, and attention stays in float32.

        Rounding attention too would save a tenth of the time, but part a server's probabilities
        from a laptop's by more than 0.02.
        """
        for name, mlp in self.stages.named_modules():
            if name.endswith(".mlp") and precision != torch.float32:
                mlp.to(precision)
                mlp.register_forward_pre_hook(lambda module, inputs: inputs[0].to(precision))
                mlp.register_forward_hook(lambda module, inputs, output: output.float())
        return self.to(device)

    def imitate_bfloat16(self) -> None:
        pass

    def feature_maps(self, pixels: Tensor) -> list[Tensor]:
        maps = zip(*(self._feature_maps_of(picture[None]) for picture in pixels), strict=True)
        return [torch.stack(stage) for stage in maps]

    def pool(self, stages: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(stages), dim=1).permute(0, 2, 3, 1)

    def _feature_maps_of(self, picture: Tensor) -> Iterator[Tensor]:
        stages: Any = self.stages
        vit = stages.model
        lit = (picture.amax(dim=3) > 0).float()[None]
        shown = functional.avg_pool2d(lit, vit.patch_embed.patch_size)[0, 0]
        kept = (shown >= shown.max() / 2).flatten()
        inputs = ((picture - self.mean) / self.std).permute(0, 3, 1, 2)
        tokens = vit.norm_pre(vit._pos_embed(vit.patch_embed(inputs)))
        prefix = vit.num_prefix_tokens
        tokens = tokens[:, torch.cat([kept.new_ones(prefix), kept])]
        for stage, block in enumerate(vit.blocks):
            tokens = block(tokens)
            if stage in stages.out_indices:
                features = tokens.new_zeros(len(kept), vit.embed_dim)
                features[kept] = functional.layer_norm(tokens[0, prefix:], [vit.embed_dim])
                yield STEPS_PER_UNIT * features.T.unflatten(1, shown.shape)


class Int8Network(Network):
    """The ResNet, which `accelerate` turns to int8 after its first block.

    That block still holds the faint detail of the pixels, and rounding it there would add more
    noise than all the later blocks do.
    """

    def __init__(self, recipe: Recipe, weights: Mapping[str, Tensor] | None = None) -> None:
        super().__init__(recipe, weights)
        if recipe.earlier or recipe.stage not in (3, -2):
            raise BackboneUnavailable(f"{recipe.backbone} is calibrated for stage=3 alone.")
        self.later_blocks: nn.Module = nn.Identity()

    def accelerate(self, device: torch.device, precision: torch.dtype) -> Self:
        stages: Any = self.stages
        (_, first), *later = bottlenecks_of(stages).items()
        self.later_blocks = Int8Blocks(dict(later), load_file(CALIBRATION))
        self.stages = _OneStage(stages.conv1, stages.bn1, stages.act1, stages.maxpool, first)
        return super().accelerate(device, precision)

    def feature_maps(self, pixels: Tensor) -> list[Tensor]:
        return [self.later_blocks(maps) for maps in super().feature_maps(pixels)]


class _OneStage(nn.Sequential):
    def forward(self, maps: Tensor) -> list[Tensor]:
        return [super().forward(maps)]


def network_of(recipe: Recipe, weights: Mapping[str, Tensor] | None = None) -> Network:
    if recipe.keeps_patches:
        return PatchNetwork(recipe, weights)
    return (Int8Network if recipe.in_int8 else Network)(recipe, weights)


@torch.inference_mode()
def try_out(recipe: Recipe) -> None:
    """Raise `BackboneUnavailable` unless the recipe's network gives a vector, as rounds run it."""
    network = network_of(recipe)
    try:
        network.accelerate(torch.device("cpu"), torch.float32)
        network(torch.zeros(1, recipe.size, recipe.size, 3, dtype=torch.uint8))
    except (AssertionError, IndexError, RuntimeError, TypeError, ValueError) as error:
        raise BackboneUnavailable(
            f"{recipe.backbone} does not run at this size and stage: {error}"
        ) from error


def _rounded(value: object) -> object:
    if isinstance(value, Tensor) and value.is_floating_point():
        return value.bfloat16().float()
    return value


def _round_in_place(maps: Tensor) -> object:
    """A few rows at a time stay in the cache, and take no fresh pages from the system."""
    if torch.jit.is_tracing():  # A trace loses what is written to a view.
        return _rounded(maps)
    for rows in maps.split(8, dim=2):
        rows.copy_(rows.bfloat16())
    return maps


def _create_stages(recipe: Recipe, *, pretrained: bool) -> nn.Module:
    try:
        if pretrained and (file := WeightsFile.parse(recipe.folder)):
            return create_from_file(recipe, file)
        # A transformer is built for one size, and timm resamples its positions to that.
        overlay: dict[str, Any] = {"input_size": (3, recipe.size, recipe.size)}
        if pretrained:
            overlay |= pretrained_source(recipe)
        return timm.create_model(
            recipe.timm_name,
            pretrained=pretrained,
            features_only=True,
            out_indices=(*recipe.earlier, recipe.stage),
            pretrained_cfg_overlay=overlay,
        )
    except Exception as error:  # timm, the hub and its HTTP client share no narrower base.
        from_hub = pretrained and not recipe.folder
        hint = " Its first use downloads weights from Hugging Face." if from_hub else ""
        raise BackboneUnavailable(
            f"Could not load the backbone {recipe.backbone}.{hint} The cause: {error}"
        ) from error
