"""What a sheet, a pattern and DICOM tags say about each file, checked against each other."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from imaging.details.cells import WORDS, DetailReader
from imaging.details.entries import DETAILS, Entry
from imaging.details.errors import Refusal
from imaging.details.faults import Faults
from imaging.details.matching import File
from imaging.details.options import Options
from imaging.details.patient_ids import patient_key, same_id
from imaging.details.patterns import Pattern
from imaging.details.text import slug
from imaging.tags import NO_DEMOGRAPHICS, Demographics, Tags

PartTexts = dict[File, dict[str, str]]
"""For each file that fits the pattern, the text of each part."""


@dataclass
class Description:
    place: str
    """The first row or name that spoke of the file."""
    known: dict[str, str] = field(default_factory=dict)
    listed: bool = True
    """Whether the sheet or the pattern covers it."""
    demographics: Demographics = NO_DEMOGRAPHICS
    unread: str = ""
    """Why the code for an eye or a split in its name cannot be read."""

    @property
    def patient_key(self) -> str:
        return patient_key(self.known.get("patient", ""))

    def learn(self, details: Mapping[str, str], origin: str) -> None:
        for subject, text in details.items():
            earlier = self.known.setdefault(subject, text)
            if not _alike(subject, earlier, text):
                raise Refusal(f"the {subject} is “{earlier}”, but {origin} says “{text}”.")


D = TypeVar("D", bound=Description)


class Describer(Generic[D]):
    """Reads the sheet, the names and the tags, in that order, and notes where they conflict."""

    def __init__(self, options: Options, kind: type[D]) -> None:
        self.described: dict[File, D] = {}
        self.faults = Faults()
        self._options, self._kind = options, kind

    def read_entries(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            place = entry.row.place
            for file in entry.files:
                description = self.described.setdefault(file, self._kind(place))
                with self.faults.at(description.place):
                    description.learn(entry.details, f"{place.lower()}, about the same file,")

    def read_names(self, pattern: Pattern, files: Sequence[File]) -> PartTexts:
        texts = {}
        for file in files:
            with self.faults.at(file.name):
                if found := pattern.read(f"{file.folder}/{file.name}"):
                    texts[file] = found
        self.faults.refuse_if_any()
        if not texts:
            raise Refusal(f"The pattern fits none of the names, which are like “{files[0].name}”.")
        reader = DetailReader(self._options, [found.get("visit", "") for found in texts.values()])
        for file, found in texts.items():
            description = self.described.setdefault(file, self._kind(file.name))
            for subject in (each for each in found if each in DETAILS):
                self._read_part(description, reader, subject, found[subject])
        return texts

    def _read_part(self, description: D, reader: DetailReader, subject: str, part: str) -> None:
        try:
            text = reader.read(subject, part)
        except Refusal as refusal:
            # One stray name, such as notes_final.jpg, must not stop the others.
            if subject not in WORDS:
                self.faults.add(description.place, str(refusal))
            elif subject not in description.known:
                description.unread = f"does not fit the pattern: {refusal}".removesuffix(".")
        else:
            with self.faults.at(description.place):
                description.learn({subject: text} if text else {}, "the file's name")

    def read_tags(self, tags: Mapping[File, Tags]) -> None:
        """The camera that the options name comes first, so that no tag replaces it."""
        for file in tags:
            self.described.setdefault(file, self._kind(file.name, listed=False))
        for file, description in self.described.items():
            with self.faults.at(description.place):
                if self._options.camera:
                    description.learn({"camera": self._options.camera}, "the import (--camera)")
                if file in tags:
                    override = self._options.override_tags
                    description.known = with_tags(description.known, tags[file], override=override)
                    description.demographics = demographics_of(description.known, tags[file])


_READER = DetailReader(Options())


def with_tags(given: Mapping[str, str], tags: Tags, *, override: bool) -> dict[str, str]:
    """Tags fill in what is not given. Where the two contradict each other, neither is believed."""
    known = {subject: text for subject, text in given.items() if text}
    for subject, written in tags.details.items():
        if not (tagged := _READER.read(subject, written)):
            continue
        told = known.setdefault(subject, tagged)
        if subject == "patient" and same_id(told, tagged):
            known[subject] = tagged  # It has the zeros that a spreadsheet drops.
        elif told != tagged and not (override or _is_own_name(subject, told)):
            raise Refusal(
                f"the {subject} is “{told}”, but the file's DICOM tags say “{tagged}”. "
                "Put that right, or let what you give override the tags (--override-tags)."
            )
    return known


def demographics_of(known: Mapping[str, str], tags: Tags) -> Demographics:
    """The birth date and issuer in the tags, unless another id was given in their place."""
    is_tagged = same_id(known.get("patient", ""), tags.details.get("patient", ""))
    return tags.demographics if is_tagged else NO_DEMOGRAPHICS


def _alike(subject: str, first: str, second: str) -> bool:
    if subject in ("camera", "cohort"):
        return slug(first) == slug(second)
    return first == second or (subject == "patient" and same_id(first, second))


def _is_own_name(subject: str, text: str) -> bool:
    """Whether a camera or visit is the user's own name for it, which no tag contradicts."""
    is_date = re.fullmatch(r"\d{4}-\d\d-\d\d", text)
    return subject == "camera" or (subject == "visit" and not is_date)
