"""Keeping an erased patient out, when somebody imports the old folder again."""

from collections.abc import Iterable

from django.db import transaction
from django.utils import timezone

from annotation import audit
from annotation.errors import Conflict, Refusal
from annotation.models import Bar, Erasure, Project, User
from imaging.sketch import Sketch

MARK = "mark "
"""Begins a bar that holds a sketch's mark, which is compared bit by bit."""
MOST_BITS_APART = 24


def bar(
    erasure: Erasure,
    *,
    identifiers: Iterable[str],
    fingerprints: Iterable[str],
    sketches: Iterable[bytes | memoryview],
) -> None:
    digests = _digests(erasure.project, identifiers, fingerprints)
    digests += [f"{MARK}{Sketch(bytes(each)).mark:x}" for each in sketches]
    Bar.objects.bulk_create(Bar(erasure=erasure, digest=digest) for digest in digests)


def refuse_barred(project: Project, *, identifier: str, fingerprint: str) -> None:
    """The message completes a sentence that begins with the file's name."""
    barred = Bar.objects.filter(digest__in=_digests(project, [identifier], [fingerprint]))
    if number := barred.values_list("erasure", flat=True).first():
        raise _refusal(number)


def refuse_barred_copy(project: Project, sketch: bytes) -> None:
    """The same for an erased picture that has been re-saved or resized."""
    if bars := list(Bar.objects.filter(erasure__project=project, digest__startswith=MARK)):
        mark = Sketch(sketch).mark
        for each in bars:
            if (mark ^ int(each.digest.removeprefix(MARK), 16)).bit_count() <= MOST_BITS_APART:
                raise _refusal(each.erasure_id)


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


def _refusal(erasure: int) -> Refusal:
    return Refusal(
        f"belongs to a patient who was erased (erasure {erasure}), so it is not stored. "
        "Remove it from your own files"
    )


def _digests(
    project: Project, identifiers: Iterable[str], fingerprints: Iterable[str]
) -> list[str]:
    return [
        *(project.digest("erased patient", each) for each in identifiers if each),
        *(project.digest("erased picture", each) for each in fingerprints if each),
    ]
