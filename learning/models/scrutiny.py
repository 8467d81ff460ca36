from django.db import models

from annotation.models import Photograph, User
from annotation.typed_json import TypedJSONField
from jobs.models import Job, Status
from learning.analysis.schemas import RobustnessResult
from learning.models.versions import ModelVersion


class Heatmap(models.Model):
    """Where a version finds its evidence for a target in one photograph."""

    photograph = models.ForeignKey(Photograph, models.CASCADE, related_name="heatmaps")
    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="heatmaps")
    target = models.CharField(max_length=40)
    method = models.CharField(max_length=30)
    job = models.ForeignKey(
        Job, models.PROTECT, null=True, related_name="+", help_text="Unless it was drawn at once."
    )
    picture = models.FileField(max_length=200, blank=True)
    probability = models.FloatField(null=True, help_text="If the photograph has been embedded.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["photograph", "version", "target", "method"], name="one_heatmap"
            )
        ]

    def __str__(self) -> str:
        return f"Heatmap {self.pk}"

    @property
    def status(self) -> str:
        return self.job.status if self.job and not self.picture else Status.DONE


class Cause(models.TextChoices):
    OUTSIDE_FIELD = "outside_field", "Disease outside the photograph"
    SUBTLE = "subtle", "Few or small lesions"
    MILD = "mild", "Disease below referral level"
    OTHER_DISEASE = "other_disease", "Another retinopathy"
    DRUSEN = "drusen", "Drusen"
    TIGROID = "tigroid", "Tigroid or myopic fundus"
    ARTEFACT = "artefact", "Glare, dust or other artefact"
    QUALITY = "quality", "Poor picture quality"
    REFERENCE = "reference", "The reference is wrong"
    OTHER = "other", "Other, or none found"


class Coding(models.Model):
    """A manager's view of why a version was wrong about a photograph. It changes no label."""

    photograph = models.ForeignKey(Photograph, models.CASCADE, related_name="codings")
    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="codings")
    target = models.CharField(max_length=40)
    reference = models.CharField(max_length=20)
    cause = models.CharField(max_length=20, choices=Cause)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version", "target", "reference", "photograph"], name="one_coding"
            )
        ]

    def __str__(self) -> str:
        return f"Coding {self.pk}"


class RobustnessTest(models.Model):
    """A version on degraded test photographs. It holds figures, and nothing about any one."""

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="robustness_tests")
    at_most = models.PositiveSmallIntegerField(help_text="Photographs.")
    actor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    result = TypedJSONField(RobustnessResult | None, null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Robustness test {self.pk}"
