import uuid

from django.db import models

from annotation.models.people import User
from annotation.models.projects import Project
from annotation.typed_json import TypedJSONField
from imaging.details.options import Options
from jobs.models import Job


class Import(models.Model):
    """An upload for a job to work on, and its report. Both name patients, so both expire."""

    class Kind(models.TextChoices):
        PHOTOGRAPHS = "photographs"
        GRADES = "grades"
        DETAILS = "details"
        EXAMINATIONS = "examinations"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="imports")
    user = models.ForeignKey(User, models.CASCADE, related_name="imports")
    kind = models.CharField(max_length=20, choices=Kind)
    sheet = models.FileField(max_length=200, blank=True)
    archive = models.FileField(max_length=200, blank=True)
    title = models.CharField(max_length=255, blank=True, help_text="Of the ZIP or the folder.")
    names = models.FileField(max_length=200, blank=True, help_text="Of files yet to be uploaded.")
    options = TypedJSONField(Options, default=dict)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    report = models.JSONField(default=dict)
    results = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Import {self.pk}"
