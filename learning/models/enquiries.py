from django.db import models

from annotation.models import Project
from jobs.models import UNFINISHED, Job


class Enquiry(models.Model):
    """Something that a page wants to know of the embeddings, and a worker's latest answer."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="+")
    subject = models.CharField(max_length=100)
    basis = models.CharField(max_length=100, help_text="When this changes, it is asked again.")
    job = models.OneToOneField(Job, models.CASCADE, related_name="+")
    answer = models.JSONField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "subject"], name="one_enquiry_per_subject")
        ]

    def __str__(self) -> str:
        return f"Enquiry {self.pk}"

    @property
    def waiting(self) -> bool:
        return self.answer is None and self.job.status in UNFINISHED
