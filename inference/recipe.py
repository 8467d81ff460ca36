"""Everything that decides a photograph's vector. Free of torch, so any process can name one."""

import hashlib
import json
from dataclasses import asdict, dataclass

from imaging.render import PREPARATION

POOLINGS = ("mean", "max", "std")


@dataclass(frozen=True)
class Recipe:
    """How a photograph becomes a vector. The default gives 3,072 numbers.

    `Recipe(**asdict(recipe))` gives the same recipe back, also by way of JSON.
    """

    backbone: str = "resnet50.a1_in1k"
    """A timm model's name, with the tag of its pretrained weights."""
    size: int = 512
    """The side of the square input, in pixels."""
    stage: int = 3
    """Which of timm's feature maps is pooled. In a ResNet, 3 is `layer3`."""
    poolings: tuple[str, ...] = POOLINGS
    """The summaries of each channel over space, in the order that they are joined."""
    preparation: str = PREPARATION
    """The version of the path from file to pixels."""

    def __post_init__(self) -> None:
        # JSON has no tuples, and a list would make equal recipes unequal and unhashable.
        object.__setattr__(self, "poolings", tuple(self.poolings))
        if not self.poolings or not set(self.poolings) <= set(POOLINGS):
            raise ValueError(f"Poolings must be among {POOLINGS}, not {self.poolings}.")
        if self.size < 32:
            raise ValueError(f"The input size must be at least 32 pixels, not {self.size}.")

    @property
    def key(self) -> str:
        """Sixteen hexadecimal digits that cached embeddings are filed under."""
        fields = json.dumps(asdict(self), sort_keys=True)
        return hashlib.sha256(fields.encode()).hexdigest()[:16]
