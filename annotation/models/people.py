from collections.abc import Iterable

from django.contrib.auth.models import AbstractUser
from django.db import models


class User(AbstractUser):
    """A person. `is_superuser` marks an admin. Accounts are deactivated, never deleted."""

    link_issued_by = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="+"
    )
    link_issued_at = models.DateTimeField(
        null=True, blank=True, help_text="Of the one link that can set their password."
    )


class Role(models.TextChoices):
    GRADER = "grader"
    ADJUDICATOR = "adjudicator"
    MANAGER = "manager"
    OPERATOR = "operator"
    CLINICIAN = "clinician"


CLINIC_ROLES = (Role.OPERATOR, Role.CLINICIAN)
"""They open screening, and nothing of the study."""
STUDY_ROLES = tuple(role for role in Role if role not in CLINIC_ROLES)
READERS = [Role.GRADER, Role.ADJUDICATOR]


class MembershipQuerySet(models.QuerySet["Membership"]):
    def current(self) -> "MembershipQuerySet":
        return self._holding_any(Role)

    def in_study(self) -> "MembershipQuerySet":
        return self._holding_any(STUDY_ROLES)

    def _holding_any(self, roles: Iterable[Role]) -> "MembershipQuerySet":
        return self.exclude(**{role.value: False for role in roles})

    def holding(self, role: Role) -> "MembershipQuerySet":
        """Those who can act in this role now. A trainee cannot yet grade or adjudicate."""
        holders = self.filter(**{role.value: True}, user__is_active=True)
        return holders.filter(trainee=False) if role in READERS else holders


class Membership(models.Model):
    """A person's roles in a project.

    Whoever leaves keeps a row without roles: the queue finds half-read photographs through it.
    """

    project = models.ForeignKey("Project", models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    grader = models.BooleanField(default=False)
    adjudicator = models.BooleanField(default=False)
    manager = models.BooleanField(default=False)
    operator = models.BooleanField(default=False, db_default=False)
    clinician = models.BooleanField(default=False, db_default=False)
    trainee = models.BooleanField(
        default=False,
        db_default=False,
        help_text="They get no live work, whatever their roles, until they pass the test.",
    )
    entrusted = models.BooleanField(
        default=False, help_text="They came by invitation, or through an admin or a command."
    )

    objects = MembershipQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership")]

    def __str__(self) -> str:
        return f"{self.user} in {self.project}"

    @property
    def roles(self) -> list[Role]:
        return [role for role in Role if getattr(self, role.value)]

    @property
    def in_study(self) -> bool:
        return any(role in STUDY_ROLES for role in self.roles)
