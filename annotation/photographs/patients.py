"""Finding stored patients by their id, and checking what a row says against them.

One person is usually one `Patient`. Release 0.1.0 made one for each spelling of an id, and those
stay for their file names and screenings, with the same `key` and `number`. One has the photographs.
"""

import re
from collections.abc import Iterator

from django.db.models import Q, QuerySet

from annotation.errors import Refusal
from annotation.models import Patient, Project
from annotation.photographs.patient_ids import are_two_people, issuer_key, patient_key
from imaging.tags import NO_DEMOGRAPHICS, Demographics
from methods.decisions.places import are_two_visits

_NUMBERED = re.compile(r"(.+) \((\d{1,4})\)")


class SharedId(Refusal):
    """Several patients have the id. The message gives their birth dates."""


def patients_with_id(project: Project, identifier: str) -> QuerySet[Patient]:
    """The patients with this id in any spelling. Where two have it, "4711 (2)" names the second."""
    if not (key := patient_key(identifier)):
        return project.patients.none()
    ways: list[dict[str, object]] = [{"key": key}, {"identifier": identifier}]
    if numbered := _numbered(identifier):
        ways.append({"key": numbered[0], "number": numbered[1]})
    # A union, because SQLite would answer an OR by reading all of the project's patients.
    first, *others = (project.patients.filter(**way).values("pk") for way in ways)
    return Patient.objects.filter(pk__in=first.union(*others)).order_by("pk")


def people_with_id(project: Project, identifier: str) -> list[Patient]:
    """One row for each person who has this id."""
    people = {each.person: each for each in patients_with_id(project, identifier).reverse()}
    return sorted(people.values(), key=lambda patient: patient.number)


def keys_meant(identifier: str) -> list[str]:
    """The keys of all whom `patients_with_id` could find. "4711 (2)" has two."""
    if not (key := patient_key(identifier)):
        return []
    return [key, numbered[0]] if (numbered := _numbered(identifier)) else [key]


def find_patient(
    project: Project, identifier: str, demographics: Demographics = NO_DEMOGRAPHICS
) -> Patient | None:
    """The one stored patient that this id and these demographics can mean, if there is one.

    A refusal's message completes a sentence that begins with the file's name.
    """
    having = patients_with_id(project, identifier)
    possible = [each for each in having if not are_two_people(each.demographics, demographics)]
    if len({each.person for each in possible}) > 1:
        possible = [each for each in possible if _confirms(demographics, each)] or possible
    if len({each.person for each in possible}) > 1:
        raise SharedId(f"has the id {identifier}, which {namesakes_described(possible)}")
    if len(possible) > 1:
        possible = [each for each in possible if each.photographs.exists()] or possible
    return possible[0] if possible else None


def shared_keys(project: Project) -> set[str]:
    """The keys of the ids that more than one person has, or had."""
    return set(project.patients.filter(number__gt=1).values_list("key", flat=True))


def spellings_of(patient: Patient) -> QuerySet[Patient]:
    """This person's rows, one for each spelling of their id that release 0.1.0 stored."""
    person = Q(key=patient.key, number=patient.number) if patient.key else Q(pk=patient.pk)
    return Patient.objects.filter(person, project=patient.project_id).order_by("pk")


def namesakes_described(patients: list[Patient]) -> str:
    """Tell apart people with one id, in words that complete a sentence that begins with the id."""
    people = {each.person: each for each in reversed(patients)}

    def facts(patient: Patient) -> Iterator[str]:
        if patient.birth_date:
            yield f"born {patient.birth_date}"
        if patient.issuer:
            yield f"issued by {patient.issuer}"

    choices = [
        ", ".join([f"“{patient.numbered_id}”", *facts(patient)])
        for patient in sorted(people.values(), key=lambda patient: patient.number)
    ]
    return f"belongs to {len(people)} people. Say which is meant: {'; or '.join(choices)}"


def could_be(
    patient: Patient, identifier: str, demographics: Demographics = NO_DEMOGRAPHICS
) -> bool:
    """Whether a file or a row with this id may be of this patient. It makes no query."""
    key = patient_key(identifier)
    has_id = (
        identifier == patient.identifier or key == patient.key or is_numbered(identifier, patient)
    )
    return bool(key) and has_id and not are_two_people(patient.demographics, demographics)


def contradiction(
    *,
    stored: tuple[Patient | None, str, str],
    given: tuple[str, str, str],
    demographics: Demographics = NO_DEMOGRAPHICS,
) -> str:
    """How the `given` patient id, visit and eye contradict the `stored` patient, visit and eye.

    It is empty if they do not. What either side leaves blank contradicts nothing.
    """
    (patient, stored_visit, stored_eye), (identifier, visit, eye) = stored, given
    if patient and patient.identifier and patient_key(identifier):
        if not could_be(patient, identifier):
            return _differs("patient", identifier, patient.identifier)
        if not could_be(patient, identifier, demographics):
            return f"the patient {identifier} has another birth date or issuer than the stored one"
    if are_two_visits(visit, stored_visit):
        return _differs("visit", visit, stored_visit)
    if eye and stored_eye and eye != stored_eye:
        return _differs("eye", eye, stored_eye)
    return ""


def is_numbered(identifier: str, patient: Patient) -> bool:
    """Whether the id picks this patient out from their namesakes by number."""
    return _numbered(identifier) == (patient.key, patient.number)


def _numbered(identifier: str) -> tuple[str, int] | None:
    parts = _NUMBERED.fullmatch(identifier)
    return (key, int(parts[2])) if parts and (key := patient_key(parts[1])) else None


def _confirms(demographics: Demographics, patient: Patient) -> bool:
    """For demographics that do not contradict the patient's, whether both know the same fact."""
    if demographics.birth_date and patient.birth_date:
        return True
    return bool(issuer_key(demographics.issuer) and issuer_key(patient.issuer))


def _differs(subject: str, given: str, stored: str) -> str:
    return f"the {subject} is “{given}”, but the picture is stored with “{stored}”"
