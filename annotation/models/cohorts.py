from django.db import models

from annotation.models.projects import Project


class Cohort(models.Model):
    """Patients from another place or a later time, on whom models are only ever judged."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="cohorts")
    slug = models.SlugField(allow_unicode=True)
    name = models.CharField(max_length=50)

    class Meta:
        ordering = ["slug"]
        constraints = [
            models.UniqueConstraint(fields=["project", "slug"], name="one_cohort_per_slug")
        ]

    def __str__(self) -> str:
        return self.name


class Examination(models.Model):
    """What a clinician found in one eye at one visit. It is never a photograph's label."""

    patient = models.ForeignKey("Patient", models.CASCADE, related_name="examinations")
    visit = models.CharField(max_length=100, blank=True)
    eye = models.CharField(max_length=5, blank=True)
    answers = models.JSONField()
    covers = models.JSONField(help_text="The questions of its sheet.")
    targets = models.JSONField()
    imported_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["patient", "visit", "eye"], name="one_examination")
        ]

    def __str__(self) -> str:
        return f"Examination {self.pk}"
