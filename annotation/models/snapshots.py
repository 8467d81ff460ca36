from django.db import models

from annotation.models.projects import Project
from jobs.models import UNFINISHED, Job


class Snapshot(models.Model):
    """An export that is kept under a name, so that it downloads the same bytes later."""

    class Status(models.TextChoices):
        MAKING = "making", "Being made"
        READY = "ready"
        FAILED = "failed"
        WITHDRAWN = "withdrawn"

    project = models.ForeignKey(Project, models.CASCADE, related_name="snapshots")
    name = models.CharField(max_length=100)
    format = models.CharField(max_length=10)
    selection = models.JSONField()
    layout = models.JSONField(default=dict, help_text="Of an archive's pictures.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    file = models.FileField(max_length=200, blank=True)
    sha256 = models.CharField(max_length=64, blank=True)
    bytes = models.BigIntegerField(default=0)
    rows = models.PositiveIntegerField(default=0)
    photographs = models.JSONField(default=list, help_text="The ids of those that it holds.")
    created_at = models.DateTimeField(auto_now_add=True)
    as_of = models.DateTimeField(null=True, help_text="When its labels were read.")
    withdrawn_at = models.DateTimeField(null=True, help_text="When a patient in it was erased.")

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_snapshot_per_name")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def status(self) -> Status:
        if self.withdrawn_at:
            return self.Status.WITHDRAWN
        if self.file:
            return self.Status.READY
        making = self.job and self.job.status in UNFINISHED
        return self.Status.MAKING if making else self.Status.FAILED
