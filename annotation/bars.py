"""Keeping an erased patient out, when somebody imports the old folder again."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from annotation import audit
from annotation.errors import Conflict, Refusal
from annotation.models import Bar, Erasure, Project, User


def bar(erasure: Erasure, *, identifiers: Iterable[str], fingerprints: Iterable[str]) -> None:
    digests = _digests(erasure.project, identifiers, fingerprints)
    Bar.objects.bulk_create(Bar(erasure=erasure, digest=digest) for digest in digests)


def refuse_barred(project: Project, *, identifier: str, fingerprint: str) -> None:
    """The message completes a sentence that begins with the file's name."""
    barred = Bar.objects.filter(digest__in=_digests(project, [identifier], [fingerprint]))
    if number := barred.values_list("erasure", flat=True).first():
        raise Refusal(
            f"belongs to a patient who was erased (erasure {number}), so it is not stored. "
            "Remove it from your own files"
        )


@transaction.atomic
def readmit(*, actor: User | None, erasure: Erasure) -> None:
    """Let imports take the patient again, once they have consented anew."""
    if erasure.status != Erasure.Status.COMPLETE:
        raise Conflict(f"{erasure} is not complete yet.")
    if not erasure.readmitted_at:
        erasure.bars.all().delete()
        erasure.readmitted_at = timezone.now()
        erasure.save(update_fields=["readmitted_at"])
        audit.record(actor, "patient.readmitted", erasure.project, erasure=erasure.pk)


def _digests(
    project: Project, identifiers: Iterable[str], fingerprints: Iterable[str]
) -> list[str]:
    return [
        *(project.digest("erased patient", each) for each in identifiers if each),
        *(project.digest("erased picture", each) for each in fingerprints if each),
    ]
