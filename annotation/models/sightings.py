from django.db import models

from annotation.models.people import User
from annotation.models.photographs import Patient, Photograph
from annotation.models.projects import Project


class Sighting(models.Model):
    """A picture that a model has scored, whether or not it is a photograph of the project yet."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="sightings")
    fingerprint = models.CharField(max_length=64, help_text="Of the pixels.")
    patient = models.ForeignKey(Patient, models.CASCADE, null=True, related_name="+")
    photograph = models.ForeignKey(Photograph, models.CASCADE, null=True, related_name="sightings")
    seen_by = models.ManyToManyField(User, related_name="sightings")
    picked = models.BooleanField(
        default=False,
        help_text="It was brought in by somebody who knew its scores, so it is no random sample.",
    )

    class Meta:
        indexes = [models.Index(fields=["project", "fingerprint"], name="sighting_by_pixels")]

    def __str__(self) -> str:
        return f"Sighting {self.pk}"
