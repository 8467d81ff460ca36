from django.db import models

from annotation.models import Camera


class ModelVersion(models.Model):
    """What a round learned. It never changes."""

    camera = models.ForeignKey(Camera, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    recipes = models.JSONField()
    head = models.FileField(max_length=200)
    threshold = models.FloatField()
    trained_on = models.JSONField(help_text="The ids of the consensus rows.")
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
    def stale(self) -> bool:
        """Whether a patient has since changed sides, so that its figures may be contaminated."""
        moved = self.camera.project.patients.filter(moved_at__gt=self.created_at)
        return self.camera.photographs.filter(patient__in=moved).exists()
