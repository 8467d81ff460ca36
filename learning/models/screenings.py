from functools import cached_property
from typing import BinaryIO

from django.db import models

from annotation.files import open_hashed
from annotation.models import Camera, Eye, Patient, Project, Sighting, User
from annotation.typed_json import StoredModel, TypedJSONField
from imaging.tags import NO_DEMOGRAPHICS, Demographics
from inference.copies import Signature
from jobs.models import UNFINISHED, Job, Status
from learning.models.promotions import Promotion
from learning.models.versions import ModelVersion
from methods.decisions.places import Place
from methods.decisions.recommendations import LACK_LABELS, Lack, urgency
from methods.learners.examples import REFERABLE


class Screening(models.Model):
    """One request. What it holds of a patient hangs on its visits, and is erased with them."""

    camera = models.ForeignKey(Camera, models.CASCADE, related_name="screenings")
    promotion = models.ForeignKey(Promotion, models.CASCADE, related_name="screenings")
    point = models.CharField(max_length=20, help_text="The operating point.")
    job = models.OneToOneField(Job, models.PROTECT, related_name="+")
    actor = models.CharField(max_length=150)
    seen_by = models.ManyToManyField(User, related_name="screenings_seen")
    created_at = models.DateTimeField(auto_now_add=True)
    corrected_at = models.DateTimeField(null=True, help_text="When its details last changed.")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Screening {self.pk}"

    @property
    def version(self) -> ModelVersion:
        return self.promotion.version

    @cached_property
    def labels(self) -> dict[str, str]:
        """Of the recommendations, in order of priority."""
        return self.version.rules.labels

    @property
    def waiting(self) -> bool:
        return self.job.status in UNFINISHED

    @property
    def done(self) -> bool:
        return self.job.status == Status.DONE

    @cached_property
    def has_results(self) -> bool:
        """Also while a late picture's job waits or has failed, as they may be urgent.

        It is asked once, or a job that ends during a request could show them to a grader unasked.
        """
        return self.done or any(visit.recommendation for visit in self.visits.all())


class Screened(models.Model):
    """What the model said of a visit, an eye or an image. It is blank until the job has run."""

    recommendation = models.CharField(max_length=100, blank=True)
    urgent = models.BooleanField(default=False)
    lack = models.CharField(max_length=20, blank=True, help_text="Why it could not be cleared.")
    probabilities = models.JSONField(default=dict)

    class Meta:
        abstract = True
        ordering = ["pk"]

    @property
    def referable_probability(self) -> float | None:
        return self.probabilities.get(REFERABLE)

    @property
    def urgency(self) -> bool | None:
        return urgency(self.urgent, self.lack, self.probabilities)

    @property
    def reason(self) -> str:
        return LACK_LABELS[Lack(self.lack)]


class Review(models.TextChoices):
    """How far a visit's result has come with the clinicians."""

    UNSIGNED = "unsigned", "Not signed off"
    SIGNED_OFF = "signed_off", "Signed off"
    OVERRULED = "overruled", "Overruled"
    CHANGED = "changed", "Changed since sign-off"


class ScreenedVisit(Screened):
    screening = models.ForeignKey(Screening, models.CASCADE, related_name="visits")
    patient = models.ForeignKey(Patient, models.CASCADE, null=True, related_name="screened_visits")
    label = models.CharField(max_length=100, blank=True)
    last_sign_off = models.ForeignKey("SignOff", models.SET_NULL, null=True, related_name="+")
    signed = models.BooleanField(
        default=False, help_text="Whether its last sign-off is of the result as it is now."
    )

    def __str__(self) -> str:
        return f"Screened visit {self.pk}"

    @property
    def identifier(self) -> str:
        return self.patient.identifier if self.patient else ""

    @property
    def demographics(self) -> Demographics:
        return self.patient.demographics if self.patient else NO_DEMOGRAPHICS

    @property
    def awaits_model(self) -> bool:
        """Whether a late picture has yet to be screened, so that its result leaves that one out."""
        unscreened = ScreenedImage.objects.filter(eye__visit=self, recommendation="")
        return not self.screening.done and unscreened.exists()

    @property
    def sign_off(self) -> "SignOff | None":
        """The one in force."""
        return self.last_sign_off if self.signed else None

    @property
    def review(self) -> Review:
        if self.sign_off:
            return Review.OVERRULED if self.sign_off.overrules else Review.SIGNED_OFF
        return Review.CHANGED if self.last_sign_off_id else Review.UNSIGNED


