"""One picture under several file names, and so perhaps under several patients.

Each `FileName` keeps whose it was and what came with it. The photograph belongs to the patient of
its first name, and is described by that patient's copies and by those that came without an id.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping

from django.db.models import QuerySet

from annotation import bulk
from annotation.models import FileName, Patient, Photograph
from annotation.models.photographs import EYELESS
from annotation.protocols.schema import Answers

DESCRIBING = ("visit", "eye", "field")


def is_own(copy: FileName, photograph: Photograph) -> bool:
    return copy.patient is None or copy.patient.person == photograph.patient.person


def describe_without(photograph: Photograph, copies: Collection[FileName]) -> None:
    """Take back what only these copies said of the photograph. The caller saves it."""
    others = photograph.file_names.select_related("patient").order_by("pk")
    own = [each for each in others if each not in copies and is_own(each, photograph)]
    describe_from(photograph, own=own, without=copies)


def describe_from(
    photograph: Photograph, *, own: Collection[FileName], without: Collection[FileName] = ()
) -> None:
    """Fill in what its `own` copies say, in place of blanks and of what only the others said."""
    for name in DESCRIBING:
        stored, kept = getattr(photograph, name), [getattr(each, name) for each in own]
        if not stored or (stored not in kept and any(getattr(c, name) == stored for c in without)):
            setattr(photograph, name, next(filter(None, kept), ""))
    theirs, ours = _attributes(without), _attributes(own)
    standing = [
        pair for pair in photograph.attributes.items() if pair in ours or pair not in theirs
    ]
    photograph.attributes = dict([*reversed(ours), *standing])


def remember_labels(labels: Mapping[int, Iterable[tuple[Answers, str]]]) -> None:
    """Note that these imported grades, each with its grader, came with the copies of these ids."""
    rows = []
    for pk, known in FileName.objects.filter(pk__in=bulk.among(labels)).values_list("pk", "labels"):
        if new := [label for label in map(list, labels[pk]) if label not in known]:
            rows.append({"id": pk, "labels": known + new})
    bulk.update(FileName, ["labels"], rows)


def labels_only_of(
    photograph: Photograph, copies: Collection[FileName]
) -> list[tuple[Answers, str]]:
    others = photograph.file_names.exclude(pk__in=[copy.pk for copy in copies])
    kept = [label for labels in others.values_list("labels", flat=True) for label in labels]
    return [tuple(label) for copy in copies for label in copy.labels if label not in kept]


def shared_pictures(patients: QuerySet[Patient]) -> Iterator[tuple[int, int, int]]:
    """Each of their photographs that is also another patient's: its id, its patient, the other."""
    personal = Photograph.objects.filter(patient__in=patients).exclude(modality__in=EYELESS)
    copies = FileName.objects.filter(photograph__in=personal).exclude(patient=None)
    near = personal.exclude(near_copies=None)
    for photograph, owner, other in {
        *copies.values_list("photograph", "photograph__patient", "patient"),
        *near.values_list("pk", "patient", "near_copies__patient"),
    }:
        if owner != other:
            yield photograph, owner, other


def linked_sets(patients: QuerySet[Patient]) -> list[list[Patient]]:
    """These patients, divided so that no picture and no person is in two sets. Oldest first."""
    members = {patient.pk: patient for patient in patients.order_by("pk")}
    sets = {patient.person: {patient.person} for patient in members.values()}
    for _, owner, other in shared_pictures(patients):
        if other in members:
            joined = sets[members[owner].person] | sets[members[other].person]
            sets.update(dict.fromkeys(joined, joined))
    linked: dict[frozenset[object], list[Patient]] = {}
    for patient in members.values():
        linked.setdefault(frozenset(sets[patient.person]), []).append(patient)
    return list(linked.values())


def _attributes(copies: Iterable[FileName]) -> list[tuple[str, str]]:
    return [pair for copy in copies for pair in copy.attributes.items()]
