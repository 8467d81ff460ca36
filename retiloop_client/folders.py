"""Finding the pictures in a folder, as the server does."""

import os
from pathlib import Path

import pydicom

StrPath = str | os.PathLike[str]

_SUFFIXES = """
    .avif .bmp .dcm .dib .gif .j2c .j2k .jfif .jif .jp2 .jpc .jpe .jpeg .jpf .jpg .jpx .mpo .pbm
    .pcx .pgm .png .pnm .ppm .tga .tif .tiff .webp
"""
SUFFIXES = frozenset(_SUFFIXES.split())
_CLUTTER = {"__macosx", "desktop.ini", "dicomdir", "thumbs.db"}
_PREAMBLE = 128
_MOST_TAG_BYTES = 1_000_000
_PIXEL_DATA = b"\xe0\x7f\x10\x00"


def find_pictures(folder: StrPath) -> dict[str, Path]:
    """The pictures at any depth, in order, by their names within the folder."""
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise NotADirectoryError(f"There is no folder {root}.")
    # The server takes a backslash for a folder's, on any system.
    found = filter(Path.is_file, root.rglob("*"))
    files = {str(file.relative_to(root)).replace("\\", "/"): file for file in found}
    pictures = {name: file for name, file in sorted(files.items()) if _is_picture(name, file)}
    if not pictures:
        raise FileNotFoundError(f"There are no pictures in {root}.")
    return pictures


def dicom_tags(file: Path) -> bytes:
    """A DICOM file up to its pixels. Nothing for any other, or for one that cannot be read."""
    try:
        with file.open("rb") as stream:
            start = stream.read(_PREAMBLE + 4)
            if start[_PREAMBLE:] != b"DICM":
                return b""
            return start + stream.read(_MOST_TAG_BYTES).partition(_PIXEL_DATA)[0]
    except OSError:
        return b""


def tagged_patient(file: Path) -> str:
    """The patient id in a DICOM file, by which files are sent together. Any other has none."""
    try:
        return str(pydicom.dcmread(file, stop_before_pixels=True).get("PatientID", ""))
    except Exception:  # Whatever is wrong with the file, the server will name it.
        return ""


def _is_picture(name: str, file: Path) -> bool:
    if any(part.startswith(".") or part.lower() in _CLUTTER for part in name.split("/")):
        return False
    return file.suffix.lower() in SUFFIXES or bool(dicom_tags(file))
