from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotation.models.people import User
from annotation.models.projects import Project
from annotation.models.readings import ReadingRequest
from methods.stats.estimates import Estimate, proportion


class CertificationRules(models.Model):
    """What a project asks of its trainees. A project without a row has the defaults."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    practice_cases = models.PositiveSmallIntegerField(
        default=10, validators=[MaxValueValidator(200)], help_text="To answer before the test."
    )
    test_cases = models.PositiveSmallIntegerField(
        default=20,
        validators=[MinValueValidator(10), MaxValueValidator(200)],
        help_text="Half of them have the main target, and half do not.",
    )
    pass_mark = models.FloatField(
        default=0.8,
        validators=[MinValueValidator(0.5), MaxValueValidator(1)],
        help_text="The share that must be right in each half.",
    )
    every_answer = models.BooleanField(
        default=False, help_text="A case is right only if every compared answer is."
    )

    def __str__(self) -> str:
        return f"Certification rules {self.pk}"

    @property
    def positives(self) -> int:
        return self.test_cases - self.negatives

    @property
    def negatives(self) -> int:
        return self.test_cases // 2


class CertificationTest(models.Model):
    """One sitting, under the rules as they were when it began.

    Its result is only counts, so it stands when its photographs are erased or relabelled.
    """

    class State(models.TextChoices):
        OPEN = "open", "Under way"
        PASSED = "passed"
        FAILED = "failed", "Not passed"
        VOID = "void"

    project = models.ForeignKey(Project, models.CASCADE, related_name="certification_tests")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    passes = models.ManyToManyField(ReadingRequest, related_name="+")
    size = models.PositiveSmallIntegerField(help_text="How many cases were drawn.")
    pass_mark = models.FloatField()
    every_answer = models.BooleanField()
    state = models.CharField(max_length=20, choices=State, default=State.OPEN)
    positives = models.PositiveSmallIntegerField(default=0)
    positives_right = models.PositiveSmallIntegerField(default=0)
    negatives = models.PositiveSmallIntegerField(default=0)
    negatives_right = models.PositiveSmallIntegerField(default=0)
    started_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "user"], condition=models.Q(state="open"), name="one_open_test"
            )
        ]

    def __str__(self) -> str:
        return f"Certification test {self.pk}"

    @property
    def is_marked(self) -> bool:
        return self.state in (self.State.PASSED, self.State.FAILED)

    @property
    def sensitivity(self) -> Estimate | None:
        return proportion(self.positives_right, self.positives) if self.is_marked else None

    @property
    def specificity(self) -> Estimate | None:
        return proportion(self.negatives_right, self.negatives) if self.is_marked else None
