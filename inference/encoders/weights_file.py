"""A file of weights that an admin names. Free of torch, so that the web process can name one."""

import hashlib
import pickletools
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_TEXT = re.compile(r"file=(.+) mean=(\S+) std=(\S+)")


@dataclass(frozen=True)
class WeightsFile:
    """A state dict on the server, and the input statistics that it was trained with.

    A recipe keeps `str(file)` in its `folder`, so the statistics are part of the recipe's key.
    """

    path: Path
    mean: tuple[float, ...]
    """For red, green and blue, on a scale from 0 to 1. So is `std`."""
    std: tuple[float, ...]

    @classmethod
    def of(cls, path: str, mean: str, std: str) -> Self:
        """Read the settings as an admin writes them, or raise `ValueError`."""
        if not Path(path).is_absolute():
            raise ValueError(f"file= must be a full path on the server, not “{path}”.")
        file = cls(Path(path), _per_channel("mean", mean), _per_channel("std", std))
        if 0 in file.std:
            raise ValueError("std= must be above 0.")
        return file

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """The file that a recipe's `folder` names, or None if it names no file."""
        parts = _TEXT.fullmatch(text)
        return cls.of(*parts.groups()) if parts else None

    def __str__(self) -> str:
        mean, std = (",".join(map(str, numbers)) for numbers in (self.mean, self.std))
        return f"file={self.path} mean={mean} std={std}"

    def checksum(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def holds_pickled_model(self) -> bool:
        """Whether `torch.save` was given a model in place of its state dict. Nothing is run.

        This only lets a form answer at once. Safety rests on the way that the file is loaded.
        """
        if not zipfile.is_zipfile(self.path):
            return False
        with zipfile.ZipFile(self.path) as archive:
            return any(
                opcode.name == "GLOBAL" and str(argument).startswith("torch.nn.modules.")
                for name in archive.namelist()
                if name.endswith("/data.pkl")
                for opcode, argument, _ in pickletools.genops(archive.read(name))
            )


def _per_channel(name: str, text: str) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, text.strip("()[]").split(",")))
    except ValueError:
        numbers = ()
    if len(numbers) not in {1, 3} or not all(0 <= number <= 1 for number in numbers):
        raise ValueError(
            f"{name}= must be one number from 0 to 1, or three for red, green and blue, "
            f"not “{text}”."
        )
    return numbers if len(numbers) == 3 else numbers * 3
