"""What a reader can do with an assignment: grade it, skip it, or amend their grade."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from annotation import audit, bulk
from annotation.blinding.amending import amendable_since
from annotation.blinding.exposure import seen_by
from annotation.compiled import compiled_once
from annotation.errors import Conflict
from annotation.grading.assignment import lease, readable_by
from annotation.grading.consensus import locked, overtake_ruling, release, settle
from annotation.grading.policies import Stage
from annotation.grading.urgent import report_if_urgent
from annotation.lesions.placing import placed
from annotation.models import Assignment, Grade, Membership, Project, Reading, ReadingRequest, Role
from annotation.models.readings import TRAINEES_CASES
from annotation.photographs.field_masks import Marks, marks_to_store
from annotation.protocols.schema import Answers


def submit_grade(
    *,
    assignment: Assignment,
    answers: Mapping[str, Any],
    comment: str = "",
    marks: Marks = (),
    seconds: float | None = None,
) -> tuple[Grade, bool]:
    """Store a grade, and say whether it is new. Sending the same grade again changes nothing."""
    with locked(assignment.project_id) as project:
        assignment = _as_it_stands(assignment)
        answers = _to_store(assignment.request, answers)
        marks = marks_to_store(assignment.request.photograph, marks)
        if assignment.state == Assignment.State.GRADED:
            stored = assignment.reading.grades.latest()
            if _repeats(stored, answers, comment, marks):
                return stored, False
            raise Conflict(
                "You have already graded this photograph, with other answers, comment or marks, "
                "so this grade was not stored."
            )
        if assignment.state != Assignment.State.HELD:
            assignment = _take_up_again(project, assignment)
        reading = assignment.reading
        reading.state = Reading.State.DONE
        bulk.save(reading, "state")
        assignment.state, assignment.ends_at = Assignment.State.GRADED, timezone.now()
        bulk.save(assignment, "state", "ends_at")
        grade = Grade(
            reading=reading, answers=answers, comment=comment, marks=list(marks), seconds=seconds
        )
        _follow_up(project, assignment, bulk.add(grade))
    return grade, True


def amend_grade(
    *, assignment: Assignment, answers: Mapping[str, Any], comment: str = "", marks: Marks = ()
) -> Grade:
    """Add a new revision of one's own grade, and decide the consensus afresh."""
    with locked(assignment.project_id) as project:
        assignment = _as_it_stands(assignment)
        answers = _to_store(assignment.request, answers)
        _check_amendable(project, assignment)
        marks = marks_to_store(assignment.request.photograph, marks)
        last = assignment.reading.grades.latest()
        if _repeats(last, answers, comment, marks):
            return last
        grade = assignment.reading.grades.create(
            revision=last.revision + 1,
            answers=answers,
            comment=comment,
            marks=list(marks),
            seconds=last.seconds,
        )
        if assignment.stage == Stage.GRADING and answers != last.answers:
            _reconsider_ruling(assignment.request, answers)
        _follow_up(project, assignment, grade)
    return grade


def skip_assignment(*, assignment: Assignment, reason: str, comment: str = "") -> None:
    """Leave the photograph to somebody else."""
    with locked(assignment.project_id) as project:
        assignment = _as_it_stands(assignment)
        if assignment.state == Assignment.State.GRADED:
            raise Conflict("You have already graded this photograph.")
        if assignment.state == Assignment.State.SKIPPED:
            if (assignment.skip_reason, assignment.skip_comment) == (reason, comment):
                return
            raise Conflict(
                "You have already skipped this photograph, so this reason and note were not stored."
            )
        if assignment.state == Assignment.State.HELD:
            release(project, assignment)
        assignment.state, assignment.ends_at = Assignment.State.SKIPPED, timezone.now()
        assignment.skip_reason, assignment.skip_comment = reason, comment
        assignment.save()
        photograph_id = assignment.request.photograph_id
        audit.record(assignment.user, "reading.skipped", project, photograph_id=photograph_id)


