"""Several networks' vectors of each photograph, joined end to end."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import tee

import numpy as np

from imaging.decode import UnreadablePicture
from inference.backbone import Embedder, Source


def embed_jointly(
    embedders: Sequence[Embedder], sources: Iterable[Source]
) -> Iterator[np.ndarray | UnreadablePicture]:
    """For each source in order, its float16 vector or the first reason that it has none."""
    streams = map(Embedder.embed, embedders, tee(sources, len(embedders)))
    for parts in zip(*streams, strict=True):
        faults = [part for part in parts if isinstance(part, UnreadablePicture)]
        yield faults[0] if faults else np.concatenate(parts)
