"""What it takes to undo an import, and what is remembered of photographs that were removed."""

from functools import cached_property

from django.db import models

from annotation.models.imports import Import
from annotation.models.photographs import Camera, FileName, Patient
from annotation.models.projects import Project
from annotation.models.readings import ReadingRequest
from jobs.models import Job


class ImportRecord(models.Model):
    """One import in the project's history. It names no file or patient, so it never expires.

    The file names, passes and changes of details that it stored point at it.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="import_records")
    key = models.UUIDField(help_text="The same for all of its attempts and uploads.")
    kind = models.CharField(max_length=20, choices=Import.Kind)
    actor = models.CharField(max_length=150, blank=True, help_text="Empty for the command line.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_import_record")]

    def __str__(self) -> str:
        return f"import {self.pk}"


class ImportedPass(models.Model):
    """A pass that an import filled with a sheet's grades."""

    record = models.ForeignKey(ImportRecord, models.CASCADE, related_name="passes")
    request = models.OneToOneField(ReadingRequest, models.CASCADE, related_name="imported")
    replaced = models.ForeignKey(ReadingRequest, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Imported pass {self.pk}"


class ImportedDetails(models.Model):
    """What an import changed of a file name's details, and of its photograph's."""

    record = models.ForeignKey(ImportRecord, models.CASCADE, related_name="details")
    file_name = models.ForeignKey(FileName, models.CASCADE, related_name="+")
    changes = models.JSONField(help_text="By column, its value before and after.")

    def __str__(self) -> str:
        return f"Imported details {self.pk}"


class Removal(models.Model):
    """A confirmed deletion of photographs, of an import or of the project, and the work left."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="removals")
    record = models.ForeignKey(
        ImportRecord,
        models.CASCADE,
        null=True,
        related_name="removals",
        help_text="If it is undone.",
    )
    actor = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")
    ids = models.JSONField(help_text="Of the photographs that the preview covered.")
    previewed_at = models.DateTimeField(help_text="A photograph with a later grade stays.")
    done = models.PositiveIntegerField(default=0, help_text="How many of `ids` are dealt with.")
    spared = models.PositiveIntegerField(default=0, help_text="For their later grades.")
    files = models.JSONField(default=list, help_text="Those that are yet to be deleted.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    completed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Removal {self.pk}"

    @cached_property
    def photographs(self) -> list[int]:
        """The ids of those that are gone."""
        return sorted(set(self.ids) - set(self.project.photographs.values_list("pk", flat=True)))


class RemovedPhotograph(models.Model):
    """What must outlast a removed photograph, in case it comes again or its patient is erased."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="removed_photographs")
    number = models.BigIntegerField(help_text="The id that it had.")
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="removed_photographs")
    camera = models.ForeignKey(Camera, models.SET_NULL, null=True, related_name="+")
    fingerprint = models.CharField(max_length=64, db_index=True)
    sketch_key = models.BigIntegerField(null=True, db_index=True)
    sketch = models.BinaryField(default=b"")
    binds_split = models.BooleanField(help_text="Whether a model may have relied on its side.")
    labels = models.JSONField(help_text="The ids that its consensus rows had.")
    labelled_at = models.DateTimeField(null=True, help_text="When it first had a label.")
    seen_by = models.JSONField(help_text="The ids of those who can no longer grade it blind.")
    removed_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Removed photograph {self.number}"


class LabelWithdrawal(models.Model):
    """A camera lost labels to a correction. What was made from its labels meanwhile is stale."""

    camera = models.ForeignKey(Camera, models.CASCADE, related_name="withdrawals")
    of_cohort = models.BooleanField(help_text="Then reports rest on them, and no model does.")
    labelled_at = models.DateTimeField(help_text="When the first of them was reached.")
    withdrawn_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Label withdrawal {self.pk}"
