"""How the int8 ResNet's calibration was made: `python -m inference.encoders.int8_calibration`.

It rests on drawn pictures alone, so no photograph's embedding depends on any other photograph.
"""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import torch
from PIL import ImageEnhance
from safetensors.torch import save_file
from torch import Tensor, nn

from imaging.render import as_jpeg, render
from imaging.synthetic import LOOKS, draw_fundus
from inference.encoders.int8 import CALIBRATION, bottlenecks_of
from inference.encoders.network import Network
from inference.encoders.recipe import INT8_RESNET

PICTURES = 24
HEADROOM = 1.25
"""Photographs drive some channels higher than any drawing does."""
WIDEST_RATIO = 8
"""Between the steps of one convolution's channels. A wider one leaves its weights too coarse."""


def drawn_pictures() -> Iterator[np.ndarray]:
    """Diseased retinas, in many exposures, colours and degrees of sharpness."""
    random, looks = np.random.default_rng(0), list(LOOKS)
    for seed in range(PICTURES):
        look = looks[seed % len(looks)]
        image = draw_fundus(seed=seed, dr=4 - seed % 3, dme=seed % 4 < 2, look=look, size=640)
        image = image.rotate(90 * (seed // 2), expand=True)
        image = ImageEnhance.Brightness(image).enhance(random.uniform(0.5, 1.4))
        image = ImageEnhance.Color(image).enhance(random.uniform(0.4, 1.4))
        image = ImageEnhance.Sharpness(image).enhance(random.uniform(0, 3))
        yield np.array(render(io.BytesIO(as_jpeg(image)), INT8_RESNET.size, square=True))


@torch.inference_mode()
def calibrate(network: Network, pictures: Iterable[np.ndarray]) -> dict[str, Tensor]:
    """Watch what each convolution of the unquantised network's blocks reads."""
    peaks: defaultdict[object, list[Tensor]] = defaultdict(list)
    means: defaultdict[str, list[Tensor]] = defaultdict(list)
    groups: dict[str, object] = {}

    def watch(name: str, convolution: nn.Module, inputs: tuple[Tensor]) -> None:
        (maps,) = inputs
        # What `conv1` reads is the running sum of a stage, whose blocks share their steps.
        groups[name] = maps.shape if name.endswith("conv1") else name
        peaks[groups[name]].append(maps.amax(dim=(0, 2, 3)))
        means[name].append(maps.mean(dim=(0, 2, 3)))

    hooks = [
        module.register_forward_pre_hook(partial(watch, name))
        for prefix, block in bottlenecks_of(network.stages).items()
        for name, module in block.named_modules(prefix=prefix)
        if name.endswith(("conv1", "conv2", "conv3"))
    ]
    for picture in pictures:
        network(torch.from_numpy(picture)[None])
    for hook in hooks:
        hook.remove()

    calibration = {}
    for name, group in groups.items():
        peak = torch.stack(peaks[group]).amax(dim=0)
        steps = peak.clamp(min=peak.max() / WIDEST_RATIO) * HEADROOM / 255
        calibration[name] = torch.stack([steps, torch.stack(means[name]).mean(dim=0)])
    return calibration


if __name__ == "__main__":
    save_file(calibrate(Network(INT8_RESNET), drawn_pictures()), CALIBRATION)
