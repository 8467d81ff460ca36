"""What a manager can do to the queue."""

from collections.abc import Sequence

from django.utils import timezone

from annotation import audit
from annotation.blinding.exposure import seen_by
from annotation.bulk import by_id
from annotation.chunks import in_chunks
from annotation.errors import Refusal
from annotation.grading.consensus import locked, overtake_ruling, rules_for, settle, supersede_all
from annotation.grading.eyes import sharing_label
from annotation.grading.policies import MOST_GRADERS, Stage
from annotation.grading.requests import open_passes, request_readings, withdraw_untouched
from annotation.models import (
    Assignment,
    Photograph,
    Project,
    Purpose,
    ReadingRequest,
    Role,
    UrgentFinding,
    User,
)

CHUNK = 500


def queue_photographs(*, actor: User | None, project: Project, ids: Sequence[int]) -> int:
    """Put these ahead of the rounds' picks, and count those that were not yet queued or read.

    Each slice has its own transaction, so graders never wait for long, however many there are.
    """
    queued = 0
    for chunk in in_chunks(ids, CHUNK):
        with locked(project.pk):
            photographs = by_id(project.photographs.all(), chunk)
            withdraw_untouched(project, photographs, [Purpose.RESERVE, Purpose.RANDOM])
            added = request_readings(project, [(pk, Purpose.MANAGER) for pk in chunk])
            if added:
                audit.record(actor, "photographs.queued", project, count=len(added))
        queued += len(added)
    return queued


def reopen_photograph(*, actor: User | None, photograph: Photograph) -> None:
    """Withdraw the consensus and start a new pass. Earlier grades stay in the history."""
    with locked(photograph.project_id) as project:
        if not project.photographs.admitted().contains(photograph):
            raise Refusal("This picture is set aside. Bring it back first.")
        if not photograph.requests.current().exists():
            raise Refusal("Nobody has been asked to read this photograph yet. Queue it instead.")
        wanted = MOST_GRADERS[rules_for(project, photograph).policy]
        if (blind := _blind_graders(project, photograph)) < wanted:
            raise Refusal(
                f"Reopening needs {wanted} graders who have not seen this photograph's grades, "
                f"and the project has {blind}. Add a grader, or send it to the adjudicator."
            )
        passes = ReadingRequest.objects.current().filter(photograph__in=sharing_label(photograph))
        fields = dict(passes.values_list("photograph", "pk"))
        supersede_all(fields)
        open_passes(project, [(pk, Purpose.REOPENED) for pk in fields])
        audit.record_each(actor, "photograph.reopened", project, fields)


def refer_to_adjudicator(*, actor: User | None, photograph: Photograph) -> None:
    """Withdraw the consensus and ask for a fresh ruling on the grades that it has."""
    with locked(photograph.project_id) as project:
        finished = ReadingRequest.objects.current().exclude(photograph__consensus=None)
        request = finished.filter(photograph=photograph).first()
        if request is None:
            raise Refusal("Only a photograph that has been graded can be sent to the adjudicator.")
        request = request.eye_pass or request
        graders = request.assignments.filter(stage=Stage.GRADING, state__in=Assignment.BARRING)
        adjudicators = project.memberships.holding(Role.ADJUDICATOR)
        if not adjudicators.exclude(user__in=graders.values("user")).exists():
            raise Refusal("The project has no adjudicator who did not grade this photograph.")
        overtake_ruling(request, refer=True)
        settle(project, request)
        audit.record(actor, "photograph.referred", project, photograph_id=photograph.pk)


def ask_again(*, actor: User | None, photograph: Photograph) -> None:
    """Offer the photograph once more to those who skipped it."""
    with locked(photograph.project_id) as project:
        skips = Assignment.objects.filter(
            request__photograph__in=sharing_label(photograph), state=Assignment.State.SKIPPED
        )
        if skips.update(state=Assignment.State.LAPSED):
            audit.record(actor, "photograph.offered_again", project, photograph_id=photograph.pk)


def set_gold(*, actor: User | None, photograph: Photograph, gold: bool) -> None:
    with locked(photograph.project_id) as project:
        fields = sharing_label(photograph)
        if not (fields.labelled() if gold else fields).update(gold=gold):
            raise Refusal("Only a photograph with a final consensus can be gold.")
        audit.record(actor, "photograph.gold_set", project, photograph_id=photograph.pk, gold=gold)


def acknowledge_finding(*, actor: User, finding: UrgentFinding) -> None:
    with locked(finding.project_id) as project:
        waiting = UrgentFinding.objects.filter(pk=finding.pk, acknowledged_at=None)
        if waiting.update(acknowledged_by=actor, acknowledged_at=timezone.now()):
            audit.record(actor, "urgent.acknowledged", project, photograph_id=finding.photograph_id)


def _blind_graders(project: Project, photograph: Photograph) -> int:
    row = Photograph.objects.filter(pk=photograph.pk)
    graders = project.memberships.holding(Role.GRADER).select_related("user")
    return sum(not row.filter(seen_by(member.user, project)).exists() for member in graders)
