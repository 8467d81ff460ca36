from django.db import models


class Queue(models.TextChoices):
    """Each queue has its own worker, so torch (long work) and FAISS (short) never meet.

    Screening has one too, which keeps promoted models in memory and never waits for a fine-tune.
    """

    LONG = "long"
    SHORT = "short"
    SCREENING = "screening"


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = [Status.QUEUED, Status.RUNNING]


class JobQuerySet(models.QuerySet["Job"]):
    def ready(self) -> "JobQuerySet":
        """Queued, with nothing left to wait for."""
        done = Job.objects.filter(pk=models.OuterRef("after"), status=Status.DONE)
        return self.filter(models.Q(after=None) | models.Exists(done), status=Status.QUEUED)


class Job(models.Model):
    """One piece of background work. This row is the truth; a message holds only its id."""

    task = models.CharField(max_length=100)
    arguments = models.JSONField(default=dict)
    queue = models.CharField(max_length=20, choices=Queue)
    after = models.OneToOneField("self", models.CASCADE, null=True, related_name="successor")
    lock = models.CharField(
        max_length=100, blank=True, help_text="No two unfinished jobs have the same lock."
    )
    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED, db_index=True)
    attempt = models.PositiveIntegerField(default=0)
    deaths = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True, help_text="Its host and process id.")
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    sent_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["lock"],
                condition=models.Q(status__in=UNFINISHED) & ~models.Q(lock=""),
                name="one_unfinished_job_per_lock",
            )
        ]

    def __str__(self) -> str:
        return f"{self.task} #{self.pk}"
