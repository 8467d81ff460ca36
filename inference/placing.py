"""The patient, visit, eye and field of files on disk, read as an import would read them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from imaging.decoding.picture_file import UnreadablePicture
from imaging.details.columns import DetailSheet
from imaging.details.descriptions import Describer, Description
from imaging.details.entries import DETAILS, match_rows
from imaging.details.errors import Refusal
from imaging.details.matching import File
from imaging.details.options import Options
from imaging.details.patient_ids import are_two_people, patient_key
from imaging.details.patterns import Pattern
from imaging.details.text import counted, slug
from imaging.folders import find_pictures
from imaging.tags import HEAD, Demographics, Tags, read_tags
from methods.decisions.places import Place


def place_files(
    paths: list[Path], sheet: DetailSheet | None, options: Options, *, camera: str
) -> tuple[dict[Path, Place], list[str]]:
    """Each picture under these paths, once, and what the user should be told. No database."""
    files: dict[Path, tuple[Path, File]] = {}
    for path in paths:
        root = path if path.is_dir() else path.parent
        for found in find_pictures(path):
            name = File(found.relative_to(root).as_posix(), root.resolve().as_posix())
            files.setdefault(found.resolve(), (found, name))
    if not files:
        raise Refusal("There is no picture there.")
    tags = {name: said for path, name in files.values() if (said := _tags(path)).details}
    described, absent = _describe([name for _, name in files.values()], sheet, options, tags)

    places, people = {}, _People()
    for path, name in files.values():
        known = described[name].known if name in described else {}
        if slug(known.get("camera", camera)) != camera:
            raise Refusal(
                f"{path} is from the camera {known['camera']}, and the bundle is for {camera}."
            )
        place = Place(*(known.get(subject, "") for subject in Place._fields))
        demographics = tags.get(name, Tags()).demographics
        places[path] = place._replace(patient=people.name(place.patient, demographics))

    notes = []
    if absent:
        notes.append(f"Not among the files: those of {counted(absent, 'row')} of the sheet.")
    if alone := sum(not (place.patient and place.eye) for place in places.values()):
        notes.append(
            f"No patient or no eye is known of {counted(alone, 'file')}, and a visit is cleared "
            "only with both eyes. --sheet or --pattern gives them."
        )
    return places, notes


def _describe(
    files: list[File], sheet: DetailSheet | None, options: Options, tags: dict[File, Tags]
) -> tuple[dict[File, Description], int]:
    """What is said of the files, and how many of the sheet's rows name none of them."""
    describer, unmatched = Describer(options, Description), list[str]()
    if sheet:
        sheet.refuse_repeats()
        entries, unmatched = match_rows(sheet, files, DETAILS, describer.faults)
        describer.read_entries(entries)
    if options.pattern:
        describer.read_names(Pattern(options), files)
    describer.read_tags(tags)
    describer.faults.refuse_if_any()
    return describer.described, len(unmatched)


class _People:
    """Gives each person one id: its first spelling, and a number after it for a namesake."""

    def __init__(self) -> None:
        self._by_key: dict[str, dict[str, Demographics]] = {}

    def name(self, identifier: str, demographics: Demographics) -> str:
        if not (key := patient_key(identifier)):
            return ""
        met = self._by_key.setdefault(key, {})
        fitting = [name for name, known in met.items() if not are_two_people(known, demographics)]
        if len(fitting) > 1:  # Nothing is joined by a guess.
            return ""
        new = f"{identifier} ({len(met) + 1})" if met else identifier
        name = fitting[0] if fitting else new
        known = zip(met.get(name, demographics), demographics, strict=True)
        met[name] = Demographics(*(earlier or later for earlier, later in known))
        return name


def _tags(path: Path) -> Tags:
    """Less the camera, for which people have their own names. Screening reports a bad file."""
    with suppress(OSError, UnreadablePicture), path.open("rb") as file:
        tags = read_tags(file.read(HEAD))
        details = {subject: text for subject, text in tags.details.items() if subject != "camera"}
        return replace(tags, details=details)
    return Tags()
