import hashlib
import hmac
import secrets
from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotation.compiled import compiled_once
from annotation.grading.policies import HELD_OUT_POLICIES, Policy
from annotation.protocols import files
from annotation.protocols.schema import Protocol

LOTS = 2**63


def new_seed() -> int:
    return secrets.randbits(31)


def new_key() -> str:
    return secrets.token_hex(32)


def share(default: float, most: float = 1) -> "models.FloatField[float, float]":
    return models.FloatField(
        default=default, validators=[MinValueValidator(0), MaxValueValidator(most)]
    )


class Supply(models.TextChoices):
    """What graders are given to read."""

    CONTINUE = "continue", "The round's batch, then its reserve, then random photographs"
    BATCH = "batch", "The round's batch, and nothing more"
    EVERYTHING = "everything", "Every photograph, in random order; rounds only train"


class Undeleted(models.Manager["Project"]):
    def get_queryset(self) -> models.QuerySet["Project"]:
        return super().get_queryset().filter(deleted_at=None)


class Project(models.Model):
    """One study. Nothing crosses projects."""

    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    seed = models.PositiveIntegerField(default=new_seed)
    key = models.CharField(max_length=64, default=new_key, editable=False)
    validation_share = share(0.10)
    test_share = share(0.15)
    policy = models.CharField(max_length=20, choices=Policy, default=Policy.DOUBLE)
    held_out_policy = models.CharField(max_length=20, choices=HELD_OUT_POLICIES, blank=True)
    second_read_share = share(0.10)
    spare_adjudicator = models.BooleanField(default=False)
    supply = models.CharField(max_length=20, choices=Supply, default=Supply.CONTINUE)
    graded_fields = models.JSONField(default=list, blank=True)
    grades_eyes = models.BooleanField(
        default=False, help_text="Whether any version of its protocol has graded by eye."
    )
    gold_rate = share(0, most=0.5)
    repeat_rate = share(0, most=0.5)
    created_at = models.DateTimeField(auto_now_add=True)
    archived_at = models.DateTimeField(null=True, blank=True)
    deleted_at = models.DateTimeField(
        null=True, blank=True, help_text="The row stays, since its audit trail can never go."
    )

    objects = Undeleted()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def protocol_version(self) -> "ProtocolVersion":
        return _latest_protocol_version(self.pk)[0]

    @property
    def protocol(self) -> Protocol:
        return self.protocol_version.protocol

    def labelling_versions(self) -> list["ProtocolVersion"]:
        """Newest first. One with another main target was replaced before anything was graded."""
        versions = list(self.protocol_versions.order_by("-number"))
        main_target = versions[0].protocol.main_target
        return [each for each in versions if each.protocol.main_target == main_target]

    def lot(self, *subject: object) -> int:
        """A random number below LOTS that is always the same for this project and subject."""
        digest = hashlib.sha256("\0".join(map(str, (self.seed, *subject))).encode()).digest()
        return int.from_bytes(digest) % LOTS

    def digest(self, *subject: object) -> str:
        """A keyed hash of the subject, which nobody can compute or reverse without the project's
        key.

        The key is in the database and nowhere else, so it is restored with the patients.
        """
        message = "\0".join(map(str, subject)).encode()
        return hmac.digest(self.key.encode(), message, "sha256").hex()

    def chance(self, *subject: object) -> float:
        return self.lot(*subject) / LOTS


class ProtocolVersion(models.Model):
    """A protocol file as it was published. It never changes: grades refer to it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="protocol_versions")
    number = models.PositiveIntegerField()
    source = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        get_latest_by = "number"
        constraints = [
            models.UniqueConstraint(fields=["project", "number"], name="one_protocol_per_number")
        ]

    def __str__(self) -> str:
        return f"{self.protocol.name}, version {self.number}"

    @property
    def protocol(self) -> Protocol:
        return files.load(self.source)


@compiled_once
def _latest_protocol_version(project: int) -> models.QuerySet[ProtocolVersion]:
    return ProtocolVersion.objects.filter(project=project).order_by("-number")[:1]
