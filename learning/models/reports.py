from django.db import models

from annotation import clock
from annotation.models import User
from annotation.typed_json import TypedJSONField
from jobs.models import UNFINISHED, Job, Status
from learning.models.versions import ModelVersion
from learning.reports.schemas import ReportBody


class Report(models.Model):
    """A version's figures as they were on one day, or its comparison with another version.

    It holds counts and figures, and nothing about a single photograph or patient.
    """

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="reports")
    against = models.ForeignKey(ModelVersion, models.CASCADE, null=True, related_name="+")
    prevalence = models.FloatField(help_text="At which PPV is stated.")
    actor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    jobs = models.ManyToManyField(Job, related_name="+")
    body = TypedJSONField(ReportBody | None, null=True)
    created_at = models.DateTimeField(default=clock.now, editable=False)

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["created_at"], name="report_by_time")]

    def __str__(self) -> str:
        if self.against:
            return f"{self.version} against {self.against.title}"
        if self.version.outside:
            return f"Report on {self.version}"
        return f"Report on model {self.version.number} of {self.version.camera}"

    @property
    def versions(self) -> list[ModelVersion]:
        return [self.version, *filter(None, [self.against])]

    @property
    def job(self) -> Job:
        """The job that is under way or went wrong, or else the last job."""
        jobs = sorted(self.jobs.all(), key=lambda job: job.pk)
        return next((job for job in jobs if job.status != Status.DONE), jobs[-1])

    @property
    def waiting(self) -> bool:
        return self.job.status in UNFINISHED

    @property
    def stale(self) -> bool:
        """Whether a patient has since changed sides, or labels were moved or corrected."""
        if self.version.camera.moved_since(self.created_at):
            return True
        cameras = self.version.camera.project.cameras.exclude(withdrawals=None)
        if any(each.lost_labels_of(self.created_at, with_cohorts=True) for each in cameras):
            return True
        return self.version.camera.project.patients.filter(moved_at__gt=self.created_at).exists()
