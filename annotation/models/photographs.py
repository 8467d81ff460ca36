from collections import Counter
from datetime import datetime

from django.db import models

from annotation.models.cohorts import Cohort
from annotation.models.projects import Project
from annotation.typed_json import TypedJSONField
from imaging.field.outline import Outline
from imaging.field.override import FieldMask
from imaging.tags import Demographics
from imaging.traits import Traits


class Split(models.TextChoices):
    """The sides of the split. When two patients turn out to be one, the earlier side here wins."""

    TRAIN = "train", "Training"
    VALIDATION = "validation"
    TEST = "test"
    COHORT = "cohort"


class Eye(models.TextChoices):
    RIGHT = "right"
    LEFT = "left"


class SetAsideReason(models.TextChoices):
    """Why a picture is set aside. The first three are values of `imaging.modality.Modality`."""

    MONOCHROME = "monochrome", "Not in colour"
    MASK = "mask", "A mask or drawing"
    BLANK = "blank", "Blank"
    CUT_SHORT = "cut_short", "Cut short"
    MANAGER = "manager", "By a manager"


EYELESS = [SetAsideReason.MASK, SetAsideReason.BLANK]
"""Modalities in which many patients can have the very same picture, such as an empty mask."""


class Camera(models.Model):
    """A kind of imaging device. Each has its own models."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="cameras")
    slug = models.SlugField(allow_unicode=True)
    name = models.CharField(max_length=50)
    monochrome = models.BooleanField(default=False, help_text="As a red-free camera is.")
    field_mask = models.JSONField(null=True, help_text="A manager's `FieldMask`, if any.")
    moved_at = models.DateTimeField(
        null=True, help_text="When graded photographs were last moved into or out of it."
    )

    class Meta:
        ordering = ["slug"]
        constraints = [
            models.UniqueConstraint(fields=["project", "slug"], name="one_camera_per_slug")
        ]

    def __str__(self) -> str:
        return self.name

    def moved_since(self, time: datetime) -> bool:
        """Whether graded photographs have since been moved into or out of it."""
        return Camera.objects.filter(pk=self.pk, moved_at__gt=time).exists()

    def lost_labels_of(self, *times: datetime | None, with_cohorts: bool = False) -> bool:
        """Whether a correction has withdrawn labels that it had at any of these times."""
        withdrawals = self.withdrawals.all()
        return any(
            each.labelled_at <= time < each.withdrawn_at
            for each in (withdrawals if with_cohorts else withdrawals.filter(of_cohort=False))
            for time in filter(None, times)
        )

    @property
    def mask_outline(self) -> Outline | None:
        """The outline that a manager chose. None lets `render` find each picture's own."""
        return FieldMask(**self.field_mask or {}).outline


