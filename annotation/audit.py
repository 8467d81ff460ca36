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
    AuditEntry.objects.create(
        actor=actor.username if actor else "",
        action=action,
        project=project,
        photograph_id=photograph_id,
        details=details,
    )
