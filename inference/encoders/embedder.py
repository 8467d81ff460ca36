"""Files to vectors, on the fastest path that the hardware has."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, repeat, tee

import numpy as np
import torch

from imaging.decoding.picture_file import UnreadablePicture
from imaging.field.outline import Outline
from imaging.render import PREPARATIONS
from inference.encoders.devices import GPU, chosen_device
from inference.encoders.network import network_of
from inference.encoders.pipeline import Source, as_stored, if_finite, joined, render_ahead
from inference.encoders.recipe import Recipe


class Embedder:
    """Embeds photographs by a recipe, with pretrained weights or those of a bundle.

    An embedding is a (d,) float16 vector, or the int8 grid of a recipe that `keeps_patches`. Unless
    the recipe or the caller names a `precision`, every machine gives bfloat16's vectors, natively
    or by rounding, so that a model means the same wherever it screens.

    Raises `inference.encoders.network.BackboneUnavailable` when the weights cannot be had.
    """

    def __init__(
        self,
        recipe: Recipe,
        weights: Mapping[str, torch.Tensor] | None = None,
        *,
        precision: torch.dtype | None = None,
    ) -> None:
        if recipe.preparation not in PREPARATIONS:
            raise ValueError(
                f"The recipe prepares pixels as {recipe.preparation!r}, "
                "which this version of Retiloop does not implement."
            )
        self.recipe = recipe
        self.device = chosen_device()
        on_gpu = self.device == GPU
        precision = precision or (torch.float32 if recipe.in_float32 else None)
        self.precision = precision or (_gpu_precision() if on_gpu else cpu_precision())
        # One picture fills a CPU and stays in its cache. A GPU needs many, decoded in parallel.
        self._batch_size, self._decoders = (16, 8) if on_gpu else (1, 1)
        self._network = network_of(recipe, weights).accelerate(self.device, self.precision)
        if precision is None and self.precision != torch.bfloat16:
            self._network.imitate_bfloat16()
        _keep_freed_memory()

    def embed(
        self, sources: Iterable[Source], outlines: Iterable[Outline | None] | None = None
    ) -> Iterator[np.ndarray | UnreadablePicture]:
        """For each source in order, its embedding or the reason that it has none.

        `outlines` gives each source's field where a person has chosen it, and None elsewhere.
        """
        ahead = 2 * self._batch_size
        pictures = render_ahead(self.recipe, sources, outlines, threads=self._decoders, ahead=ahead)
        while batch := list(islice(pictures, self._batch_size)):
            vectors = self._forward([item for item in batch if isinstance(item, np.ndarray)])
            for item in batch:
                rendered = isinstance(item, np.ndarray)
                yield if_finite(self.recipe, next(vectors)) if rendered else item

    def embed_rendered(self, pictures: list[np.ndarray]) -> np.ndarray:
        """Stack the embeddings of pictures that were rendered square at the recipe's size."""
        size = self._batch_size
        batches = (pictures[start : start + size] for start in range(0, len(pictures), size))
        outputs = [each for batch in batches for each in self._forward(batch)]
        return as_stored(self.recipe, np.stack(outputs))

    @torch.inference_mode()
    def _forward(self, pictures: list[np.ndarray]) -> Iterator[np.ndarray]:
        if not pictures:
            return iter(())
        pixels = torch.from_numpy(np.stack(pictures)).to(self.device)
        return iter(self._network(pixels).half().cpu().numpy())


def _keep_freed_memory() -> None:
    """Spare each picture 10,000 page faults, a tenth of its time, for at most 62 MB kept idle.

    glibc keeps twice as much freed memory as the largest block, of up to 32 MB, that it has
    freed so far: see M_MMAP_THRESHOLD in mallopt(3).
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


def cpu_precision() -> torch.dtype:
    """bfloat16 where the CPU has instructions for it: emulated, it is slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    native = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return torch.bfloat16 if native else torch.float32


def _gpu_precision() -> torch.dtype:
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32


def embed_jointly(
    embedders: Sequence[Embedder], sources: Iterable[Source], *, outline: Outline | None = None
) -> Iterator[np.ndarray | UnreadablePicture]:
    """For each source in order, its joined embeddings or the first reason that it has none.

    `outline` is the field that a manager chose for the camera, if any.
    """
    copies = zip(embedders, tee(sources, len(embedders)), strict=True)
    streams = [embedder.embed(copy, repeat(outline)) for embedder, copy in copies]
    return map(joined, zip(*streams, strict=True))
