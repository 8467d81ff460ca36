"""Whole studies on patients like a labelled folder's, under a new project's settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from annotation.models import Project
from learning.models import Gate, ProjectPlan
from learning.simulation.folder import FolderExamples
from methods.decisions.gate import Verdict
from methods.learners.borrowing import fit_best
from methods.learners.examples import REFERABLE, Output
from methods.learners.interface import Learner
from methods.selection.replay import folds
from methods.selection.study import Clinic, Design, Part, Study, spread
from methods.stats.estimates import Estimate, proportion


def default_design(**changes: Any) -> Design:
    """A new project's settings. `changes` must give the pool and the graders' error."""
    project, plan, gate = Project(), ProjectPlan(), Gate()
    defaults: dict[str, Any] = {
        "criteria": gate.criteria,
        "aimed_sensitivity": gate.aimed_sensitivity,
        "aimed_specificity": gate.aimed_specificity,
        "batch_size": plan.batch_size,
        "held_out_share": plan.held_out_share,
        "held_out_goal": plan.held_out_goal,
        "validation_share": project.validation_share,
        "test_share": project.test_share,
    }
    return Design(**defaults | changes)


def scored_clinic(
    learner: Learner, outputs: Sequence[Output], examples: FolderExamples, seed: int
) -> Clinic:
    """The folder's patients, each scored by a model that learned from the other folds."""
    parts = []
    for fold in folds(examples, seed):
        test, nothing = cast(FolderExamples, fold.test), fold.pool.where(slice(0))
        model = fit_best(learner, outputs, fold.pool, nothing).fit.model
        scores = model.probabilities(test.vectors)[REFERABLE]
        parts.append((scores, test.truth[REFERABLE], test.groups, test.eyes))
    return Clinic.of(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Bill:
    """What the gate's answer costs. The figures are of the studies that got one."""

    design: Design
    prevalence: float
    studies: int
    unanswered: int
    readings: dict[str, Estimate]
    """In `all`, and for each part of the split. The bounds hold 95% of the studies."""
    passed: Estimate | None

    @classmethod
    def of(cls, clinic: Clinic, design: Design, seeds: Sequence[int]) -> Self:
        spent, passes = [], 0
        for seed in seeds:
            study = Study(clinic, design, seed)
            if (verdict := study.run_until_answer()) != Verdict.MORE:
                spent.append(study.readings())
                passes += verdict == Verdict.PASS
        counts = {"all": [each.total() for each in spent]}
        counts |= {part.value: [each[part] for each in spent] for part in Part}
        return cls(
            design=design,
            prevalence=clinic.prevalence,
            studies=len(seeds),
            unanswered=len(seeds) - len(spent),
            readings={name: spread(each) for name, each in counts.items() if each},
            passed=proportion(passes, len(spent)) if spent else None,
        )

    def as_lines(self) -> Iterator[str]:
        yield (
            f"Whole studies: {self.studies:,}, each with a pool of {self.design.patients:,} "
            f"patients, {self.prevalence:.0%} of them referable. Graders are wrong in "
            f"{100 * self.design.grader_error:g}% of readings."
        )
        if passed := self.passed:
            yield "Readings until the gate answers, with the range of 95% of the studies:"
            for name, each in self.readings.items():
                yield f"{name:>12}: {each.value:,.0f} ({each.low:,.0f} to {each.high:,.0f})"
            yield f"The model passes in {passed.value:.0%} ({passed.low:.0%} to {passed.high:.0%})."
        if self.unanswered:
            advice = "Raise --pool" + (" or --held-out-goal." if self.has_goal else ".")
            yield (
                f"In {self.unanswered:,} of the studies, test patients ran out before the gate "
                f"could answer. {advice}"
            )

    @property
    def has_goal(self) -> bool:
        return self.design.held_out_goal is not None
