from dataclasses import fields

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotation.models import Project
from annotation.typed_json import TypedJSONField
from learning.models.versions import ModelVersion
from learning.versions.schemas import GateJudgement
from methods.decisions.gate import Criteria


def _share(default: float, least: float, help_text: str) -> "models.FloatField[float, float]":
    limits = [MinValueValidator(least), MaxValueValidator(0.999)]
    return models.FloatField(default=default, validators=limits, help_text=help_text)


class Gate(models.Model):
    """What a project asks of a model before it screens, and what its thresholds aim at."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="gate")
    sensitivity = _share(0.95, 0.5, "The share of referable test eyes that must not be cleared.")
    specificity = _share(0.80, 0.1, "The share of other test eyes that must be cleared.")
    lower_bound = _share(0.85, 0, "The floor for the lower end of sensitivity's 95% interval.")
    referable_patients = models.PositiveIntegerField(
        default=50,
        validators=[MinValueValidator(1), MaxValueValidator(100_000)],
        help_text="The fewest referable test patients on which a model can pass.",
    )
    aimed_sensitivity = _share(0.95, 0.5, "What the sensitive operating point is fitted to.")
    aimed_specificity = _share(0.95, 0.5, "What the specific operating point is fitted to.")

    def __str__(self) -> str:
        return f"Gate of {self.project}"

    @property
    def criteria(self) -> Criteria:
        return Criteria(**{field.name: getattr(self, field.name) for field in fields(Criteria)})


class Look(models.Model):
    """One use of a camera's test patients. Repeated use makes test figures optimistic."""

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="looks")
    camera = models.ForeignKey("annotation.Camera", models.CASCADE, related_name="looks")
    purpose = models.CharField(max_length=20, help_text="Such as round, gate or report.")
    actor = models.CharField(max_length=150, blank=True)
    judgement = TypedJSONField(
        GateJudgement | None, null=True, help_text="The gate's, if that was the purpose."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Look {self.pk}"


class Promotion(models.Model):
    """A camera screens with the version of its latest promotion that has not been rolled back."""

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="promotions")
    judgement = TypedJSONField(GateJudgement, help_text="The gate's, at the time.")
    reason = models.TextField(blank=True, help_text="Why the gate was overridden, if it was.")
    actor = models.CharField(max_length=150, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    rolled_back_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Promotion {self.pk}"
