import uuid

from django.db import models
from django.db.models.functions import Coalesce

from annotation.grading.policies import Stage
from annotation.models.people import User
from annotation.models.photographs import Photograph
from annotation.models.projects import Project, ProtocolVersion


class Purpose(models.TextChoices):
    """Why a photograph is read. Readers are never told."""

    MANAGER = "manager", "Queued by a manager"
    REOPENED = "reopened"
    DOUBTED = "doubted", "Read again, as a model doubted its label"
    REGROUPED = "regrouped", "Read again, as the eye's fields changed"
    BATCH = "batch", "Picked by a round"
    HELD_OUT = "held_out", "Drawn for validation or test"
    RESERVE = "reserve", "In a round's reserve"
    RANDOM = "random", "Drawn at random"
    IMPORTED = "imported"
    GOLD = "gold", "Gold check"
    REPEAT = "repeat", "Repeat check"
    STUDY = "study", "Reader study"
    PRACTICE = "practice", "A trainee's practice"
    CERTIFICATION = "certification", "A trainee's test"


TRAINEES_CASES = [Purpose.PRACTICE, Purpose.CERTIFICATION]
"""Passes whose answers only teach or test their reader. No figure or export holds them."""
CHECKS = [Purpose.GOLD, Purpose.REPEAT, Purpose.STUDY, *TRAINEES_CASES]
"""Passes that measure their one reader, and never touch the consensus."""

NOT_OVERTAKEN = ~models.Q(state="overtaken")
"""A ruling is overtaken when it is sent back, or a grade that it weighed is amended. It stays as
history, and makes way for a new one. So does a reading whose reader's work is read again."""


def deciding_pass(request: str = "", ref: type[models.F] = models.F) -> Coalesce:
    """The id of the pass that has the readings for a row's `request`, or for the row itself."""
    eye_pass = f"{request}__eye_pass" if request else "eye_pass"
    return Coalesce(ref(eye_pass), ref(request or "pk"), output_field=models.BigIntegerField())


