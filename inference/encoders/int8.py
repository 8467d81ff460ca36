"""A ResNet's bottleneck blocks in 8-bit integers, which a CPU multiplies twice as fast.

Feature maps are counted in steps, from 0 to 255, and each channel has a step of its own. With one
step for all channels, the quiet ones that small lesions move would be rounded away. The steps are
folded into the weights, and the biases make up for what rounding the weights adds on average
(Nagel et al., "Data-free quantization through weight equalization and bias correction", 2019).
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from timm.models.resnet import Bottleneck
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from inference.encoders.fusion import runs_on_onednn

CALIBRATION = Path(__file__).with_name("int8_calibration.safetensors")
"""For each convolution by name, (2, channels): the step and the mean of each channel that it reads.

Stored embeddings rest on these numbers. Other numbers need another backbone's name.
"""


class Int8Convolution(nn.Module):
    """Reads uint8 maps, and writes maps that are counted in `output_steps`."""

    weight: Tensor
    scales: Tensor
    bias: Tensor

    def __init__(
        self, convolution: nn.Module, norm: nn.Module, inputs: Tensor, output_steps: Tensor
    ) -> None:
        super().__init__()
        assert isinstance(convolution, nn.Conv2d)
        assert isinstance(norm, nn.BatchNorm2d)
        # Starting from bfloat16's weights keeps the vectors close to the unquantised recipe's.
        folded = fuse_conv_bn_eval(convolution, norm).requires_grad_(False).bfloat16().float()
        assert folded.bias is not None
        steps, means = inputs
        exact = folded.weight * steps[:, None, None]
        # Without VNNI, x86 adds the products of two neighbouring channels in 16 bits. Keeping each
        # such pair of weights within 128 rules out an overflow that other machines would not have.
        pairs = exact[:, 0::2] + exact[:, 1::2]
        largest = torch.cat([exact, pairs], dim=1).abs().amax(dim=(1, 2, 3), keepdim=True)
        scales = largest.clamp(min=1e-12) / 127
        weight = (exact / scales).round()
        bias = folded.bias + (exact - weight * scales).sum(dim=(2, 3)) @ (means / steps)

        self.geometry: tuple[Any, ...] = (folded.stride, folded.padding, folded.dilation, 1)
        self.register_buffer("weight", weight.to(torch.int8))
        self.register_buffer("scales", scales.flatten() / output_steps)
        self.register_buffer("bias", bias / output_steps)
        self.packed: Tensor | None = None

    def forward(
        self, maps: Tensor, shortcut: Tensor | None = None, *, rectify: bool = True
    ) -> Tensor:
        """The result has the type of the `shortcut`, which it may overwrite.

        Without one it is uint8 if it is rectified, and otherwise float32.
        """
        dtype = torch.uint8 if rectify else torch.float32
        if shortcut is not None:
            dtype = shortcut.dtype
        if runs_on_onednn(maps.device):
            return self._in_integers(maps, shortcut, dtype, "relu" if rectify else "none")
        # Elsewhere the same whole numbers are multiplied as floats.
        sums = functional.conv2d(maps.float(), self.weight.float(), None, *self.geometry)
        result = torch.addcmul(self.bias[:, None, None], sums, self.scales[:, None, None])
        if shortcut is not None:
            result += shortcut
        if dtype == torch.uint8:
            return _as_uint8(result)
        return result.relu_() if rectify else result

    def _in_integers(
        self, maps: Tensor, shortcut: Tensor | None, dtype: torch.dtype, activation: str
    ) -> Tensor:
        onednn, unscaled = torch.ops.onednn, (1.0, 0)  # A scale, and a zero point.
        if self.packed is None:
            self.packed = onednn.qconv_prepack(
                self.weight, self.scales, *unscaled, *self.geometry, maps.shape
            )
        zero_points = torch.zeros_like(self.scales, dtype=torch.int64)
        factors = (maps, *unscaled, self.packed, self.scales, zero_points)
        output = (self.bias, *self.geometry, *unscaled, None if dtype == torch.uint8 else dtype)
        ending: tuple[object, ...] = (activation, [], None)
        if shortcut is None:
            return onednn.qconv_pointwise(*factors, *output, *ending)
        return onednn.qconv2d_pointwise.binary(
            *factors, shortcut, *output, *unscaled, "sum", 1.0, *ending
        )


class Int8Bottleneck(nn.Module):
    """`inputs` is the calibration of this block's convolutions."""

    def __init__(self, block: Bottleneck, inputs: Mapping[str, Tensor], output_steps: Tensor):
        super().__init__()
        first, second, third = inputs["conv1"], inputs["conv2"], inputs["conv3"]
        self.conv1 = Int8Convolution(block.conv1, block.bn1, first, second[0])
        self.conv2 = Int8Convolution(block.conv2, block.bn2, second, third[0])
        self.conv3 = Int8Convolution(block.conv3, block.bn3, third, output_steps)
        self.downsample = None
        if block.downsample is not None:
            convolution, norm = block.downsample.children()
            self.downsample = Int8Convolution(convolution, norm, first, output_steps)

    def forward(self, maps: Tensor, *, last: bool) -> Tensor:
        maps = shortcut = _as_uint8(maps)
        if self.downsample:
            shortcut = self.downsample(maps, rectify=False)
        # The last maps are pooled. Cut off at 255, their highest values would all look alike.
        return self.conv3(self.conv2(self.conv1(maps)), shortcut.float() if last else shortcut)


class Int8Blocks(nn.Module):
    """Consecutive blocks by name, from float32 maps, which they overwrite, to float32 maps.

    All blocks of a stage must be calibrated to the same steps, since their outputs are added up.
    """

    input_steps: Tensor
    output_steps: Tensor

    def __init__(self, blocks: Mapping[str, Bottleneck], calibration: Mapping[str, Tensor]) -> None:
        super().__init__()
        inputs = [
            {each: calibration[f"{name}.{each}"] for each in ("conv1", "conv2", "conv3")}
            for name in blocks
        ]
        steps = [each["conv1"][0] for each in inputs]
        self.blocks = nn.ModuleList(
            map(Int8Bottleneck, blocks.values(), inputs, [*steps[1:], steps[-1]])
        )
        self.register_buffer("input_steps", steps[0][:, None, None])
        self.register_buffer("output_steps", steps[-1][:, None, None])

    def forward(self, maps: Tensor) -> Tensor:
        maps /= self.input_steps
        for block in self.blocks:
            maps = block(maps, last=block is self.blocks[-1])
        return maps.mul_(self.output_steps)


def bottlenecks_of(network: nn.Module) -> dict[str, Bottleneck]:
    return {name: each for name, each in network.named_modules() if isinstance(each, Bottleneck)}


def _as_uint8(maps: Tensor) -> Tensor:
    """It overwrites float maps."""
    return maps if maps.dtype == torch.uint8 else maps.clamp_(0, 255).round_().to(torch.uint8)
