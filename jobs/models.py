from django.conf import settings
from django.db import models
from django.utils import timezone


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
STOPPED = [Status.FAILED, Status.CANCELLED]


class JobQuerySet(models.QuerySet["Job"]):
    def ready(self) -> "JobQuerySet":
        """Queued, with nothing left to wait for."""
        done = Job.objects.filter(pk=models.OuterRef("after"), status=Status.DONE)
        return self.filter(models.Q(after=None) | models.Exists(done), status=Status.QUEUED)

    def with_parts(self, job_id: int) -> "JobQuerySet":
        return self.filter(models.Q(pk=job_id) | models.Q(whole=job_id)).order_by("pk")


class Job(models.Model):
    """One piece of background work. This row is the truth; a message holds only its id."""

    task = models.CharField(max_length=100)
    arguments = models.JSONField(default=dict)
    queue = models.CharField(max_length=20, choices=Queue)
    after = models.OneToOneField("self", models.CASCADE, null=True, related_name="successor")
    whole = models.ForeignKey("self", models.CASCADE, null=True, related_name="parts")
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
    heartbeat_at = models.DateTimeField(null=True, help_text="None while its parts run.")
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

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> "WorkerQuerySet":
        return self.filter(seen_at__gte=timezone.now() - settings.SILENCE)


class Worker(models.Model):
    """A background process, with the time at which it last reported that it was alive."""

    SWEEP, RECEIVER, WATCHER = "sweep", "receiver", "watcher"
    OTHER_ROLES = [(SWEEP, "Sweep"), (RECEIVER, "DICOM receiver"), (WATCHER, "Folder watcher")]

    name = models.CharField(max_length=300, unique=True, help_text="Its host and process id.")
    role = models.CharField(max_length=20, choices=[*Queue.choices, *OTHER_ROLES])
    hears_broker = models.BooleanField(default=True)
    seen_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()

    class Meta:
        ordering = ["role", "name"]

    def __str__(self) -> str:
        return self.name
