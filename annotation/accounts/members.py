"""Accounts, roles and API tokens."""

from collections.abc import Collection

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from knox.models import AuthToken

from annotation import audit
from annotation.accounts.password_links import check_in_care
from annotation.certification.course import enrol, waive_test
from annotation.errors import Refusal
from annotation.grading.consensus import locked, release
from annotation.models import Assignment, Identity, Membership, Project, Role, User

READ_ONLY = "ro_"
"""What a read-only token begins with. It is hashed with the rest, so it cannot be taken off."""


def user_named(name: str) -> User | None:
    """Find an account by its username.

    Letter case does not count, unless two accounts differ in nothing else.
    """
    name = User.normalize_username(name.strip())
    if user := User.objects.filter(username=name).first():
        return user
    # Not `iexact`, which on SQLite knows the case of ASCII letters only.
    names = User.objects.values_list("username", flat=True)
    alike = [each for each in names if each.casefold() == name.casefold()]
    return User.objects.filter(username__in=alike).order_by("pk").first()


@transaction.atomic
def add_user(
    *, actor: User | None, name: str, password: str | None = None, admin: bool = False
) -> User:
    """Make an account.

    Without a password, the person cannot sign in until they follow an invitation.
    """
    user = User(username=User.normalize_username(name), is_superuser=admin)
    if user_named(name):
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
    *,
    actor: User | None,
    project: Project,
    user: User,
    roles: Collection[Role],
    trainee: bool | None = None,
) -> Membership:
    """Give exactly these roles. With none, the person leaves the project; their grades stay.

    Unless `trainee` is given, a trainee stays one, even after leaving and coming back.
    """
    with locked(project.pk) as project:
        by_admin = actor is None or actor.is_superuser
        member, _ = project.memberships.get_or_create(user=user, defaults={"entrusted": by_admin})
        if actor == user and not by_admin and member.manager and Role.MANAGER not in roles:
            raise Refusal("You cannot give up your own role as manager. Ask another manager.")
        if set(member.roles) - set(roles):
            _release_leases(project, user)
        for role in Role:
            setattr(member, role.value, role in roles)
        member.save()
        audit.record(actor, "roles.set", project, person=user.username, roles=member.roles)
        if trainee not in (None, member.trainee):
            _release_leases(project, user)
            (enrol if trainee else waive_test)(actor=actor, member=member)
    return member


@transaction.atomic
def invite(
    *,
    actor: User,
    project: Project,
    name: str,
    roles: Collection[Role],
    trainee: bool | None = None,
) -> User:
    """Make an account that the project's managers look after. It needs a password link next."""
    user = add_user(actor=actor, name=name)
    project.memberships.create(user=user, entrusted=True)
    set_roles(actor=actor, project=project, user=user, roles=roles, trainee=trainee)
    return user


def outsider_named(project: Project, name: str) -> User:
    person = user_named(name)
    if person is None or not person.is_active:
        raise Refusal(f"There is no active account “{name}”. Invite them as a new person.")
    if project.memberships.current().filter(user=person).exists():
        raise Refusal(f"{person} is already in the project. Change their roles.")
    return person


@transaction.atomic
def set_active(
    *, actor: User | None, user: User, active: bool, project: Project | None = None
) -> None:
    """A deactivated person's sessions, tokens and password link stop working at once."""
    check_in_care(actor, user)
    if not active:
        _keep_an_admin(without=user)
    user.is_active, user.link_issued_at = active, None
    user.save(update_fields=["is_active", "link_issued_at"])
    action = "user.activated" if active else "user.deactivated"
    audit.record(actor, action, project, person=user.username)
    for member in user.memberships.order_by("project"):
        with locked(member.project_id) as theirs:
            _release_leases(theirs, user)


@transaction.atomic
def set_admin(*, actor: User | None, user: User, admin: bool) -> None:
    check_in_care(actor, user)
    if not admin:
        _keep_an_admin(without=user)
    user.is_superuser = admin
    user.save(update_fields=["is_superuser"])
    audit.record(actor, "admin.made" if admin else "admin.unmade", person=user.username)


@transaction.atomic
def set_password(*, user: User, password: str, by_link: bool) -> None:
    """Set the password and end other sessions.

    A link also revokes tokens and the provider's sign-in.
    """
    user.set_password(password)
    user.link_issued_at = None
    user.save(update_fields=["password", "link_issued_at"])
    audit.record(user, "password.set" if by_link else "password.changed")
    if by_link:
        AuthToken.objects.filter(user=user).delete()
        Identity.objects.filter(user=user).delete()


@transaction.atomic
def add_token(*, actor: User | None, user: User, read_only: bool = False) -> str:
    """Make an API token, and return its text.

    Only a hash is stored, so this is the one time that the token can be read.
    """
    row, token = AuthToken.objects.create(user, prefix=READ_ONLY if read_only else "")
    audit.record(actor, "token.added", person=user.username, token=row.token_key[:8])
    return str(token)


@transaction.atomic
def revoke_token(*, actor: User | None, token: AuthToken) -> None:
    audit.record(actor, "token.revoked", person=token.user.username, token=token.token_key[:8])
    token.delete()


def _keep_an_admin(*, without: User) -> None:
    # Locked, or two admins could each remove the other at the same moment.
    admins = User.objects.filter(is_superuser=True, is_active=True).order_by("pk")
    if list(admins.select_for_update(no_key=True)) == [without]:
        raise Refusal(f"{without} is the last admin.")


def _release_leases(project: Project, user: User) -> None:
    for assignment in project.assignments.filter(user=user, state=Assignment.State.HELD):
        release(project, assignment)
