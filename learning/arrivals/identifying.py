"""Whose an arrival is, by its DICOM tags and by its name or a manager's word."""

from dataclasses import replace

from annotation.errors import Refusal
from annotation.photographs.blocklist import refuse_erased, refuse_erased_copy
from annotation.photographs.patient_ids import is_placeholder, same_id
from annotation.projects.splits import patient_for
from imaging.details.cells import LONGEST, DetailReader
from imaging.details.patterns import Pattern
from imaging.tags import NO_DEMOGRAPHICS, Demographics
from learning.models import Arrival
from learning.screening.uploads import UploadDescription, with_tags
from methods.decisions.places import Place


class Erased(Refusal):
    """The file is of an erased patient, so nothing of it may be kept."""


def identify(arrival: Arrival) -> str:
    """Set its details and patient, and say what keeps it from being placed, if anything does.

    The answer completes a sentence that begins with its name. Call this under the project's lock,
    so that an erasure either finds the saved row or is found here.
    """
    try:
        description = describe(arrival)
    except Refusal as refusal:
        error = f"has a name that cannot be read: {refusal}".removesuffix(".")
        description = replace(_with_tags(arrival, Place()), error=error)
    arrival.details, arrival.patient = description.place._asdict(), None
    people = _people(arrival, description)
    _refuse_erased(arrival, people)
    try:
        # Whoever it may be of gets a row, by which they can be erased.
        patients = [
            patient_for(arrival.feed.project, identifier, fingerprint="", demographics=demographics)
            for identifier, demographics in people.items()
        ]
    except Refusal as refusal:
        return description.error or str(refusal)
    arrival.patient = patients[0] if patients else None
    return description.error or _missing(arrival)


def describe(arrival: Arrival) -> UploadDescription:
    """Raises a `Refusal` for details that cannot be read."""
    feed, texts = arrival.feed, arrival.given
    if texts is None and feed.pattern:
        texts = Pattern(feed.options).read(arrival.name)
    reader = DetailReader(feed.options, [(texts or {}).get("visit", "")])
    given = {subject: reader.read(subject, text) for subject, text in (texts or {}).items()}
    return _with_tags(arrival, Place(**given))


def _with_tags(arrival: Arrival, given: Place) -> UploadDescription:
    tags = arrival.tags
    if not arrival.feed.screens:  # As in an import, the manager's name for the camera stands.
        tags = replace(tags, details={k: v for k, v in tags.details.items() if k != "camera"})
    return with_tags(arrival.feed.camera, given, tags)


def _people(arrival: Arrival, description: UploadDescription) -> dict[str, Demographics]:
    """The id that it has, and then the one in its tags if they contradict that."""
    identifier = description.place.patient
    tagged = arrival.tags.details.get("patient", "")[: LONGEST["patient"]]
    people = {identifier: description.demographics}
    if description.error and not same_id(identifier, tagged):
        people.setdefault(tagged, arrival.tags.demographics)
    return {each: known for each, known in people.items() if not is_placeholder(each)}


def _refuse_erased(arrival: Arrival, people: dict[str, Demographics]) -> None:
    project = arrival.feed.project
    try:
        for identifier, demographics in (people or {"": NO_DEMOGRAPHICS}).items():
            refuse_erased(
                project,
                identifier=identifier,
                fingerprint=arrival.fingerprint,
                demographics=demographics,
            )
        if arrival.sketch:
            refuse_erased_copy(project, bytes(arrival.sketch), identifier=arrival.place.patient)
    except Refusal as refusal:
        raise Erased(str(refusal)) from None


def _missing(arrival: Arrival) -> str:
    feed, place = arrival.feed, arrival.place
    missing = []
    if not place.patient and (feed.screens or feed.needs_patient):
        missing.append("which patient it is of")
    if not place.eye and feed.screens:
        missing.append("which eye it shows")
    if not missing:
        return ""
    is_unfit = feed.pattern and arrival.given is None and not any(place)
    unfit = f"does not fit the pattern {feed.pattern}, and so " if is_unfit else ""
    return f"{unfit}does not say {' or '.join(missing)}"
