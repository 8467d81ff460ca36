from django.db import models

from annotation import clock
from annotation.grading.policies import Resolution
from annotation.models.people import User
from annotation.models.photographs import Photograph
from annotation.models.projects import Project
from annotation.models.readings import TRAINEES_CASES, Reading, ReadingRequest


class GradeQuerySet(models.QuerySet["Grade"]):
    def standing(self) -> "GradeQuerySet":
        """Those that no amendment has replaced or overtaken."""
        later = Grade.objects.filter(
            reading=models.OuterRef("reading"), revision__gt=models.OuterRef("revision")
        )
        return self.filter(~models.Exists(later), reading__state=Reading.State.DONE)

    def live(self) -> "GradeQuerySet":
        """All but trainees' answers to practice and test cases."""
        return self.exclude(reading__request__purpose__in=TRAINEES_CASES)


class Grade(models.Model):
    """One person's answers, or one row of a sheet. The database refuses to update it."""

    reading = models.ForeignKey(Reading, models.PROTECT, db_index=False, related_name="grades")
    revision = models.PositiveSmallIntegerField(default=0, help_text="An amendment adds one.")
    answers = models.JSONField()
    covers = models.JSONField(default=list, help_text="The questions of its sheet, if imported.")
    earlier_grader = models.CharField(
        max_length=150, blank=True, help_text="Who gave it in an earlier study, as its sheet says."
    )
    comment = models.TextField(blank=True)
    marks = models.JSONField(default=list, help_text="Points, as fractions of the rendition.")
    seconds = models.FloatField(null=True, help_text="How long the picture was on screen.")
    created_at = models.DateTimeField(default=clock.now, editable=False)

    objects = GradeQuerySet.as_manager()

    class Meta:
        get_latest_by = "revision"
        indexes = [models.Index(fields=["created_at"], name="grade_by_time")]
        constraints = [
            models.UniqueConstraint(fields=["reading", "revision"], name="one_grade_per_revision")
        ]

    def __str__(self) -> str:
        return f"Grade {self.pk}"


class Consensus(models.Model):
    """Final answers. `Photograph.consensus` points at the one in force; the rest are history."""

    request = models.ForeignKey(ReadingRequest, models.PROTECT, related_name="consensuses")
    resolution = models.CharField(max_length=20, choices=Resolution)
    answers = models.JSONField()
    covers = models.JSONField(help_text="The questions that were asked.")
    targets = models.JSONField()
    created_at = models.DateTimeField(default=clock.now, editable=False)
    changed_at = models.DateTimeField(
        default=clock.now, db_index=True, help_text="When it was reached, withdrawn or restored."
    )

    class Meta:
        indexes = [models.Index(fields=["created_at"], name="consensus_by_time")]

    def __str__(self) -> str:
        return f"Consensus {self.pk}"


class UrgentFinding(models.Model):
    """Somebody gave an urgent answer. Only a manager's acknowledgement takes it off the list."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="urgent_findings")
    photograph = models.ForeignKey(Photograph, models.CASCADE, related_name="urgent_findings")
    request = models.ForeignKey(ReadingRequest, models.CASCADE)
    grade = models.OneToOneField(Grade, models.PROTECT)
    acknowledged_by = models.ForeignKey(User, models.PROTECT, null=True)
    acknowledged_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Urgent finding {self.pk}"