def amendable_until(assignment: Assignment) -> datetime | None:
    if assignment.state != Assignment.State.GRADED:
        return None
    return assignment.closed_at or assignment.ends_at + settings.AMEND_WINDOW


def recently_graded(member: Membership) -> QuerySet[Assignment]:
    """This person's grades whose time for amending has not run out, newest first."""
    amendable = member.project.assignments.filter(amendable_since(timezone.now()))
    return amendable.filter(user=member.user).order_by("-ends_at")


def _to_store(request: ReadingRequest, given: Mapping[str, Any]) -> Answers:
    protocol, photograph = request.version.protocol, request.photograph
    return placed(protocol, protocol.clean(given), (photograph.width, photograph.height))


def _repeats(grade: Grade, answers: Answers, comment: str, marks: Marks) -> bool:
    return (grade.answers, grade.comment, grade.marks) == (answers, comment, list(marks))


def _as_it_stands(assignment: Assignment) -> Assignment:
    """Read the assignment again, since it may have changed before the lock was taken."""
    if not (found := _with_its_pass(assignment.pk)):
        raise Conflict("This photograph is no longer in the project, so nothing was stored.")
    [current] = found
    if current.state == Assignment.State.OVERTAKEN:
        raise Conflict("Its grades changed or it was sent back, so it needs a fresh ruling.")
    current.user = assignment.user
    return current


@compiled_once
def _with_its_pass(assignment: UUID) -> QuerySet[Assignment]:
    related = ("reading", "request__photograph", "request__protocol_version")
    return Assignment.objects.filter(pk=assignment).select_related(*related)


def _take_up_again(project: Project, assignment: Assignment) -> Assignment:
    """A late grade is still good if its reading is still wanted, and nobody else has taken it."""
    user, request = assignment.user, assignment.request
    role = Role.GRADER if assignment.stage == Stage.GRADING else Role.ADJUDICATOR
    may_read = not request.counts or project.memberships.holding(role).filter(user=user).exists()
    if request.purpose not in TRAINEES_CASES:
        may_read &= not project.memberships.filter(user=user, trainee=True).exists()
    readings = readable_by(project, user).filter(request=request, stage=assignment.stage)
    reading = readings.filter(state=Reading.State.OPEN).first()
    if reading is None or not may_read:
        raise Conflict("This photograph is no longer yours to read, so the grade was not stored.")
    return lease(project, reading, user)


def _check_amendable(project: Project, assignment: Assignment) -> None:
    until = amendable_until(assignment)
    if until is None:
        raise Conflict("There is no grade to amend yet.")
    if until < timezone.now() or assignment.request.superseded:
        raise Conflict("This grade can no longer be amended. A manager can reopen the photograph.")
    sighted = seen_by(assignment.user, project, "request__photograph")
    if Assignment.objects.filter(sighted, pk=assignment.pk, stage=Stage.GRADING).exists():
        raise Conflict("You have since seen this photograph's grades, so yours must stand.")


def _reconsider_ruling(request: ReadingRequest, amended: Answers) -> None:
    """A ruling weighed the grades as they were. It stands only if the amendment agrees with it."""
    rulings = Grade.objects.standing().filter(reading__stage=Stage.ADJUDICATION)
    ruling = rulings.filter(reading__request=request).first()
    if ruling is None or request.version.protocol.differences([ruling.answers, amended]):
        overtake_ruling(request, refer=ruling is not None)


def _follow_up(project: Project, assignment: Assignment, grade: Grade) -> None:
    request = assignment.request
    report_if_urgent(request, grade)
    settle(project, request)
    what = "ruling" if assignment.stage == Stage.ADJUDICATION else "grade"
    action = f"{what}.amended" if grade.revision else f"{what}.submitted"
    audit.record(assignment.user, action, project, photograph_id=request.photograph_id)
