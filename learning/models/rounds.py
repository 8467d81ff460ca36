from django.db import models

from annotation.models import Camera, Photograph, Purpose
from jobs.models import UNFINISHED, Job, Status
from learning.models.plans import Plan
from learning.models.versions import ModelVersion


class Round(Plan):
    """A chain of jobs for one camera, which queues a batch and trains a model.

    `learning.rounds.lifecycle` decides its steps and their order.
    """

    camera = models.ForeignKey(Camera, models.CASCADE, related_name="rounds")
    number = models.PositiveIntegerField()
    jobs = models.ManyToManyField(Job, related_name="+")
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="rounds")
    notes = models.JSONField(default=dict, help_text="What each step has to say, by step.")
    automatic = models.BooleanField(default=False, help_text="Whether it started by itself.")
    last_label = models.BigIntegerField(
        default=0, help_text="The camera's highest consensus id when it started."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["camera", "number"], name="one_round_per_number")
        ]

    def __str__(self) -> str:
        return f"Round {self.number} of {self.camera}"

    @property
    def steps(self) -> dict[str, Job]:
        """Its jobs in their order, by the name of their step."""
        jobs = sorted(self.jobs.all(), key=lambda job: job.pk)
        return {job.task.removeprefix("learning."): job for job in jobs}

    @property
    def job(self) -> Job:
        """The job that is under way, or that the round ended with."""
        jobs = list(self.steps.values())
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

    @property
    def picking(self) -> bool:
        """Whether it has yet to queue its batch. Until then, the camera can start no other."""
        return any(step == "select" and not job.finished for step, job in self.steps.items())

    @property
    def summary(self) -> str:
        """What its steps have said so far, in their order."""
        return " ".join(filter(None, map(self.notes.get, self.steps)))

    def say(self, step: str, note: str) -> None:
        self.notes[step] = self.camera.project.protocol.reword(note)
        self.save(update_fields=["notes"])


class Pick(models.Model):
    """Why a round queued a photograph."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="picks")
    photograph = models.ForeignKey(Photograph, models.CASCADE, related_name="picks")
    purpose = models.CharField(max_length=20, choices=Purpose)
    strategy = models.CharField(max_length=30)
    target = models.CharField(
        max_length=100, blank=True, help_text="What the model was unsure of, if that was why."
    )
    score = models.FloatField(null=True, help_text="In the strategy's own unit.")
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="picks")
    scored_by = models.CharField(
        max_length=200, blank=True, help_text="The model behind it, where that is not a version."
    )

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["round", "photograph"], name="picked_once")]

    def __str__(self) -> str:
        return f"Pick {self.pk}"
