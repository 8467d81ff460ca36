"""A sheet's rows, each with its details read and its file found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from imaging.details.cells import DetailReader
from imaging.details.columns import DetailSheet
from imaging.details.errors import Refusal
from imaging.details.faults import Faults
from imaging.details.matching import File, Matcher
from imaging.details.patient_ids import same_id
from imaging.details.tables import Row, key
from imaging.details.text import slug

DETAILS = ["patient", "visit", "eye", "field", "camera", "split", "cohort"]


@dataclass(frozen=True)
class Entry:
    row: Row
    details: dict[str, str]
    """Those that the row fills in."""
    files: list[File]
    """None, or the names of one picture."""


def read_details(
    sheet: DetailSheet, subjects: Sequence[str], faults: Faults
) -> Iterator[tuple[Row, dict[str, str]]]:
    dates = any("date" in key(column.heading).split("_") for column in sheet.about("visit"))
    reader = DetailReader(sheet.options, sheet.texts("visit"), known_dates=dates)
    present = [subject for subject in subjects if subject in sheet.single]
    for row in sheet.rows:
        details = {}
        for subject in present:
            with faults.at(row.place):
                details[subject] = reader.read(subject, sheet.cell(row, subject))
        yield row, {subject: text for subject, text in details.items() if text}


def match_rows(
    sheet: DetailSheet, files: Sequence[File], subjects: Sequence[str], faults: Faults
) -> tuple[list[Entry], list[str]]:
    """An entry for every row, and the places of those that name no photograph."""
    if "file" not in sheet.single:
        raise sheet.lacks("the file names", "file")
    matcher = Matcher(files, sheet.texts("file"), sheet.options)
    entries, unmatched = [], []
    for row, details in read_details(sheet, subjects, faults):
        name, found = sheet.cell(row, "file"), []
        with faults.at(row.place):
            found = _find(matcher, name, details)
            if not found:
                unmatched.append(f"{row.place}: {name}".removesuffix(": "))
        entries.append(Entry(row, details, found))
    if len(unmatched) == len(entries):
        raise Refusal(f"No row of the sheet names a photograph. {_why(sheet, matcher, files)}")
    return entries, unmatched


def _find(matcher: Matcher, name: str, details: dict[str, str]) -> list[File]:
    camera = slug(details["camera"]) if "camera" in details else ""
    files = [f for f in matcher.files(name) if not (camera and f.camera) or f.camera == camera]
    if len(_pictures(files)) > 1:
        patient = details.get("patient", "")
        files = [file for file in files if same_id(file.patient, patient)] or files
    if len(pictures := _pictures(files)) > 1:
        first, second, *_ = sorted(pictures, key=lambda file: (file.camera, str(file)))
        if first.camera != second.camera:
            raise Refusal(
                f"“{name}” matches files of the cameras {first.camera} and {second.camera}. "
                "Say which the sheet is about (--camera)."
            )
        raise Refusal(
            f"“{name}” matches both “{first}” and “{second}”. "
            "Say which folder the sheet is about (--folder), or write the name in full."
        )
    if files and (rival := matcher.rival(name, files[0])):
        raise Refusal(
            f"“{files[0]}” could be “{name}” or “{rival}”. Import it with the folder that it is in."
        )
    return files


def _pictures(files: Sequence[File]) -> list[File]:
    return list({file.photograph or file: file for file in files}.values())


def _why(sheet: DetailSheet, matcher: Matcher, files: Sequence[File]) -> str:
    names, folder = sheet.texts("file"), sheet.options.folder
    if not files:
        return "Import the photographs first."
    if not (example := next((file for file in files if file.within(folder)), None)):
        return f"None is in a folder called “{folder}”."
    for name in names:
        if (namesake := matcher.namesake(name)) and not matcher.files(name):
            return (
                f"“{name}” is in another folder than {namesake}. "
                "If they are the same file, let the folders differ (--loose-paths)."
            )
    return f"Its names are like “{names[0]}”, and the photographs' like “{example.name}”."
