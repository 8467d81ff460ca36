"""Screening a folder, with one request for each patient, so that their eyes are judged together."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from tqdm.auto import tqdm

from retiloop_client.connection import Connection, OutcomeUnknown, Refused, RetiloopError, Row
from retiloop_client.folders import StrPath, find_pictures, tagged_patient

WITHOUT_PATIENT_AT_ONCE = 20


class Details(TypedDict, total=False):
    """Whose picture a file is. DICOM's tags fill in what is left out."""

    patient: str
    visit: str
    eye: str
    field: str


@dataclass
class ScreeningResults:
    """Each row has its `screening`, and a column `probability:TARGET` for each target."""

    visits: list[Row] = field(default_factory=list)
    eyes: list[Row] = field(default_factory=list)
    files: list[Row] = field(default_factory=list)
    unscreened: dict[str, str] = field(default_factory=dict)
    """The files that are in none of the rows, each with the reason."""


class _Stopped(RetiloopError):
    """The screening's job was cancelled, or has failed."""


def screen_folder(
    api: Connection,
    project: str,
    folder: StrPath,
    describe: Callable[[Path], Details] | None,
    settings: Mapping[str, str],
    progress: bool,
) -> ScreeningResults:
    files, results = find_pictures(folder), ScreeningResults()
    details = {name: _checked(describe(file)) if describe else {} for name, file in files.items()}
    with tqdm(desc="Screening", total=len(files), unit=" files", disable=not progress) as bar:
        for names in _by_patient(files, details):
            form = {
                key: [details[n].get(key, "") for n in names] for key in Details.__annotations__
            }
            try:
                screening = _screen(api, project, [files[n] for n in names], {**form, **settings})
            except (RetiloopError, OSError) as error:
                if not _is_about(error, [files[name] for name in names]):
                    raise
                results.unscreened |= dict.fromkeys(names, str(error))
            else:
                _add(results, screening, names)
            bar.update(len(names))
    return results


def _checked(details: Details) -> Row:
    if unknown := details.keys() - Details.__annotations__.keys():
        raise TypeError(f"“{min(unknown)}” is none of patient, visit, eye and field.")
    return {key: "" if value is None else str(value) for key, value in details.items()}


def _by_patient(files: Mapping[str, Path], details: Mapping[str, Row]) -> Iterator[list[str]]:
    patients = defaultdict(list)
    for name, file in files.items():
        patient = details[name].get("patient") or tagged_patient(file)
        patients[patient.strip().casefold()].append(name)
    nobodys = patients.pop("", [])
    yield from patients.values()
    for start in range(0, len(nobodys), WITHOUT_PATIENT_AT_ONCE):
        yield nobodys[start : start + WITHOUT_PATIENT_AT_ONCE]


def _screen(api: Connection, project: str, files: list[Path], form: Row) -> Row:
    content = [("files", (file.name, file.read_bytes())) for file in files]
    screening = api.request("POST", f"{project}screenings/", data=form, files=content).json()
    if screening["status"] != "done":
        screening = api.wait(f"{project}screenings/{screening['id']}/")
    if screening["status"] != "done":
        raise _Stopped(screening["error"] or "The screening was cancelled.")
    return dict(screening)


def _is_about(error: Exception, files: list[Path]) -> bool:
    """Whether the error concerns only these files, so that the next patient's may well succeed."""
    if isinstance(error, Refused):
        about = ("One screening takes", *(file.name for file in files))
        return error.status in (413, 503) or error.reason.startswith(about)
    return isinstance(error, OutcomeUnknown | _Stopped | OSError)


def _add(results: ScreeningResults, screening: Row, names: list[str]) -> None:
    def flat(row: Row) -> Row:
        scores = {f"probability:{target}": p for target, p in row.pop("probabilities").items()}
        return {"screening": screening["id"], "model": screening["model"]["version"]} | row | scores

    # The server keeps a file's name without its folders, and the files in their order.
    images = sorted(screening["results"], key=lambda image: image["id"])
    results.files += [flat(row) | {"file": name} for row, name in zip(images, names, strict=True)]
    results.eyes += map(flat, screening["eyes"])
    results.visits += map(flat, screening["visits"])