class Patient(models.Model):
    """The unit of the split. A photograph without a patient id gets a patient of its own."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="patients")
    identifier = models.CharField(
        max_length=100, blank=True, help_text="As first written, and after it any number above 1."
    )
    key = models.TextField(blank=True, default="", help_text="The id, as it is compared.")
    number = models.PositiveSmallIntegerField(
        default=1, help_text="Counts the different people who have this id."
    )
    issuer = models.CharField(max_length=100, blank=True, default="", help_text="From DICOM tags.")
    birth_date = models.CharField(
        max_length=10, blank=True, default="", help_text="From DICOM tags, in ISO form."
    )
    group = models.BigIntegerField(
        help_text="Shared by patients that a common picture shows to be one."
    )
    split = models.CharField(max_length=20, choices=Split)
    split_given = models.BooleanField(default=False, help_text="By a sheet, and not by chance.")
    cohort = models.ForeignKey(Cohort, models.RESTRICT, null=True, related_name="patients")
    moved_at = models.DateTimeField(null=True, help_text="When the split last changed.")

    class Meta:
        indexes = [
            models.Index(fields=["project", "identifier"], name="patient_by_identifier"),
            models.Index(fields=["project", "key"], name="patient_by_key"),
            models.Index(fields=["project", "number"], name="patient_by_number"),
            models.Index(fields=["project", "group"], name="patient_by_group"),
            models.Index(fields=["project", "moved_at"], name="patient_by_move"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "identifier"],
                condition=~models.Q(identifier=""),
                name="one_patient_per_identifier",
            ),
            models.CheckConstraint(
                condition=~models.Q(split=Split.COHORT, cohort=None), name="cohort_has_a_name"
            ),
        ]

    def __str__(self) -> str:
        return f"Patient {self.pk}"

    @property
    def person(self) -> tuple[str, int]:
        """A key that is the same for two rows whose ids differ only in spelling."""
        return (self.key, self.number) if self.key else ("", self.pk)

    @property
    def demographics(self) -> Demographics:
        return Demographics(self.issuer, self.birth_date)

    @property
    def numbered_id(self) -> str:
        return self.identifier if self.number > 1 else f"{self.identifier} (1)"

    @property
    def unambiguous_id(self) -> str:
        """The id, with its number if somebody else has it too."""
        having = Patient.objects.filter(project=self.project_id, key=self.key)
        shared = self.key and having.exclude(number=self.number).exists()
        return self.numbered_id if shared else self.identifier


class PhotographQuerySet(models.QuerySet["Photograph"]):
    def admitted(self) -> "PhotographQuerySet":
        """The photographs that have not been set aside as masks, infrared pictures or the like."""
        return self.filter(set_aside_reason="")

    def training(self) -> "PhotographQuerySet":
        return self.admitted().filter(patient__split=Split.TRAIN)

    def held_out(self) -> "PhotographQuerySet":
        """The photographs of validation and test patients. A cohort's are neither."""
        return self.filter(patient__split__in=[Split.VALIDATION, Split.TEST])

    def in_study(self) -> "PhotographQuerySet":
        return self.exclude(patient__split=Split.COHORT)

    def in_pool(self) -> "PhotographQuerySet":
        return self.filter(state=Photograph.State.POOL)

    def labelled(self) -> "PhotographQuerySet":
        return self.filter(state=Photograph.State.FINAL)

    def by_state(self) -> Counter[str]:
        return Counter(dict(self.values_list("state").annotate(models.Count("pk"))))


