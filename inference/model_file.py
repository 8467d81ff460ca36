"""The file format of bundles and starters. It is free of torch, so that any process can read one.

It is a safetensors file, so opening one runs no code from it. Its metadata holds a JSON card, which
has the format number, and a checksum of the card and every array.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

FORMAT = 2
"""The format that is written. Format 1, which is still read, has no implications between heads."""
CARD, CHECKSUM = "retiloop", "sha256"

Arrays = Mapping[str, np.ndarray]


class BundleFormat(StrEnum):
    """Each is also its file's extension. ONNX's is described in `inference.onnx_bundle`."""

    SAFETENSORS = "safetensors"
    ONNX = "onnx"


class BadBundle(Exception):
    """The file cannot be used. The message says why."""


def pack(card: Mapping[str, Any], arrays: Arrays) -> bytes:
    return to_safetensors(arrays, {CARD: json.dumps(card), CHECKSUM: checksum(card, arrays)})


def to_safetensors(arrays: Arrays, metadata: dict[str, str] | None = None) -> bytes:
    """The library writes memory as it lies, which would scramble a transposed array."""
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous, metadata)


def unpack(
    path: str | Path, *, name: str = "", prefix: str = ""
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Check the whole file, and return its card and the arrays whose names have the `prefix`.

    Raise `BadBundle`, whose message calls the file by its `name` or else by its path.
    """
    name, kept = name or str(path), {}

    def read(file: Any) -> Iterator[tuple[str, np.ndarray]]:
        for key in sorted(file.keys()):
            array = file.get_tensor(key)
            if key.startswith(prefix):
                # A copy, because the file is memory-mapped and may change under a warm model.
                kept[key] = array.copy()
            yield key, array

    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            card = read_card(name, metadata[CARD])
            found = _digest(metadata[CARD], read(file))
    except OSError as error:
        raise BadBundle(f"{name} could not be read: {error}") from error
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise BadBundle(f"{name} is not a Retiloop bundle, or is damaged.") from error
    if metadata.get(CHECKSUM) != found:
        raise BadBundle(f"{name} is damaged: its contents do not match its checksum.")
    return card, kept


def is_safetensors(path: Path) -> bool:
    """Such a file begins with its header's length in eight bytes, and then the header's JSON."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"
    return False


def read_card(name: str, text: str) -> dict[str, Any]:
    """Call it before the rest is read, since another format may arrange that otherwise."""
    card: dict[str, Any] = json.loads(text)
    if card["format"] not in range(1, FORMAT + 1):
        raise BadBundle(
            f"{name} is in bundle format {card['format']}, and this version of Retiloop "
            f"reads formats 1 to {FORMAT}. Upgrade Retiloop to use it."
        )
    return card


def checksum(card: Mapping[str, Any], arrays: Arrays) -> str:
    """It is the same for the same contents, which the bytes of a safetensors file are not."""
    return _digest(json.dumps(card), sorted(arrays.items()))


def under(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def prefixed(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    return {f"{prefix}{name}": array for name, array in arrays.items()}


def _digest(card: str, arrays: Iterable[tuple[str, np.ndarray]]) -> str:
    digest = hashlib.sha256(card.encode())
    for name, array in arrays:
        # The format spells each type as torch does.
        digest.update(f"{name} torch.{array.dtype} {list(array.shape)}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
