"""The one way by which a grade or a model's score of a photograph reaches a person.

Each `show_` method leaves out what the viewer must not see, records the rest as exposed to them,
and returns it. Nobody is asked to grade a photograph that has been exposed to them.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto
from typing import Self, TypeVar

from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q, QuerySet

from annotation import bulk, clock
from annotation.blinding import visibility
from annotation.blinding.amending import undisclosed_to
from annotation.blinding.exposure import seen_by
from annotation.chunks import in_chunks
from annotation.grading.consensus import locked, release
from annotation.grading.policies import Resolution, Stage
from annotation.models import (
    Assignment,
    Consensus,
    Download,
    Exposure,
    Grade,
    Membership,
    Photograph,
    Project,
    Reading,
    ReadingRequest,
    Sighting,
    UrgentFinding,
    User,
)
from annotation.models.grades import GradeQuerySet
from annotation.models.readings import deciding_pass
from annotation.photographs.history import Event, grades_of

CHUNK = 500
"""How many photographs one query names, or one transaction records."""
GRADED_PHOTOGRAPH = "reading__request__photograph"

Row = TypeVar("Row")


@dataclass(frozen=True)
class ShownPhotograph:
    photograph: Photograph
    hidden: bool
    """Whether the viewer may still grade it, or amend their grade."""
    open_split: bool
    """Whether the viewer may be told its split."""
    with_label: bool
    """Whether the viewer is shown its consensus, and told whether it is gold."""

    @property
    def consensus(self) -> Consensus | None:
        return self.photograph.consensus if self.with_label else None


class Sight(StrEnum):
    """How much of a photograph's history the viewer gets."""

    NONE = auto()
    """They may still grade it, or amend their grade. They get no grade but that one."""
    OWN = auto()
    """It is finished, and they have not given up grading it if it is reopened."""
    NAMELESS = auto()
    """They may still adjudicate it."""
    ALL = auto()


