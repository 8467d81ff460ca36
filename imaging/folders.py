"""Finding the pictures in a folder."""

from pathlib import Path, PurePath

from imaging.decode import SUFFIXES


def find_pictures(path: Path) -> list[Path]:
    """The picture files at any depth under a folder, in order. Anything else stands for itself."""
    if not path.is_dir():
        return [path]
    return sorted(
        file for file in path.rglob("*") if is_picture(file.relative_to(path)) and not file.is_dir()
    )


def is_picture(name: PurePath) -> bool:
    """Going by the name. macOS leaves companions such as `._IMG_1.jpg`, which are not."""
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in name.parts)
    return name.suffix.lower() in SUFFIXES and not hidden
