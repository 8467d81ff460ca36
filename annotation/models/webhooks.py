from urllib.parse import urlsplit
from uuid import uuid4

from django.db import models
from django.utils import timezone

from annotation.models.photographs import Photograph
from annotation.models.projects import Project
from jobs.models import Job

FAILING = 3
"""After so many failures in a row, the fault is taken to be the receiver's and not an event's."""


class WebhookEvent(models.TextChoices):
    CONSENSUS_REACHED = "consensus.reached", "A photograph has a consensus"
    GRADING_URGENT = "grading.urgent", "A grader reports an urgent finding"
    ROUND_FINISHED = "round.finished", "A round has finished"
    SCREENING_FINISHED = "screening.finished", "A screening has its results"
    SCREENING_UPDATED = "screening.updated", "A screening is brought up to date"
    SCREENING_URGENT = "screening.urgent", "A screening finds an urgent visit"
    SCREENING_SIGNED_OFF = "screening.signed_off", "A clinician signs off or overrules a visit"
    SCREENING_FAILED = "screening.failed", "A screening has failed"
    TEST = "webhook.test", "A test"


class Webhook(models.Model):
    """An address to which events are sent. Only an admin sees or changes it."""

    url = models.CharField(max_length=1000)
    project = models.ForeignKey(
        Project, models.CASCADE, null=True, related_name="webhooks", help_text="None for all."
    )
    events = models.JSONField()
    secret = models.CharField(max_length=100)
    old_secret = models.CharField(max_length=100, blank=True, help_text="It signs too, for a day.")
    secret_made_at = models.DateTimeField(default=timezone.now)
    paused = models.BooleanField(default=False, help_text="Its events are kept, but not sent.")
    failures = models.PositiveIntegerField(default=0, help_text="Attempts since the last success.")
    busy_until = models.DateTimeField(
        default=timezone.now, help_text="While a sweep sends to it, or leaves it to recover."
    )

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Webhook {self.pk}"

    @property
    def failing(self) -> bool:
        return self.failures >= FAILING

    @property
    def host(self) -> str:
        """For logs and the audit trail, since the rest of an address can be a secret."""
        return urlsplit(self.url).netloc


class Delivery(models.Model):
    """One event for one webhook. It is both the outbox and the log."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        DELIVERED = "delivered"
        FAILED = "failed"

    class Rank(models.IntegerChoices):
        URGENT = 0
        ORDINARY = 1
        BULK = 2

    # Without a constraint, or deleting a webhook could fail the commit of a grade.
    webhook = models.ForeignKey(
        Webhook, models.CASCADE, db_constraint=False, related_name="deliveries"
    )
    project = models.ForeignKey(
        Project, models.CASCADE, null=True, db_index=False, related_name="+"
    )
    photograph = models.ForeignKey(Photograph, models.CASCADE, null=True, related_name="+")
    after = models.ForeignKey(
        Job,
        models.DO_NOTHING,
        null=True,
        db_constraint=False,
        db_index=False,
        related_name="+",
        help_text="It is not sent until this job has ended.",
    )
    key = models.UUIDField(
        default=uuid4, help_text="Its id for receivers, which a restore cannot give out again."
    )
    event = models.CharField(max_length=30, choices=WebhookEvent)
    data = models.JSONField()
    rank = models.PositiveSmallIntegerField(choices=Rank)
    status = models.CharField(max_length=20, choices=Status, default=Status.WAITING)
    attempts = models.PositiveIntegerField(default=0)
    last_attempts = models.JSONField(default=list, help_text="Each one's `at` and `outcome`.")
    created_at = models.DateTimeField(default=timezone.now)
    queued_at = models.DateTimeField(default=timezone.now, help_text="Or last sent again by hand.")
    due_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "status", "rank", "due_at"], name="delivery_queue"),
            models.Index(fields=["status", "queued_at"], name="delivery_by_age"),
        ]

    def __str__(self) -> str:
        return f"Delivery {self.key}"

    @property
    def payload(self) -> dict[str, object]:
        """As Standard Webhooks lays it out."""
        return {"type": self.event, "timestamp": self.created_at.isoformat(), "data": self.data}