class Disclosure:
    """What one person may be shown of a project's grades and scores."""

    def __init__(self, viewer: Membership) -> None:
        self._viewer, self._user, self._project = viewer, viewer.user, viewer.project

    @classmethod
    def to(cls, user: User, project: Project) -> Self:
        """For a caller that has no membership at hand. An admin need not have one."""
        viewer = project.memberships.filter(user=user).first() or Membership(project=project)
        viewer.user = user
        return cls(viewer)

    # Showing. Each of these methods records what it lets through.

    def show_photographs(self, ids: Collection[int], *, labels: bool) -> list[ShownPhotograph]:
        """These photographs in the order of import, with their consensus if `labels` is set."""
        chosen = self._project.photographs.filter(pk__in=ids)
        rows = chosen.select_related("camera", "patient").prefetch_related("near_copies")
        if labels:
            rows = rows.select_related("consensus__request__protocol_version")
        photographs = list(rows.defer("outline").order_by("pk"))
        hidden = _ids(chosen.filter(self.hidden()))
        open_split = _ids(chosen.filter(self.open_split()))
        shown = [
            ShownPhotograph(
                each,
                hidden=each.pk in hidden,
                open_split=each.pk in open_split,
                with_label=labels and each.pk not in hidden,
            )
            for each in photographs
        ]
        self._expose_labels([each.photograph.pk for each in shown if each.consensus])
        return shown

    def show_opinions(self, rows: Iterable[Row], photograph_id: Callable[[Row], int]) -> list[Row]:
        """The rows that may be shown, where each holds a score or somebody else's grade."""
        ids = [(row, photograph_id(row)) for row in rows]
        showable = self.showable([pk for _, pk in ids])
        self._expose(showable)
        return [row for row, pk in ids if pk in showable]

    def show_history(
        self, photograph: Photograph, events: list[Event]
    ) -> tuple[Sight, list[Event]]:
        """As much of this photograph's history as may be shown."""
        row = self._project.photographs.filter(pk=photograph.pk)
        own_grades = [event for event in events if self._is_own_grade(event)]
        if row.filter(self.hidden()).exists():
            can_amend = row.filter(undisclosed_to(self._viewer)).exists()
            sight, events = Sight.NONE, own_grades if can_amend else []
        elif row.filter(self.adjudicable()).exists():
            current = ReadingRequest.objects.current().filter(photograph=photograph)
            read_in = current.values(read_in=deciding_pass())
            grades = _nameless(grades_of(photograph).filter(reading__request__in=read_in))
            sight, events = Sight.NAMELESS, [Event(g.created_at, "grade", g) for g in grades]
        elif (
            self._viewer.grader
            and self._tells_of_others(events)
            and not row.filter(seen_by(self._user, self._project)).exists()
        ):
            sight, events = Sight.OWN, own_grades
        else:
            sight = Sight.ALL
        if self._tells_of_others(events):
            self._expose([photograph.pk])
        return sight, events

    def show_findings(self, findings: Sequence[UrgentFinding]) -> list[tuple[UrgentFinding, bool]]:
        """The findings that may be shown, each with whether its grader's name must be left out."""
        chosen = self._project.photographs.filter(pk__in=[f.photograph_id for f in findings])
        visible = _ids(chosen.exclude(self.hidden()))
        nameless = _ids(chosen.filter(self.adjudicable()))
        shown = [each for each in findings if each.photograph_id in visible]
        self._expose([f.photograph_id for f in shown if f.grade.reading.reader_id != self._user.pk])
        self._expose_labels(visible)
        return [(each, each.photograph_id in nameless) for each in shown]

    @staticmethod
    def show_to_adjudicator(assignment: Assignment) -> list[Grade]:
        """The grades to rule on. Leasing the assignment has recorded the exposure."""
        grades = Grade.objects.filter(reading__request=assignment.request_id)
        return _nameless(grades.exclude(reading__slot=Reading.ADJUDICATION_SLOT))

    def show_grades(self, photographs: QuerySet[Photograph], as_of: datetime) -> set[int]:
        """The ids of those photographs whose grades, up to this time, an export may hold."""
        is_seen = ExpressionWrapper(seen_by(self._user, self._project), BooleanField())
        was_seen = dict(photographs.exclude(self.unread()).values_list("pk", is_seen))
        for chunk in in_chunks((pk for pk, seen in was_seen.items() if not seen), CHUNK):
            self._expose_grades(Photograph.objects.filter(pk__in=chunk), as_of)
        return set(was_seen)

    # Revealing. The viewer has chosen to look, and gives up grading instead of being kept blind.

    def reveal(self, ids: Collection[int]) -> None:
        """The viewer asks for these photographs' grades, or has brought them in a sheet."""
        self._expose(ids)

    def reveal_labels(self, *, with_grades_as_of: datetime | None = None) -> None:
        """The viewer downloads the project's labels, and perhaps the grades behind them."""
        with locked(self._project.pk) as project:
            now = {"at": clock.now()}
            Download.objects.update_or_create(user=self._user, project=project, defaults=now)
            self._end_leases(project)
        if as_of := with_grades_as_of:
            finished = project.photographs.filter(requests__consensuses__created_at__lte=as_of)
            self._expose_grades(finished, as_of)

    def reveal_screened(self, sightings: QuerySet[Sighting], near_copies: Collection[int]) -> None:
        """The viewer opens a screening's results. Its pictures may be imported only later."""
        with locked(self._project.pk):
            self._user.sightings.add(*sightings.values_list("pk", flat=True))
            stored = self._project.photographs.filter(pk__in=sightings.values("photograph"))
            self._expose({*near_copies, *_ids(stored)})

    # Narrowing a list before it is paged, or a figure before it is computed. Nothing is recorded.

    def hidden(self, photograph: str = "pk") -> Exists:
        """A filter for the rows whose `photograph` the viewer may still grade or amend."""
        return visibility.one_of(visibility.hidden_from(self._viewer), photograph)

    def adjudicable(self) -> Exists:
        """A filter for the photographs that the viewer may still be asked to adjudicate."""
        return visibility.one_of(visibility.may_adjudicate(self._viewer))

    def unread(self, photograph: str = "pk") -> Exists:
        """A filter for the rows whose `photograph` is either hidden or adjudicable."""
        return visibility.one_of(visibility.may_read(self._viewer), photograph)

    def open_split(self) -> Q:
        """A filter for the photographs whose split the viewer may be told.

        A split says why a photograph was picked, and all of a patient's photographs share it.
        """
        # With the project beside the patient, SQLite may scan the whole project for each row.
        return ~Q(Exists(Photograph.objects.filter(self.unread(), patient=OuterRef("patient"))))

    def showable(self, ids: Collection[int]) -> set[int]:
        """The ids of those photographs of which `show_opinions` would let a row through."""
        showable = set[int]()
        for chunk in in_chunks(ids, bulk.MOST_PARAMETERS):
            chosen = self._project.photographs.filter(pk__in=bulk.among(chunk))
            showable |= _ids(chosen.exclude(self.unread())) - self.withheld(chosen)
        return showable

    def withheld(self, photographs: QuerySet[Photograph], *, unread: bool = False) -> set[int]:
        """The ids of those that a figure must leave out, since a figure with n = 1 is a grade.

        They are the ones that await this very viewer's grade, or whose grade they may amend.
        Agreement plays no part in that, so leaving them out biases no figure. With `unread`,
        whatever the viewer might yet be asked to read is left out too.
        """
        kept = visibility.in_hand(self._viewer)
        if unread:
            kept |= Q(self.unread())
        return _ids(photographs.filter(kept).exclude(seen_by(self._user, self._project)))

    def _expose(self, ids: Collection[int]) -> None:
        for chunk in in_chunks(ids, CHUNK):
            with locked(self._project.pk) as project:
                rows = [{"photograph_id": pk} for pk in chunk]
                bulk.insert(Exposure(user=self._user), rows, ignore_conflicts=True)
                self._end_leases(project)

    def _expose_labels(self, ids: Collection[int]) -> None:
        """A consensus that is only the viewer's own grade tells them nothing."""
        readings = Reading.objects.filter(request=deciding_pass("consensus__request", OuterRef))
        others = Exists(readings.exclude(reader=self._user)) | Q(
            consensus__resolution=Resolution.MODEL_AGREED
        )
        self._expose(_ids(self._project.photographs.filter(others, pk__in=ids)))

    def _expose_grades(self, photographs: QuerySet[Photograph], as_of: datetime) -> None:
        """Record other people's grades, where a download of the labels does not cover them."""
        grades = Grade.objects.standing().filter(
            reading__request__photograph__in=photographs, created_at__lte=as_of
        )
        unseen = grades.exclude(reading__reader=self._user).exclude(
            seen_by(self._user, self._project, GRADED_PHOTOGRAPH)
        )
        self._expose(set(unseen.values_list(GRADED_PHOTOGRAPH, flat=True)))

    def _end_leases(self, project: Project) -> None:
        """Take back the assignments that the viewer holds and can no longer grade blind."""
        held = project.assignments.filter(
            user=self._user, state=Assignment.State.HELD, stage=Stage.GRADING
        )
        for assignment in held.filter(seen_by(self._user, project, "request__photograph")):
            release(project, assignment)

    def _is_own_grade(self, event: Event) -> bool:
        return event.kind == "grade" and event.row.reading.reader_id == self._user.pk

    def _tells_of_others(self, events: list[Event]) -> bool:
        """Whether these events hold a score, or somebody else's grade."""
        opinions = (event for event in events if event.kind in ("pick", "doubt", "grade"))
        return not all(map(self._is_own_grade, opinions))


def _nameless(grades: GradeQuerySet) -> list[Grade]:
    """Those that stand, in the order of their answers, which says nothing of who gave them."""
    return sorted(grades.standing(), key=lambda grade: str(grade.answers))


def _ids(photographs: QuerySet[Photograph]) -> set[int]:
    return set(photographs.values_list("pk", flat=True))
