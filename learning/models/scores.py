from django.db import models

from annotation.models import Photograph
from learning.models.versions import ModelVersion


class Score(models.Model):
    """What a version makes of a photograph. It is kept for export, as patch features cannot be."""

    photograph = models.ForeignKey(Photograph, models.CASCADE, db_index=False, related_name="+")
    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="+")
    probabilities = models.JSONField(help_text="By target.")
    turned_away = models.CharField(max_length=20, blank=True, help_text="Why, if it is.")
    field_mask = models.TextField(
        blank=True, help_text="The override that was in force. Under another, the score is void."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["photograph", "version"], name="scored_once")
        ]

    def __str__(self) -> str:
        return f"Score {self.pk}"
