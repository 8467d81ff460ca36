"""Converting a bundle to ONNX. This needs torch, which `inference.onnx_bundle` does not."""

import base64
import io
import json
import warnings
from collections.abc import Sequence
from threading import Lock

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from imaging.details.errors import Refusal
from imaging.render import as_jpeg, render
from imaging.synthetic import draw_fundus
from inference.bundle import Bundle
from inference.contents import stored_contents
from inference.encoders.devices import CPU
from inference.encoders.network import Network, network_of
from inference.encoders.recipe import Recipe
from inference.model_file import CARD, to_safetensors
from inference.onnx_bundle import ARRAYS, CHECKSUM, DIGITS, Graph, digest_of

OPSET = 17
MOST_BYTES = 2_000_000_000
"""Of weights. A protocol buffer ends at 2 GiB."""
TOLERANCE, ROUNDED_TOLERANCE = 0.002, 0.05
"""How far ONNX Runtime's output may lie from torch's, as a share of its length.

Any two engines differ in the last digits of a sum, which rounding to bfloat16 turns into 0.01.
"""

_exporting = Lock()  # The exporter keeps its state in globals.


class _SideBySide(nn.ModuleList):
    def forward(self, *pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(network(each).half() for network, each in zip(self, pixels, strict=True))


def to_onnx(bundle: Bundle) -> bytes:
    """A file for `OnnxBundle` that has been seen to agree with torch, or a `Refusal`."""
    _refuse_what_cannot_fit(bundle)
    networks = _SideBySide(map(_as_embedded, bundle.recipes, bundle.weights)).eval()
    try:
        content = _traced(networks, _drawn(bundle.recipes, share=1))
        # A field of another shape shows that the trace did not fix which patches are kept.
        pictures = _drawn(bundle.recipes, share=0.7)
        outputs = Graph(content)(pictures)
    except Exception as error:  # The exporter and ONNX Runtime share no narrower base.
        backbones = " and ".join(recipe.backbone for recipe in bundle.recipes)
        cause = str(error).partition("\n")[0]
        raise Refusal(f"ONNX cannot express {backbones}. The cause: {cause}") from error
    with torch.inference_mode():
        expected = networks(*_batches(pictures))
    for recipe, output, wanted in zip(bundle.recipes, outputs, expected, strict=True):
        _refuse_disagreement(recipe, output.astype(float), wanted[0].double().numpy())
    return _with_contents(content, bundle)


def _refuse_what_cannot_fit(bundle: Bundle) -> None:
    for recipe in bundle.recipes:
        if recipe.in_int8:
            raise Refusal(
                f"{recipe.backbone} rests on torch's own integer arithmetic, which ONNX does not "
                "share. Train with one of the presets, or use the safetensors format."
            )
    size = sum(each.nbytes for weights in bundle.weights for each in weights.values())
    if size > MOST_BYTES:
        raise Refusal(
            f"Its networks take {size / 1e9:.1f} GB, and an ONNX file holds {MOST_BYTES / 1e9:.0f}."
        )


def _as_embedded(recipe: Recipe, weights: dict[str, Tensor]) -> Network:
    """As an `Embedder` runs it on a CPU without bfloat16."""
    network = network_of(recipe, weights).accelerate(CPU, torch.float32)
    if recipe.rounds:
        network.imitate_bfloat16()
    return network


def _drawn(recipes: Sequence[Recipe], *, share: float) -> list[np.ndarray]:
    """A drawn retina for each recipe, with only its upper `share` showing."""
    file = as_jpeg(draw_fundus(seed=0, dr=3, size=256))
    pictures = [np.array(render(io.BytesIO(file), each.size, square=True)) for each in recipes]
    for picture in pictures:
        picture[round(share * len(picture)) :] = 0
    return pictures


def _batches(pictures: Sequence[np.ndarray]) -> tuple[Tensor, ...]:
    return tuple(torch.from_numpy(each[None]) for each in pictures)


@torch.no_grad()
def _traced(networks: _SideBySide, pictures: Sequence[np.ndarray]) -> bytes:
    """By tracing, which takes seconds where `torch.export` takes a minute and another package."""
    file, numbers = io.BytesIO(), range(len(networks))
    with _exporting, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            networks,
            _batches(pictures),
            file,  # type: ignore[arg-type]
            input_names=[f"pixels_{number}" for number in numbers],
            output_names=[f"embedding_{number}" for number in numbers],
            opset_version=OPSET,
            dynamo=False,
        )
    return file.getvalue()


def _refuse_disagreement(recipe: Recipe, output: np.ndarray, wanted: np.ndarray) -> None:
    distance = np.linalg.norm(output - wanted) / np.linalg.norm(wanted)
    if not distance <= (ROUNDED_TOLERANCE if recipe.rounds else TOLERANCE):
        raise Refusal(
            f"In ONNX Runtime, {recipe.backbone} gives a vector {distance:.1%} from torch's."
        )


def _with_contents(graph: bytes, bundle: Bundle) -> bytes:
    card, arrays = stored_contents(bundle.recipes, bundle.screener, bundle.about)
    metadata = onnx.ModelProto()
    encoded = base64.b64encode(to_safetensors(arrays)).decode()
    entries = {CARD: json.dumps(card), ARRAYS: encoded, CHECKSUM: "0" * DIGITS}
    onnx.helper.set_model_props(metadata, entries)
    # Protocol buffers that follow each other are read as one.
    content = graph + metadata.SerializeToString()
    return content[:-DIGITS] + digest_of(content)
