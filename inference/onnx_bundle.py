"""A model version in one ONNX file, which screens without torch.

The graph holds the networks: `pixels_N` (1, size, size, 3) uint8 in, and `embedding_N` float16 out.
The metadata holds the card, the arrays of the heads and the guard, and last of all a checksum.
"""

import base64
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from imaging.errors import UnreadablePicture
from imaging.field.outline import Outline
from inference.contents import read_contents
from inference.encoders.pipeline import Source, if_finite, joined, render_ahead
from inference.encoders.recipe import IN_FLOAT32, Recipe
from inference.model_file import CARD, BadBundle, read_card
from methods.decisions.screener import Screener

ARRAYS, CHECKSUM = f"{CARD}.arrays", f"{CARD}.sha256"
"""Keys of the metadata. The arrays are a safetensors file in Base64."""
DIGITS = 64
"""The checksum's digits are the file's last bytes, and cover all that comes before them."""


class Graph:
    """Networks in ONNX Runtime, on the CPU. It raises `RuntimeError` for what it cannot load."""

    def __init__(self, content: bytes) -> None:
        # Unless it is told before its import, ONNX Runtime reports to its makers.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # Windows' own tracing.
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Errors are raised too, and warnings are for developers.
        if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
            options.intra_op_num_threads = int(threads)
        # A thread that spins as it waits would take its core from those that decode.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its exceptions share no narrower base.
            raise RuntimeError(f"ONNX Runtime {onnxruntime.__version__} says: {error}") from error

    @property
    def metadata(self) -> dict[str, str]:
        return self._session.get_modelmeta().custom_metadata_map

    def __call__(self, pictures: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each network's output for its own rendition of one photograph."""
        inputs = {f"pixels_{number}": each[None] for number, each in enumerate(pictures)}
        return [output[0] for output in self._session.run(None, inputs)]


@dataclass(frozen=True, eq=False)
class OnnxBundle:
    graph: Graph
    recipes: list[Recipe]
    screener: Screener
    about: dict[str, Any]

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """Read and check the file, or raise `BadBundle`."""
        content = _checked(Path(path))
        try:
            graph = Graph(content)
            metadata = graph.metadata
            card = read_card(str(path), metadata[CARD])
            arrays = safetensors.numpy.load(base64.b64decode(metadata[ARRAYS]))
        except RuntimeError as error:
            raise BadBundle(
                f"{path} cannot be run here, and may need an upgrade. {error}"
            ) from error
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise BadBundle(f"{path} is damaged: its card cannot be read.") from error
        return cls(graph, *read_contents(path, card, arrays))

    def embed(
        self, sources: Sequence[Source], outline: Outline | None
    ) -> Iterator[np.ndarray | UnreadablePicture]:
        streams = [render_ahead(recipe, sources, repeat(outline)) for recipe in self.recipes]
        for parts in zip(*streams, strict=True):
            pictures = [each for each in parts if isinstance(each, np.ndarray)]
            if len(pictures) == len(parts):
                parts = tuple(map(if_finite, self.recipes, self.graph(pictures)))
            yield joined(parts)


def rounding_notice(recipes: Sequence[Recipe]) -> str:
    """A warning for a model that no other machine repeats to within 0.02, or else nothing."""
    if not any(recipe.rounds for recipe in recipes):
        return ""
    return (
        "This model's network rounds to bfloat16, so a probability can differ from the server's "
        "by 0.1 or more, and change a recommendation. The default preset agrees to within 0.02, "
        f"and so does a backbone whose name is followed by {IN_FLOAT32}."
    )


def digest_of(content: bytes) -> bytes:
    """What the file's last bytes should be."""
    return hashlib.sha256(memoryview(content)[:-DIGITS]).hexdigest().encode()


def _checked(path: Path) -> bytes:
    """So ONNX Runtime is given no file that is damaged, or that another program wrote."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise BadBundle(f"{path} could not be read: {error.strerror}.") from error
    if CHECKSUM.encode() not in content[-2 * DIGITS :]:
        raise BadBundle(
            f"{path} is not a Retiloop bundle, or is damaged or cut short. "
            "export_model writes one, and so does the download on a model's page."
        )
    if content[-DIGITS:] != digest_of(content):
        raise BadBundle(f"{path} is damaged: its contents do not match its checksum.")
    return content
