"""Which held-out patients a camera's rounds draw, and for how long."""

from dataclasses import dataclass
from functools import cached_property

from annotation.models import Camera, Split
from annotation.models.photographs import PhotographQuerySet
from learning.models import Plan
from learning.training.dataset import (
    FINDING,
    drawn_at_random,
    referable_held_out_patients,
    usable,
)
from learning.versions.gate import count_patients, gate_of, tested
from methods.decisions.gate import referable_patients_wanted
from methods.selection.quota import Progress, Quota, quota_for_gate, quota_for_goal

REFERABLE = {FINDING: "yes"}


@dataclass
class HeldOutDraw:
    """Test patients until the gate can answer, or validation and test until the plan's goal."""

    camera: Camera
    plan: Plan

    @property
    def follows_gate(self) -> bool:
        return self.plan.fixed_goal is None

    @property
    def photographs(self) -> PhotographQuerySet:
        held_out = self.camera.photographs.held_out()
        return held_out.filter(patient__split=Split.TEST) if self.follows_gate else held_out

    @cached_property
    def goal(self) -> int:
        """In referable patients."""
        if (goal := self.plan.fixed_goal) is not None:
            return goal
        # A verdict on the whole study counts other patients than those in test.
        outside = self.camera.project.outside_models.all()
        looks = self.camera.looks.exclude(
            version__outside__in=[each for each in outside if each.judged_on_everyone]
        )
        verdicts = looks.filter(purpose="gate").values_list("judgement", flat=True)
        return referable_patients_wanted(gate_of(self.camera.project).criteria, verdicts.first())

    @cached_property
    def referable_patients(self) -> int:
        """Those that count towards the goal."""
        if self.follows_gate:
            return count_patients(tested(self.camera).filter(**REFERABLE))
        return referable_held_out_patients(self.camera)

    @property
    def progress(self) -> Progress:
        training = usable(self.camera).training()
        return Progress(
            referable_held_out=self.referable_patients,
            referable_training=count_patients(training.filter(**REFERABLE)),
            random_training=training.filter(drawn_at_random(self.camera)).count(),
        )

    @property
    def quota(self) -> Quota:
        if not self.photographs.exists():
            return Quota(0)
        rule = quota_for_gate if self.follows_gate else quota_for_goal
        return rule(self.plan.batch_size, self.plan.held_out_share, self.goal, self.progress)
