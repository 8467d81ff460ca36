from django.db import models

from annotation import clock
from annotation.models import Photograph, Project

UNFINISHED_IMPORT = 0
"""The revision of a model whose answers are still being stored. Nothing shows or uses it."""


class OutsideModel(models.Model):
    """Somebody else's model, of which only the answers are known.

    It never changes. An import that differs makes the name's next revision.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="outside_models")
    slug = models.SlugField(allow_unicode=True)
    name = models.CharField(max_length=50)
    revision = models.PositiveIntegerField(default=UNFINISHED_IMPORT)
    targets = models.JSONField(help_text="The names of those that it answers.")
    calls_only = models.JSONField(help_text="Those of them that it answers with just yes or no.")
    thresholds = models.JSONField(help_text="Those that came with its scores, by target.")
    test_only = models.BooleanField(
        default=False, help_text="Whether it may have learned from this project's other patients."
    )
    created_at = models.DateTimeField(default=clock.now, editable=False)

    class Meta:
        ordering = ["slug", "-revision"]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "slug", "revision"],
                condition=~models.Q(revision=UNFINISHED_IMPORT),
                name="one_outside_model_per_revision",
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} (revision {self.revision})" if self.revision > 1 else self.name

    @property
    def without_threshold(self) -> list[str]:
        """The targets whose thresholds have to be fitted here."""
        return [name for name in self.targets if name not in (*self.calls_only, *self.thresholds)]

    @property
    def judged_on_everyone(self) -> bool:
        """Whether nothing about it rests on this project's labels, so that none is held out."""
        return not self.test_only and not self.without_threshold


class OutsideAnswer(models.Model):
    """What an outside model made of one photograph. It is never a label."""

    model = models.ForeignKey(OutsideModel, models.CASCADE, related_name="answers", db_index=False)
    photograph = models.ForeignKey(Photograph, models.CASCADE, related_name="outside_answers")
    scores = models.JSONField(
        help_text="From 0 to 1 for each target that it answered, and 1 for `UNGRADABLE` if it is."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["model", "photograph"], name="one_outside_answer")
        ]

    def __str__(self) -> str:
        return f"Outside answer {self.pk}"
