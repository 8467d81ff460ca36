"""What a correction would touch, in one shape for pages, the API and commands."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from django.core import signing
from django.db.models import Exists, OuterRef

from annotation import clock
from annotation.blinding.disclosure import Disclosure
from annotation.bulk import among
from annotation.chunks import in_chunks
from annotation.errors import Conflict
from annotation.grading.consensus import locked
from annotation.importing.report import counted
from annotation.models import Grade, Membership, Project, ReadingRequest
from annotation.models.photographs import PhotographQuerySet
from learning.models import ModelVersion

READ_AT_ONCE = 5000
GRADED = Exists(Grade.objects.filter(reading__request__photograph=OuterRef("pk"))) | Exists(
    ReadingRequest.objects.filter(
        photograph=OuterRef("pk"), eye_pass__readings__grades__isnull=False
    )
)
"""A filter for the photographs that have a grade, of their own or of their eye."""


@dataclass(frozen=True)
class Preview:
    project: Project
    action: str
    """Such as "Remove 12 photographs"."""
    ids: Sequence[int] = ()
    """The photographs that it touches."""
    patients: int = 0
    effects: Sequence[str] = ()
    lost_grades: int | None = None
    """None if it deletes nothing, and so can itself be undone."""
    stale_versions: Sequence[ModelVersion] | None = None
    """None if it never makes any stale."""
    of_grading: Sequence[str] = ()
    """More effects, which tell what has been graded."""
    made_at: datetime | None = None
    """For those that delete. The preview has counted every grade up to this time."""

    @property
    def deletes(self) -> bool:
        return self.lost_grades is not None

    def sentences(self, viewer: Membership | None) -> list[str]:
        """Counts of grades would tell a manager who grades which photographs others have begun."""
        size = f"{counted(len(self.ids), 'photograph')} of {counted(self.patients, 'patient')}"
        about_grades = self._blind(viewer) if viewer and viewer.grader else self._sighted()
        return [*([f"It touches {size}."] if self.ids else []), *about_grades, *self.effects]

    @property
    def confirmation(self) -> str:
        """What a page or a script sends back to go ahead. It depends on no grade."""
        return self._signer.sign(self.made_at.isoformat() if self.made_at else "")

    def confirmed_by(self, confirmation: str) -> Self:
        """This preview as of the one that was shown, which must be of the same photographs."""
        try:
            made_at = self._signer.unsign(confirmation)
        except signing.BadSignature:
            raise Conflict(
                "Nothing was done, because this is no longer what the preview showed. "
                "Check the new preview."
            ) from None
        return replace(self, made_at=datetime.fromisoformat(made_at) if made_at else None)

    @property
    def _signer(self) -> signing.Signer:
        return signing.Signer(salt=self.project.digest("preview", self.action, sorted(self.ids)))

    def _sighted(self) -> Iterator[str]:
        if self.lost_grades:
            yield f"It deletes {counted(self.lost_grades, 'grade')}."
        elif self.deletes:
            yield "No grade is deleted."
        yield from self.of_grading
        if self.stale_versions:
            names = ", ".join(map(str, self.stale_versions))
            yield (
                f"These go stale, with their reports: {names}. A stale model that is in use goes "
                "on screening, but no longer counts as having passed its gate. Train a new model."
            )
        elif self.stale_versions is not None:
            yield "No model goes stale."

    def _blind(self, viewer: Membership) -> Iterator[str]:
        if self.deletes:
            hidden = Disclosure(viewer).hidden()
            chosen = in_slices(self.project, self.ids)
            labelled = sum(each.labelled().exclude(hidden).count() for each in chosen)
            yield (
                "Because you also grade, the grades that it deletes are not counted here. "
                f"Of these photographs' labels, you may see {labelled:,}."
            )
        if self.stale_versions is not None:
            yield "Models and reports that rest on their labels go stale."


def in_slices(project: Project, ids: Collection[int]) -> Iterator[PhotographQuerySet]:
    """The project's photographs among these, in as many parts as a query can name."""
    for chunk in in_chunks(sorted(ids), READ_AT_ONCE):
        yield project.photographs.filter(pk__in=among(chunk))


def ids_and_patients(slices: Iterable[PhotographQuerySet]) -> tuple[list[int], int]:
    """The photographs' ids in order, and the number of their patients."""
    groups = dict(row for each in slices for row in each.values_list("pk", "patient__group"))
    return sorted(groups), len(set(groups.values()))


def time_of_preview(project: Project) -> datetime:
    """Every grade from before this time is committed, as grades are stamped under the same lock."""
    with locked(project.pk):
        return clock.now()
