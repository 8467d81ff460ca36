from django.db import models

from annotation.models import Camera
from annotation.protocols.definition import REFERABLE


class ModelVersion(models.Model):
    """What a round learned. It never changes."""

    camera = models.ForeignKey(Camera, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    recipes = models.JSONField()
    heads = models.FileField(max_length=200)
    thresholds = models.JSONField(help_text="For each target that it has a head for.")
    trained_on = models.JSONField(help_text="The ids of the camera's own consensus rows.")
    digest = models.CharField(max_length=64, help_text="Of the recipe and every label used.")
    evaluation = models.JSONField()
    doubts = models.JSONField(
        default=list,
        help_text="[photograph id, out-of-fold probability of its label], most doubted first.",
    )
    code_version = models.CharField(max_length=30)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["camera", "number"], name="one_version_per_number")
        ]

    def __str__(self) -> str:
        return f"Model {self.number} of {self.camera}"

    @property
    def threshold(self) -> float:
        """The probability of `referable` from which it refers."""
        return self.thresholds[REFERABLE]

    @property
    def stale(self) -> bool:
        """Whether a patient has since changed sides, so that its figures may be contaminated."""
        moved = self.camera.project.patients.filter(moved_at__gt=self.created_at)
        return self.camera.photographs.filter(patient__in=moved).exists()
