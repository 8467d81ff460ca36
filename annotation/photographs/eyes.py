"""Which photographs are the fields of one eye: one patient's, from one camera, visit and side.

Nothing is joined by a guess. A photograph whose side is not known stands alone, and so does one
without a patient id, since it has a patient of its own.
"""

from collections.abc import Callable, Collection
from typing import Any

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When

from annotation.bulk import among
from annotation.models import DamagedOriginal, Eye, Photograph, Project
from annotation.models.photographs import PhotographQuerySet

EYE_KEY = ("patient", "camera", "visit", "eye")
MACULA_FIRST = (
    Case(When(Q(field__icontains="macul") | Q(field__icontains="fove"), then=0), default=1),
    *("field", "pk"),
)


def eye_of(photograph: Photograph) -> PhotographQuerySet:
    """The photograph and its eye's other graded fields, in the order in which they are shown."""
    fields = Photograph.objects.filter(pk=photograph.pk)
    if photograph.eye:
        fields = Photograph.objects.filter(
            ~Q(state=Photograph.State.SET_ASIDE) | Q(pk=photograph.pk),
            patient=photograph.patient_id,
            camera=photograph.camera_id,
            visit=photograph.visit,
            eye=photograph.eye,
        )
    return fields.order_by(*MACULA_FIRST)


def eye_keys(photographs: QuerySet[Photograph]) -> dict[int, tuple[Any, ...]]:
    """For each of these photographs, a key that only the other fields of its eye share."""
    rows = photographs.values_list("pk", *EYE_KEY)
    return {pk: (*visit, eye or pk) for pk, *visit, eye in rows}


def first_fields(ids: Collection[int]) -> list[int]:
    """The id of the first graded field of each eye that these photographs are of."""
    chosen = eye_keys(Photograph.objects.filter(pk__in=among(ids)))
    theirs = Photograph.objects.filter(patient__in=among({key[0] for key in chosen.values()}))
    graded = eye_keys(theirs.exclude(state=Photograph.State.SET_ASIDE).order_by(*MACULA_FIRST))
    first = {key: pk for pk, key in reversed(graded.items())}
    return sorted({first.get(key, pk) for pk, key in chosen.items()})


def graded_with(
    project: Project, inner: str, outer: str = "pk", ref: Callable[[str], Any] = OuterRef
) -> Q:
    """A filter for the rows whose photograph `inner` is the `outer` one, or is graded with it.

    Where a project grades eyes, one field's grades are those of all. Blinding therefore goes by
    the eye as it now stands, and covers a field that has only just arrived.
    """
    same = Q(**{inner: ref(outer)})
    if not project.grades_eyes:
        return same
    patient, *rest = (Q(**{_of(inner, name): ref(_of(outer, name))}) for name in EYE_KEY)
    alike = same | Q(*rest, **{_of(inner, "eye__in"): Eye.values})
    # The CASE hides the camera's indexes, through which PostgreSQL would scan it for each row.
    return patient & Q(Case(When(alike, then=True), default=False))


def of_any_field(project: Project, photograph: str, holds: Callable[[str], Q]) -> Q:
    """A filter for the rows where `holds` of their `photograph`, or of one graded with it.

    Starting from the eye's few fields keeps PostgreSQL to its indexes, even without statistics.
    """
    if not project.grades_eyes:
        return holds(photograph)
    return Q(Exists(Photograph.objects.filter(graded_with(project, "pk", photograph), holds("pk"))))


def photographs_of(project: Project, rows: QuerySet[Any], photograph: str) -> QuerySet[Any, Any]:
    """The ids of each row's `photograph`, and of those that are graded with it."""
    if not project.grades_eyes:
        return rows.values(photograph)
    others = f"{photograph}__patient__photographs"
    return rows.filter(graded_with(project, others, photograph, F)).values(others)


def intact(project: Project, photograph: str = "pk") -> Q:
    """A filter for the rows whose `photograph` can be shown, with all that is graded with it."""
    if not project.grades_eyes:
        return Q(**{_of(photograph, "damage"): None})
    damaged = DamagedOriginal.objects.filter(graded_with(project, "photograph", photograph))
    return ~Q(Exists(damaged.exclude(photograph__state=Photograph.State.SET_ASIDE)))


def _of(photograph: str, name: str) -> str:
    return name if photograph == "pk" else f"{photograph}__{name}"
