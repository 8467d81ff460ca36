from collections.abc import Collection

from annotation import bulk
from annotation.models import AuditEntry, Project, User


def record(
    actor: User | None,
    action: str,
    project: Project | None = None,
    *,
    photograph_id: int | None = None,
    **details: object,
) -> None:
    """Add to the audit trail, inside the transaction that makes the change."""
    entry = _entry(actor, action, project, details)
    entry.photograph_id = photograph_id
    bulk.add(entry)


def record_each(
    actor: User | None,
    action: str,
    project: Project,
    photograph_ids: Collection[int],
    **details: object,
) -> None:
    """Add the same entry for each of these photographs."""
    if photograph_ids:
        entry = _entry(actor, action, project, details)
        bulk.insert(entry, [{"photograph_id": pk} for pk in photograph_ids])


def _entry(
    actor: User | None, action: str, project: Project | None, details: dict[str, object]
) -> AuditEntry:
    name = actor.username if actor else ""
    return AuditEntry(actor=name, action=action, project=project, details=details)
