from typing import BinaryIO

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotation.files import open_hashed
from annotation.models import Camera, Patient, Project, User
from annotation.typed_json import TypedJSONField
from imaging.details.options import DATE_ORDERS, Options
from imaging.tags import Tags
from inference.copies import Signature
from learning.models.screenings import Screening
from methods.decisions.places import Place
from methods.decisions.recommendations import Point


class FeedQuerySet(models.QuerySet["Feed"]):
    def current(self) -> "FeedQuerySet":
        return self.filter(project__deleted_at=None).select_related("project", "camera")

    def open(self) -> "FeedQuerySet":
        """Those that take pictures now."""
        return self.current().filter(paused=False, project__archived_at=None)


class Feed(models.Model):
    """A DICOM sender or a watched folder, and what becomes of its pictures."""

    class Kind(models.TextChoices):
        DICOM = "dicom", "DICOM sender"
        FOLDER = "folder", "Watched folder"

    class Destination(models.TextChoices):
        STUDY = "study", "The study"
        SCREENING = "screening", "Screening"

    project = models.ForeignKey(Project, models.CASCADE, related_name="feeds")
    name = models.CharField(max_length=50, help_text="Such as the room that the camera is in.")
    kind = models.CharField(max_length=10, choices=Kind)
    camera = models.ForeignKey(Camera, models.CASCADE, related_name="feeds")
    destination = models.CharField(max_length=10, choices=Destination)
    paused = models.BooleanField(default=False, help_text="A paused feed takes no pictures.")

    ae_title = models.CharField(
        "AE title", max_length=16, blank=True, help_text="The sender's own, or calling, title."
    )
    address = models.CharField(
        max_length=50, blank=True, help_text="The sender's IP address, or its network: 10.2.0.0/24."
    )
    folder = models.CharField(
        max_length=200, blank=True, help_text="Within the project's folder. Empty for all of it."
    )
    pattern = models.CharField(
        max_length=200, blank=True, help_text="Details in file names, such as {patient}_{eye}."
    )
    dates = models.CharField(
        max_length=20,
        blank=True,
        choices=[(order, order.replace("-", " ").capitalize()) for order in DATE_ORDERS],
        help_text="How to read a date such as 03-04-2026 in a name.",
    )

    needs_patient = models.BooleanField(
        "hold pictures that have no patient id",
        default=True,
        help_text="Without an id, one patient's pictures can end up on both sides of the split.",
    )
    point = models.CharField(
        "operating point",
        max_length=20,
        choices=[(point.value, point.capitalize()) for point in Point],
        default=Point.SENSITIVE.value,
    )
    pictures_per_eye = models.PositiveSmallIntegerField(
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(20)],
        help_text="A visit is screened as soon as each eye has this many.",
    )
    wait_minutes = models.PositiveSmallIntegerField(
        "wait (minutes)",
        default=10,
        validators=[MaxValueValidator(24 * 60)],
        help_text="An incomplete visit is screened this long after its last picture.",
    )

    screenings = models.ManyToManyField(Screening, related_name="feeds")
    received = models.PositiveIntegerField(default=0, help_text="Files, counting any sent again.")
    erased = models.PositiveIntegerField(default=0, help_text="Erased patients' files, kept out.")
    received_at = models.DateTimeField(null=True, help_text="When the last file came.")
    problem = models.CharField(max_length=200, blank=True, help_text="What the watcher last met.")

    objects = FeedQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_feed_per_name"),
            models.UniqueConstraint(
                fields=["ae_title", "address"],
                condition=models.Q(kind="dicom"),
                name="one_feed_per_sender",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def screens(self) -> bool:
        return self.destination == self.Destination.SCREENING

    @property
    def options(self) -> Options:
        return Options(pattern=self.pattern, dates=self.dates)

    @property
    def actor(self) -> User:
        """Stands for the feed in the audit trail and in histories. It is no account."""
        return User(username=f"{self.name} (feed)")


class Arrival(models.Model):
    """A file that a feed has brought. The row and the file go once the picture is placed."""

    class State(models.TextChoices):
        NEW = "new", "Not yet read"
        WAITING = "waiting", "Waiting for the rest of its visit"
        TRAY = "tray", "In the tray"

    feed = models.ForeignKey(Feed, models.CASCADE, related_name="arrivals")
    name = models.CharField(max_length=500)
    file = models.FileField(max_length=200, blank=True, help_text="Empty if it is no photograph.")
    sha256 = models.CharField(max_length=64)
    received_at = models.DateTimeField(auto_now_add=True)
    day = models.DateField(help_text="When it was written. It stands in for a screening's visit.")

    tags = TypedJSONField(Tags, default=dict)
    given = models.JSONField(null=True, help_text="A manager's details, in place of the name's.")
    details = models.JSONField(default=dict, help_text="Its `Place`, as far as that is known.")
    patient = models.ForeignKey(Patient, models.CASCADE, null=True, related_name="arrivals")
    fingerprint = models.CharField(max_length=64, blank=True, help_text="Once it has been read.")
    sketch = models.BinaryField(default=b"")
    outline = models.JSONField(default=list)

    state = models.CharField(max_length=10, choices=State, default=State.NEW)
    reason = models.TextField(
        blank=True, help_text="Why it is in the tray. It follows the file's name in a sentence."
    )
    due_at = models.DateTimeField(null=True, db_index=True, help_text="None in the tray.")
    tries = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["feed", "state"], name="arrival_by_state")]
        constraints = [
            models.UniqueConstraint(fields=["feed", "sha256", "name"], name="one_arrival_per_file")
        ]

    def __str__(self) -> str:
        return f"Arrival {self.pk}"

    @property
    def is_kept(self) -> bool:
        return bool(self.file)

    @property
    def place(self) -> Place:
        return Place(**self.details)

    @property
    def signature(self) -> Signature | None:
        return Signature(self.fingerprint, bytes(self.sketch)) if self.fingerprint else None

    def open(self) -> BinaryIO:
        """Raises `annotation.files.DamagedFile`."""
        return open_hashed(str(self.file), what="this picture", remedy="Send it again.")


class SeenFile(models.Model):
    """A file in a watched folder that has been dealt with. Its name may be a patient's id."""

    feed = models.ForeignKey(Feed, models.CASCADE, related_name="seen_files")
    digest = models.CharField(max_length=32, help_text="A keyed hash of its path, size and time.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["feed", "digest"], name="one_seen_file")]

    def __str__(self) -> str:
        return f"Seen file {self.pk}"
