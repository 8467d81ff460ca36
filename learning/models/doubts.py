from django.db import models

from annotation.models import Consensus, ReadingRequest, User
from learning.models.versions import ModelVersion


class Doubt(models.Model):
    """A training label that a model doubted, and the pass that reads its photograph again."""

    consensus = models.OneToOneField(Consensus, models.CASCADE, related_name="doubt")
    request = models.OneToOneField(ReadingRequest, models.CASCADE, related_name="doubt")
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+")
    probability = models.FloatField(help_text="Of the label, from a model that had not seen it.")
    sent_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Doubt {self.pk}"
