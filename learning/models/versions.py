from datetime import datetime
from typing import Any

from django.db import models

from annotation import clock
from annotation.models import Camera
from annotation.protocols.schema import REFERABLE
from annotation.typed_json import TypedJSONField
from inference.encoders.recipe import Recipe
from jobs.models import Job
from learning.models.outside import OutsideModel
from learning.versions.schemas import Evaluation, GateJudgement, OperatingPoints, VersionSettings
from methods.decisions.recommendations import Point, Rules
from methods.learners.examples import URGENT


class TrainedHere(models.Manager["ModelVersion"]):
    def get_queryset(self) -> models.QuerySet["ModelVersion"]:
        return super().get_queryset().filter(outside=None)


class ModelVersion(models.Model):
    """The model that a round trained, with its thresholds and evaluation. It never changes.

    A row with an `outside` model stands in for that model on one camera, so that it is judged by
    the same code. It has no number, networks or files, and its thresholds are brought up to date
    before each judging. Neither `objects` nor `camera.versions` finds such a row, which keeps it
    from rounds, promotion, bundles and every page of a trained model.
    """

    camera = models.ForeignKey(Camera, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    outside = models.ForeignKey(OutsideModel, models.CASCADE, null=True, related_name="+")
    recipes = TypedJSONField(list[Recipe])
    kind = models.CharField(
        max_length=30, default="ridge", help_text="The learner that wrote the heads file."
    )
    heads = models.FileField(max_length=200)
    guard = models.FileField(max_length=200, default="")
    rules = TypedJSONField(Rules, default=dict, help_text="The protocol's, when it was trained.")
    operating_points = TypedJSONField(
        OperatingPoints,
        default=dict,
        help_text="By point, and then by each target that it has a head for.",
    )
    settings = TypedJSONField(
        VersionSettings, default=dict, help_text="Of the round and project that made it."
    )
    seed = models.PositiveIntegerField(default=0)
    trained_on = models.JSONField(help_text="The ids of the camera's own consensus rows.")
    borrowed = models.JSONField(default=dict, help_text="The same, of each other camera.")
    digest = models.CharField(max_length=64, help_text="Of the recipe and every label used.")
    evaluation = TypedJSONField(Evaluation)
    doubts = models.JSONField(
        default=list,
        help_text="[photograph id, out-of-fold probability of its label], most doubted first.",
    )
    holds_erased = models.BooleanField(
        default=False, help_text="Whether it rests on the labels of a patient since erased."
    )
    code_version = models.CharField(max_length=30)
    created_at = models.DateTimeField(default=clock.now, editable=False)

    objects = TrainedHere()
    with_outside = models.Manager["ModelVersion"]()

    class Meta:
        ordering = ["-number"]
        indexes = [models.Index(fields=["created_at"], name="version_by_time")]
        constraints = [
            models.UniqueConstraint(
                fields=["camera", "number"],
                condition=models.Q(outside=None),
                name="one_version_per_number",
            ),
            models.UniqueConstraint(fields=["camera", "outside"], name="one_stand_in_per_camera"),
        ]

    def __str__(self) -> str:
        if self.outside:
            return f"{self.outside} on {self.camera}"
        return f"Model {self.number} of {self.camera}"

    @property
    def title(self) -> str:
        """What a sentence calls it."""
        return str(self.outside or f"model {self.number}")

    @property
    def audited_as(self) -> dict[str, Any]:
        which = {"outside": self.title} if self.outside else {"number": self.number}
        return {"camera": self.camera.slug, **which}

    @property
    def judged_on_everyone(self) -> bool:
        return bool(self.outside and self.outside.judged_on_everyone)

    def thresholds_at(self, point: Point) -> dict[str, float]:
        """The threshold of each target, and of `URGENT`."""
        return {name: each.threshold for name, each in self.operating_points[point].items()}

    @property
    def thresholds(self) -> dict[str, float]:
        """The threshold of each target at the sensitive point, which is screening's default."""
        return {k: v for k, v in self.thresholds_at(Point.SENSITIVE).items() if k != URGENT}

    @property
    def judgement(self) -> GateJudgement | None:
        """The gate's latest judgement, if it has given one."""
        return self.looks.filter(purpose="gate").values_list("judgement", flat=True).first()

    @property
    def judged_at(self) -> datetime | None:
        """When the gate first gave its latest answer."""
        return self.looks.filter(purpose="gate").values_list("created_at", flat=True).first()

    @property
    def threshold(self) -> float:
        """The probability of `referable` from which it refers."""
        return self.thresholds[REFERABLE]

    @property
    def fine_tuned(self) -> bool:
        """Whether any of its networks has been fine-tuned, and so has seen the training labels."""
        return any(recipe.weights for recipe in self.recipes)

    @property
    def stale(self) -> bool:
        """Whether a patient has since changed sides, or the camera's labels were corrected.

        An outside model learned nothing here, so only its verdict can go stale.
        """
        if not (since := self.judged_at if self.outside else self.created_at):
            return False
        moved = self.camera.project.patients.filter(moved_at__gt=since)
        return (
            self.camera.moved_since(since)
            or self.camera.lost_labels_of(since, self.judged_at)
            or self.camera.photographs.filter(patient__in=moved).exists()
        )


class BundleFile(models.Model):
    """A version's bundle in one format, as last made for download."""

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="+")
    format = models.CharField(max_length=20, default="safetensors")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    file = models.FileField(max_length=200, blank=True)
    basis = models.CharField(max_length=64, blank=True, help_text="A digest of what it says.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["version", "format"], name="one_bundle_of_each_format")
        ]

    def __str__(self) -> str:
        return f"Bundle of {self.version}"