class ScreenedEye(Screened):
    visit = models.ForeignKey(ScreenedVisit, models.CASCADE, related_name="eyes")
    side = models.CharField(max_length=5, choices=Eye, blank=True)

    def __str__(self) -> str:
        return f"Screened eye {self.pk}"


class ScreenedImageQuerySet(models.QuerySet["ScreenedImage"]):
    def of(self, project: Project) -> "ScreenedImageQuerySet":
        return self.filter(screening__camera__project=project)

    def scored(self) -> "ScreenedImageQuerySet":
        """Those that count for their eye: read by the model, and in conflict with nothing."""
        return self.filter(error="", sighting__isnull=False)


class ScreenedImage(Screened):
    """An uploaded file. It becomes a photograph of the project only if it is sent to graders."""

    screening = models.ForeignKey(Screening, models.CASCADE, related_name="images")
    eye = models.ForeignKey(ScreenedEye, models.CASCADE, related_name="images")
    field = models.CharField(max_length=50, blank=True)
    name = models.CharField(max_length=500)
    original = models.FileField(max_length=200, blank=True)
    error = models.TextField(
        blank=True, help_text="Completes a sentence that begins with the name."
    )
    sighting = models.OneToOneField(Sighting, models.CASCADE, null=True, related_name="+")
    outline = models.JSONField(default=list, help_text="Of the retinal field.")
    megapixels = models.FloatField(null=True)
    brightness = models.FloatField(null=True)
    unfamiliarity = models.FloatField(null=True)
    opinion = models.JSONField(
        null=True, help_text="The model's, whatever the details say. Null if the file is not kept."
    )
    heat = models.BinaryField(
        default=b"",
        help_text="The heatmap of a patch-level model: a byte for each patch.",
    )
    fingerprint = models.CharField(
        max_length=64, blank=True, default="", help_text="Of the pixels."
    )
    sketch = models.BinaryField(default=b"", help_text="See `imaging.sketch`.")
    sketch_key = models.BigIntegerField(null=True)
    sent = models.BooleanField(
        default=False, help_text="Whether a photograph of the project took its details from it."
    )

    objects = ScreenedImageQuerySet.as_manager()

    class Meta(Screened.Meta):
        indexes = [
            models.Index(fields=["fingerprint"], name="screened_by_pixels"),
            models.Index(fields=["sketch_key"], name="screened_by_sketch"),
        ]

    def __str__(self) -> str:
        return f"Screened image {self.pk}"

    @property
    def photograph_id(self) -> int | None:
        return self.sighting.photograph_id if self.sighting else None

    @property
    def details(self) -> Place:
        """As a person reads and writes them."""
        visit = self.eye.visit
        return Place(visit.identifier, visit.label, self.eye.side, self.field)

    @property
    def signature(self) -> Signature | None:
        return Signature(self.fingerprint, bytes(self.sketch)) if self.fingerprint else None

    @signature.setter
    def signature(self, signature: Signature | None) -> None:
        self.fingerprint = signature.fingerprint if signature else ""
        self.sketch = signature.sketch_data if signature else b""
        self.sketch_key = signature.sketch.key if signature and signature.sketch else None

    def open(self) -> BinaryIO:
        """Raises `annotation.files.DamagedFile`."""
        return open_hashed(str(self.original), what="this picture", remedy="Screen it again.")


class SignedFinding(StoredModel):
    """What the model said of a visit or an image, when a clinician signed."""

    recommendation: str
    urgent: bool
    lack: str
    probabilities: dict[str, float]


class SignedImage(SignedFinding):
    id: int
    eye: str
    field: str


class SignedResult(SignedFinding):
    """All that a signature vouches for. If any of it changes, the visit needs another."""

    patient: int | None
    """A row's id, which tells nothing once that patient is erased."""
    visit: str
    model_version: int
    point: str
    images: list[SignedImage]


class SignOff(models.Model):
    """A clinician's decision on a visit. The database refuses to update it.

    It follows its images, since a correction can sort them into other visits.
    """

    screening = models.ForeignKey(Screening, models.CASCADE, related_name="sign_offs")
    images = models.ManyToManyField(ScreenedImage, related_name="sign_offs")
    result = TypedJSONField(SignedResult, help_text="The model's, as the clinician saw it.")
    clinician = models.ForeignKey(User, models.PROTECT, related_name="+")
    recommendation = models.CharField(max_length=100)
    urgent = models.BooleanField()
    comment = models.TextField(blank=True, help_text="The reason, if it overrules the model.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Sign-off {self.pk}"

    @property
    def overrules(self) -> bool:
        model = self.result
        return (self.recommendation, self.urgent) != (model.recommendation, model.urgent)
