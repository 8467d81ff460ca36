from dataclasses import asdict
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotation.models import Camera, Photograph, Project, Purpose
from inference.recipe import Recipe
from jobs.models import UNFINISHED, Job, Status
from methods.strategies.registry import DEFAULT_STRATEGY


def default_recipe() -> dict[str, Any]:
    return asdict(Recipe())


class Plan(models.Model):
    """How a project's rounds are run. A round keeps a copy, so later changes leave it alone."""

    strategy = models.CharField(max_length=30, default=DEFAULT_STRATEGY)
    batch_size = models.PositiveIntegerField(
        default=30, validators=[MinValueValidator(1), MaxValueValidator(500)]
    )
    held_out_share = models.FloatField(
        default=1 / 3, validators=[MinValueValidator(0), MaxValueValidator(0.9)]
    )
    held_out_goal = models.PositiveIntegerField(
        default=100, help_text="Referable patients in validation and test, for each camera."
    )
    recipe = models.JSONField(default=default_recipe)

    class Meta:
        abstract = True


class ProjectPlan(Plan):
    project = models.OneToOneField(Project, models.CASCADE, related_name="plan")

    def __str__(self) -> str:
        return f"Plan of {self.project}"


class Shard(models.Model):
    """A file of float16 vectors, and the ids of their photographs."""

    camera = models.ForeignKey(Camera, models.CASCADE, related_name="shards")
    recipe_key = models.CharField(max_length=16)
    file = models.FileField(max_length=200)

    def __str__(self) -> str:
        return f"Shard {self.pk}"


class Embedding(models.Model):
    """Which shard holds a photograph's vector."""

    photograph = models.ForeignKey(
        Photograph, models.CASCADE, db_index=False, related_name="embeddings"
    )
    recipe_key = models.CharField(max_length=16)
    shard = models.ForeignKey(Shard, models.CASCADE, related_name="embeddings")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["photograph", "recipe_key"], name="embedded_once")
        ]

    def __str__(self) -> str:
        return f"Embedding {self.pk}"


class ModelVersion(models.Model):
    """What a round learned. It never changes."""

    camera = models.ForeignKey(Camera, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    recipe = models.JSONField()
    head = models.FileField(max_length=200)
    threshold = models.FloatField()
    trained_on = models.JSONField(help_text="The ids of the consensus rows.")
    digest = models.CharField(max_length=64, help_text="Of the recipe and every label used.")
    evaluation = models.JSONField()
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


class Round(Plan):
    """For one camera: embed, train, select. Its status is that of its three jobs."""

    camera = models.ForeignKey(Camera, models.CASCADE, related_name="rounds")
    number = models.PositiveIntegerField()
    jobs = models.ManyToManyField(Job, related_name="+")
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="rounds")
    notes = models.JSONField(default=dict, help_text="What each step has to say, by step.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["camera", "number"], name="one_round_per_number")
        ]

    def __str__(self) -> str:
        return f"Round {self.number} of {self.camera}"

    @property
    def job(self) -> Job:
        """The job that is under way, or that the round ended with."""
        jobs = sorted(self.jobs.all(), key=lambda job: job.pk)
        return next((job for job in jobs if job.status != Status.DONE), jobs[-1])

    @property
    def step(self) -> str:
        return self.job.task.removeprefix("learning.")

    @property
    def status(self) -> Status:
        job = self.job
        between_steps = job.status == Status.QUEUED and job.after_id is not None
        return Status.RUNNING if between_steps else Status(job.status)

    @property
    def finished(self) -> bool:
        return self.job.status not in UNFINISHED

    def say(self, step: str, note: str) -> None:
        self.notes[step] = note
        self.save(update_fields=["notes"])


class Pick(models.Model):
    """Why a round queued a photograph."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="picks")
    photograph = models.ForeignKey(Photograph, models.CASCADE, related_name="picks")
    purpose = models.CharField(max_length=20, choices=Purpose)
    strategy = models.CharField(max_length=30)
    score = models.FloatField(null=True, help_text="In the strategy's own unit.")
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="picks")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["round", "photograph"], name="picked_once")]

    def __str__(self) -> str:
        return f"Pick {self.pk}"