class Photograph(models.Model):
    """One picture: the unit of grading."""

    class State(models.TextChoices):
        POOL = "pool", "Not queued"
        QUEUED = "queued", "In the queue"
        FINAL = "final"
        EXCLUDED = "excluded"
        SET_ASIDE = "set_aside", "Set aside"

    project = models.ForeignKey(Project, models.CASCADE, related_name="photographs")
    camera = models.ForeignKey(Camera, models.PROTECT, related_name="photographs")
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="photographs")
    visit = models.CharField(max_length=100, blank=True)
    eye = models.CharField(max_length=5, choices=Eye, blank=True)
    field = models.CharField(max_length=50, blank=True)
    attributes = models.JSONField(default=dict, blank=True)

    name = models.CharField(max_length=500, help_text="The first file name that it came under.")
    original = models.FileField(max_length=200)
    sha256 = models.CharField(max_length=64, help_text="Of the file.")
    fingerprint = models.CharField(max_length=64, help_text="Of the pixels.")
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    outline = models.JSONField(help_text="The retinal field, as `imaging.field` describes it.")
    marks_outline = models.JSONField(null=True, help_text="The first `outline`, if it has changed.")
    field_mask = models.JSONField(null=True, help_text="A `FieldMask` that overrides its camera's.")
    modality = models.CharField(max_length=20, blank=True, help_text="Empty until it is examined.")
    near_copies = models.ManyToManyField("self", help_text="The same picture, re-saved or resized.")

    state = models.CharField(max_length=20, choices=State, default=State.POOL)
    set_aside_reason = models.CharField(
        max_length=20,
        choices=SetAsideReason,
        blank=True,
        help_text="Empty for one that is set aside only because its field is not graded.",
    )
    kept = models.BooleanField(default=False, help_text="By a manager, whatever its modality.")
    consensus = models.OneToOneField("Consensus", models.SET_NULL, null=True, related_name="+")
    draw = models.BigIntegerField(help_text="Its visit's place in a fixed random order.")
    drawn = models.BooleanField(default=False, help_text="Whether that order has reached it.")
    gold = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = PhotographQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["project", "state", "draw"], name="project_draw"),
            models.Index(fields=["camera", "state", "draw"], name="camera_draw"),
            # It gives a camera's labels in the table's order, twice as fast as `camera_draw` does.
            models.Index(fields=["camera", "state"], name="camera_state"),
            # It answers the counts of a camera's pages alone. Reading the table is 3 times as slow.
            models.Index(
                fields=[
                    *("camera", "state", "patient", "visit", "eye", "field", "consensus"),
                    *("draw", "drawn", "gold", "set_aside_reason", "id"),
                ],
                name="camera_census",
            ),
            models.Index(fields=["camera", "consensus"], name="camera_labels"),
            models.Index(fields=["project", "field"], name="project_field"),
            models.Index(fields=["project", "sha256"], name="photograph_by_bytes"),
            models.Index(fields=["camera", "modality"], name="camera_modality"),
            # Without it, SQLite scans the camera to find a patient's photographs of that camera.
            models.Index(fields=["patient", "camera"], name="patient_camera"),
            models.Index(fields=["project"], condition=models.Q(gold=True), name="gold"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "fingerprint"], name="one_copy_of_a_picture"
            ),
            models.CheckConstraint(
                condition=models.Q(state__in=["final", "excluded"], consensus__isnull=False)
                | models.Q(state__in=["pool", "queued", "set_aside"], consensus__isnull=True),
                name="consensus_matches_state",
            ),
            models.CheckConstraint(
                condition=models.Q(set_aside_reason="") | models.Q(state="set_aside"),
                name="set_aside_stays_aside",
            ),
        ]

    def __str__(self) -> str:
        return f"Photograph {self.pk}"

    @property
    def mask_outline(self) -> Outline | None:
        """The outline that a manager chose for it or its camera, if any. Networks take this."""
        return FieldMask(**self.field_mask).outline if self.field_mask else self.camera.mask_outline

    @property
    def shown_outline(self) -> Outline:
        return self.mask_outline or self.outline

    @property
    def is_personal(self) -> bool:
        """Whether two patients who both have this picture must be one, or have been mixed up."""
        return self.modality not in EYELESS

    def same_visit(self) -> PhotographQuerySet:
        """The visit's other fields, and the fellow eye."""
        others = Photograph.objects.admitted().filter(patient=self.patient_id, visit=self.visit)
        return others.exclude(pk=self.pk).order_by("-eye", "field", "pk")


class FiledSketch(models.Model):
    """A photograph's perceptual hash, by which its near copies are found."""

    photograph = models.OneToOneField(Photograph, models.CASCADE, primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="sketches", db_index=False)
    key = models.BigIntegerField()
    data = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["project", "key"], name="sketch_by_key")]

    def __str__(self) -> str:
        return f"Sketch {self.pk}"


class MeasuredTraits(models.Model):
    """What a photograph shows of its device, by which a camera's sources are found."""

    photograph = models.OneToOneField(
        Photograph, models.CASCADE, primary_key=True, related_name="measured"
    )
    traits = TypedJSONField(Traits)

    def __str__(self) -> str:
        return f"Traits {self.pk}"


class FileName(models.Model):
    """A name that a picture was imported under, and what came with it.

    A sheet may call the picture by any of its names.
    """

    photograph = models.ForeignKey(Photograph, models.CASCADE, related_name="file_names")
    camera = models.ForeignKey(Camera, models.CASCADE, related_name="file_names")
    name = models.CharField(max_length=500)
    folder = models.CharField(max_length=200, blank=True, help_text="What the name was within.")

    patient = models.ForeignKey(
        Patient, models.CASCADE, null=True, related_name="file_names", help_text="If it had an id."
    )
    visit = models.CharField(max_length=100, blank=True, default="")
    eye = models.CharField(max_length=5, choices=Eye, blank=True, default="")
    field = models.CharField(max_length=50, blank=True, default="")
    attributes = models.JSONField(default=dict, blank=True)
    labels = models.JSONField(
        default=list, blank=True, help_text="The answers and the grader of each imported grade."
    )
    import_record = models.ForeignKey(
        "ImportRecord", models.SET_NULL, null=True, related_name="file_names"
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["photograph", "camera", "name", "folder"], name="one_file_name"
            )
        ]

    def __str__(self) -> str:
        return f"File name {self.pk}"
