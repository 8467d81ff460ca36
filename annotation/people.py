"""Accounts, roles and API tokens."""

from collections.abc import Collection

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from knox.models import AuthToken

from annotation import audit
from annotation.errors import Refusal
from annotation.models import Assignment, Membership, Project, Role, User
from annotation.queue.passes import locked, release


@transaction.atomic
def add_user(
    *, actor: User | None, name: str, password: str | None = None, admin: bool = False
) -> User:
    """Without a password, the person cannot sign in until they follow an invitation."""
    user = User(username=User.normalize_username(name), is_superuser=admin)
    if User.objects.filter(username__iexact=user.username).exists():
        raise Refusal(f"The name “{name}” is taken.")
    try:
        user.clean_fields(exclude=["password"])
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from None
    user.set_password(password)
    user.save()
    audit.record(actor, "user.added", person=user.username, admin=admin)
    return user


def set_roles(
    *, actor: User | None, project: Project, user: User, roles: Collection[Role]
) -> Membership:
    """Give exactly these roles. With none, the person leaves the project; their grades stay."""
    with locked(project.pk) as project:
        member, _ = project.memberships.get_or_create(user=user)
        if set(member.roles) - set(roles):
            _release_leases(project, user)
        for role in Role:
            setattr(member, role.value, role in roles)
        member.save()
        audit.record(actor, "roles.set", project, person=user.username, roles=member.roles)
    return member


@transaction.atomic
def set_active(*, actor: User | None, user: User, active: bool) -> None:
    """A deactivated person's sessions and tokens stop working at once."""
    user.is_active = active
    user.save(update_fields=["is_active"])
    audit.record(actor, "user.activated" if active else "user.deactivated", person=user.username)
    for member in user.memberships.order_by("project"):
        with locked(member.project_id) as project:
            _release_leases(project, user)


@transaction.atomic
def add_token(*, actor: User | None, user: User) -> str:
    """Only a hash is stored, so this is the one time that the token can be read."""
    row, token = AuthToken.objects.create(user)
    audit.record(actor, "token.added", person=user.username, token=row.token_key[:8])
    return str(token)


@transaction.atomic
def revoke_token(*, actor: User | None, token: AuthToken) -> None:
    audit.record(actor, "token.revoked", person=token.user.username, token=token.token_key[:8])
    token.delete()


def _release_leases(project: Project, user: User) -> None:
    for assignment in project.assignments.filter(user=user, state=Assignment.State.HELD):
        release(project, assignment)
