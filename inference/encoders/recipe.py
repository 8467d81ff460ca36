"""Everything that decides a photograph's vector. Free of torch, so any process can name one."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from imaging.preparations import PREPARATION

POOLINGS = ("mean", "max", "std")
IN_FLOAT32 = "-float32"
"""After a backbone's name: no machine rounds it to bfloat16, so all give the same vectors."""


@dataclass(frozen=True)
class Recipe:
    """How a photograph becomes a vector. The default gives 3,072 numbers.

    `Recipe(**asdict(recipe))` gives the same recipe back, also by way of JSON.
    """

    backbone: str = "resnet50.a1_in1k"
    """A timm model's name, with the tag of its pretrained weights, or that of `INT8_RESNET`.

    It may end in `IN_FLOAT32`.
    """
    size: int = 512
    """The side of the square input, in pixels."""
    stage: int = 3
    """Which of timm's feature maps is pooled. In a ResNet, 3 is `layer3`, and so is -2."""
    poolings: tuple[str, ...] = POOLINGS
    """The summaries of each channel over space, in the order that they are joined.

    With none, the embedding is a vision transformer's patch features.
    """
    preparation: str = PREPARATION
    """The version of the path from file to pixels."""
    earlier: tuple[int, ...] = ()
    """Feature maps before `stage` that are pooled too, and come first in the vector."""
    folder: str = ""
    """The pretrained weights' folder, or a `WeightsFile` as text. Empty for Hugging Face's."""
    checksum: str = ""
    """Of that folder or file, so that other weights there cannot pass for these."""
    weights: str = ""
    """The name in file storage of fine-tuned weights. Empty for the pretrained ones."""

    def __post_init__(self) -> None:
        # JSON has no tuples, and a list would make equal recipes unequal and unhashable.
        object.__setattr__(self, "poolings", tuple(self.poolings))
        object.__setattr__(self, "earlier", tuple(self.earlier))
        if [*self.earlier, self.stage] != sorted({*self.earlier, self.stage}):
            raise ValueError(f"Earlier stages must rise towards {self.stage}, not {self.earlier}.")
        if not set(self.poolings) <= set(POOLINGS):
            raise ValueError(f"Poolings must be among {POOLINGS}, not {self.poolings}.")
        if self.size < 32:
            raise ValueError(f"The input size must be at least 32 pixels, not {self.size}.")

    @property
    def keeps_patches(self) -> bool:
        return not self.poolings

    @property
    def in_int8(self) -> bool:
        """Its calibration holds for the pretrained weights alone, so tuned ones stay floats."""
        return self.backbone == INT8_RESNET.backbone and not (self.weights or self.folder)

    @property
    def in_float32(self) -> bool:
        return self.backbone.endswith(IN_FLOAT32)

    @property
    def rounds(self) -> bool:
        """Whether its vectors rest on bfloat16's rounding, which no two engines do quite alike."""
        return not (self.keeps_patches or self.in_float32)

    @property
    def timm_name(self) -> str:
        if self.backbone == INT8_RESNET.backbone:
            return Recipe.backbone
        return self.backbone.removesuffix(IN_FLOAT32)

    @property
    def key(self) -> str:
        """Sixteen hexadecimal digits that cached embeddings are filed under."""
        fields = json.dumps(asdict(self), sort_keys=True)
        return hashlib.sha256(fields.encode()).hexdigest()[:16]


INT8_RESNET = Recipe(f"{Recipe.backbone}-int8")
"""The default recipe in little over half the time. Its vectors differ, and so are filed apart."""


def checksum_of(folder: Path) -> str:
    """Of the two files that timm saves a model as. Pickled weights could run code."""
    digest = hashlib.sha256((folder / "config.json").read_bytes())
    with (folder / "model.safetensors").open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest()
