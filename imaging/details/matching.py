"""Finding the file that a sheet's name stands for, without ever guessing between two."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from imaging.details import label_studio
from imaging.details.cells import whole
from imaging.details.options import Options

Parts = tuple[str, ...]


def parts(path: str) -> Parts:
    """A path's folders and name, whichever system wrote it and in whatever letter case."""
    text = unicodedata.normalize("NFKC", path).casefold()
    steps = text.replace("\\", "/").split("/")
    return tuple([step for step in steps if step not in ("", ".", "..")])


@dataclass(frozen=True)
class File:
    name: str
    """Within the folder that was imported."""
    folder: str
    """Where that folder was, as far as is known."""
    camera: str = ""
    patient: str = ""
    photograph: int | None = None

    @cached_property
    def path(self) -> Parts:
        return parts(f"{self.folder}/{self.name}")

    @cached_property
    def spellings(self) -> set[str]:
        stem, _, extension = self.path[-1].rpartition(".")
        return {self.path[-1], stem} if stem and extension else {self.path[-1]}

    def within(self, folder: str) -> bool:
        if not folder:
            return True
        steps, folders = parts(folder), self.path[:-1]
        return any(folders[i : i + len(steps)] == steps for i in range(len(folders) + 1))

    def __str__(self) -> str:
        return "/".join(PurePosixPath(self.folder, self.name).parts[-self.name.count("/") - 2 :])


class NameMatch(NamedTuple):
    folders: int
    """How many folders, counting outwards from the file, the name and the file share."""
    exact: bool
    """Whether it fits without putting back leading zeros."""


class Matcher:
    """A name fits a file whose path ends in it, with or without the extension.

    The folders above the imported one may differ, because folders get moved.
    """

    def __init__(self, files: Collection[File], names: Collection[str], options: Options) -> None:
        self._options = options
        # Thousands of folders may each hold an OD.jpg, so files are looked up by their endings.
        self._ending_in: dict[Parts, list[File]] = defaultdict(list)
        self._known_as: dict[Parts, list[File]] = defaultdict(list)
        self._paths = {name: self._path(name) for name in names}
        deepest = max(map(len, self._paths.values()))
        for file in files:
            if file.within(options.folder):
                depth = len(parts(file.name))
                for last in set(map(_unpadded, file.spellings)):
                    endings = _endings((*file.path[:-1], last)[-max(depth + 1, deepest) :])
                    self._known_as[endings[: depth + 1][-1]].append(file)
                    for ending in endings[:deepest]:
                        self._ending_in[ending].append(file)
        self._fits = {name: self._fitting(name) for name in names}
        self._suitors: dict[File, dict[Parts, NameMatch]] = defaultdict(dict)
        for name, fits in self._fits.items():
            for file, fit in fits.items():
                self._suitors[file][self._paths[name]] = fit
        # A name that shares a folder with a file is no upload, whatever its folders are called.
        others = [name for name in names if not any(f.folders for f in self._fits[name].values())]
        self._uploads = _uploads((file for file in files if file.within(options.folder)), others)

    def files(self, name: str) -> list[File]:
        """The files that the name could stand for. It is ambiguous unless they are one picture."""
        if name in self._uploads:
            return self._uploads[name]
        fits, path = self._fits[name], self._paths[name]
        if len(fits) == 1 and len(self._suitors[next(iter(fits))]) == 1:
            return list(fits)
        closest = max(fits.values(), default=None)
        files = [file for file, fit in fits.items() if fit == closest]
        free = [file for file in files if closest == max(self._suitors[file].values())]
        # A file that another row names more closely is that row's. But a bare name is never
        # settled by elimination, unless what remains has just that name.
        certain = closest == NameMatch(len(path) - 1, True)
        if not certain or any(len(parts(file.name)) == len(path) for file in free):
            return free
        return files

    def rival(self, name: str, file: File) -> str:
        """Another name in the sheet, from another folder, that fits the file just as well."""
        if name in self._uploads:
            return ""
        path, suitors = self._paths[name], self._suitors[file]
        rivals = (p for p, fit in suitors.items() if fit == suitors[path] and p[:-1] != path[:-1])
        return "/".join(next(rivals, ()))

    def namesake(self, name: str) -> File | None:
        """A file of this name in whatever folder."""
        endings = _endings(self._paths[name])
        return next((file for e in endings[:1] for file in self._ending_in.get(e, [])), None)

    def _path(self, name: str) -> Parts:
        path = parts(name)
        return path and (*path[:-1], self._options.prefix.casefold() + whole(path[-1]))

    def _fitting(self, name: str) -> dict[File, NameMatch]:
        if not (path := self._paths[name]):
            return {}
        endings = _endings(path)
        files = [file for ending in endings for file in self._known_as.get(ending, [])]
        tried = reversed(endings) if self._options.loose_paths else endings[-1:]
        files += next(filter(None, map(self._ending_in.get, tried)), [])
        fits = {}
        for file in files:
            outwards = zip(path[-2::-1], file.path[-2::-1], strict=False)
            shared = len(list(takewhile(lambda pair: pair[0] == pair[1], outwards)))
            exact = path[-1] in file.spellings
            # A spreadsheet drops leading zeros, but never adds them.
            if exact or not path[-1].startswith("0"):
                fits[file] = NameMatch(shared, exact)
        return fits


def _uploads(files: Iterable[File], names: list[str]) -> dict[str, list[File]]:
    """For each name that is the address of a Label Studio upload, the files that it could be."""
    uploads = {name: tried for name in names if (tried := label_studio.uploaded_names(name))}
    renamed = defaultdict(list)
    for file in files if uploads else ():
        for spelling in label_studio.names_once_uploaded(PurePosixPath(file.name).name):
            renamed[spelling].append(file)
    return {
        name: next(filter(None, map(renamed.get, tried)), []) for name, tried in uploads.items()
    }


def _endings(path: Parts) -> list[Parts]:
    """Each ending of a path, from the name alone to the whole path."""
    unpadded = path and (*path[:-1], _unpadded(path[-1]))
    return [unpadded[start:] for start in reversed(range(len(path)))]


def _unpadded(name: str) -> str:
    return name.lstrip("0") if name.isdigit() else name