class ReaderStudy(models.Model):
    """A fixed set of photographs, sent to named readers."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="reader_studies")
    name = models.CharField(max_length=100)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class ReadingRequestQuerySet(models.QuerySet["ReadingRequest"]):
    def current(self) -> "ReadingRequestQuerySet":
        """The one pass of each photograph that decides its consensus."""
        return self.exclude(purpose__in=CHECKS).filter(superseded=False)

    def untouched(self) -> "ReadingRequestQuerySet":
        # Given a plain IS NULL, SQLite reads the whole queue through that column's index.
        return self.exclude(protocol_version__isnull=False)


class ReadingRequest(models.Model):
    """One pass over a photograph: the request that it be read, and the readings that follow."""

    photograph = models.ForeignKey(Photograph, models.CASCADE, related_name="requests")
    purpose = models.CharField(max_length=20, choices=Purpose)
    priority = models.SmallIntegerField(help_text="Lower is sooner.")
    protocol_version = models.ForeignKey(
        ProtocolVersion,
        models.PROTECT,
        null=True,
        help_text="Fixed by the first reader, so that all of a pass answer the same questions.",
    )
    superseded = models.BooleanField(default=False, help_text="By a later pass.")
    referred = models.BooleanField(default=False, help_text="Needs a ruling, whatever the grades.")
    model_findings = models.JSONField(
        null=True, help_text="By target, from a model that had never seen the patient."
    )
    model_number = models.PositiveIntegerField(null=True, help_text="That model's version.")
    eye_pass = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        db_index=False,
        related_name="+",
        help_text="If it is graded as an eye, the pass that has the readings. That may be itself.",
    )
    study = models.ForeignKey(ReaderStudy, models.CASCADE, null=True, related_name="requests")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ReadingRequestQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(
                fields=["eye_pass"], condition=models.Q(eye_pass__isnull=False), name="eye_passes"
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["photograph"],
                condition=~models.Q(purpose__in=CHECKS) & models.Q(superseded=False),
                name="one_current_pass",
            )
        ]

    def __str__(self) -> str:
        return f"Pass {self.pk}"

    @property
    def counts(self) -> bool:
        return self.purpose not in CHECKS

    @property
    def version(self) -> ProtocolVersion:
        """The protocol version of a pass that has begun."""
        assert self.protocol_version is not None
        return self.protocol_version


class Assignment(models.Model):
    """One person's expiring lease on a reading. Its id is all that they learn of the photograph."""

    class State(models.TextChoices):
        HELD = "held"
        LAPSED = "lapsed"
        SKIPPED = "skipped"
        GRADED = "graded"
        OVERTAKEN = "overtaken"

    BARRING = [State.HELD, State.SKIPPED, State.GRADED]
    """In these states, its holder is not offered the pass again."""

    class SkipReason(models.TextChoices):
        UNSURE = "unsure", "I am not sure enough"
        KNOWN = "known", "I know the patient or the case"
        DISPLAY = "display", "The picture does not display properly"
        OTHER = "other", "Another reason"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="assignments")
    request = models.ForeignKey(ReadingRequest, models.CASCADE, related_name="assignments")
    user = models.ForeignKey(User, models.PROTECT, db_index=False, related_name="assignments")
    stage = models.CharField(max_length=20, choices=Stage)
    state = models.CharField(max_length=20, choices=State)
    claimed_at = models.DateTimeField()
    ends_at = models.DateTimeField(help_text="When the lease runs out, or when it was ended.")
    closed_at = models.DateTimeField(
        null=True, help_text="When the time for amending its grade was cut short."
    )
    skip_reason = models.CharField(max_length=20, choices=SkipReason, blank=True)
    skip_comment = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["project", "state", "user", "ends_at"], name="assignments_of_person"
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["request", "user", "stage"], condition=NOT_OVERTAKEN, name="one_assignment"
            )
        ]

    def __str__(self) -> str:
        return f"Assignment {self.pk}"


class Reading(models.Model):
    """One slot of a pass, to be filled by one person. The queue is the open ones, by rank."""

    class State(models.TextChoices):
        OPEN = "open"
        HELD = "held"
        DONE = "done"
        OVERTAKEN = "overtaken"

    UNFILLED = [State.OPEN, State.HELD]
    ADJUDICATION_SLOT = 0

    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="readings")
    request = models.ForeignKey(ReadingRequest, models.CASCADE, related_name="readings")
    slot = models.PositiveSmallIntegerField(default=1)
    stage = models.CharField(max_length=20, choices=Stage, default=Stage.GRADING)
    state = models.CharField(max_length=20, choices=State, default=State.OPEN)
    rank = models.SmallIntegerField(help_text="Lower is sooner.")
    follows = models.ForeignKey(
        User,
        models.PROTECT,
        null=True,
        db_index=False,
        related_name="+",
        help_text="A grader who has had this photograph, and whose search can pass it by.",
    )
    reader = models.ForeignKey(
        User,
        models.PROTECT,
        null=True,
        db_index=False,
        related_name="+",
        help_text="Who holds or filled it. On an open reading, the only person who may.",
    )
    assignment = models.OneToOneField(
        Assignment, models.RESTRICT, null=True, related_name="reading"
    )

    class Meta:
        indexes = [
            models.Index(
                fields=["project", "state", "stage", "reader", "follows", "rank", "id"],
                name="queue",
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["request", "slot"], condition=NOT_OVERTAKEN, name="one_reading_per_slot"
            ),
            models.UniqueConstraint(
                fields=["request", "reader"], condition=NOT_OVERTAKEN, name="one_reading_per_person"
            ),
            models.CheckConstraint(
                condition=models.Q(stage=Stage.ADJUDICATION, slot=0)
                | models.Q(stage=Stage.GRADING, slot__gt=0),
                name="one_adjudication",
            ),
        ]

    def __str__(self) -> str:
        return f"Reading {self.pk}"
