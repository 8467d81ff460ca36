"""How many patients, readings and hours are left until a camera's gate can answer, and by when."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum, auto

from django.db.models import Count, Q
from django.template.defaultfilters import pluralize
from django.utils import timezone

from annotation.blinding.amending import undisclosed_to_a_manager
from annotation.grading.policies import MOST_GRADERS, Policy
from annotation.grading.requests import picked, reached_by_draw
from annotation.models import Camera, Eye, Photograph, Project, Split, Supply
from learning.models import Plan, ProjectPlan
from learning.outside.lookup import whole_study_note
from learning.planning import measuring
from learning.planning.assumptions import Assumption, Origin, assumptions_from
from learning.rounds.held_out import HeldOutDraw
from learning.rounds.lifecycle import plan_of
from learning.versions.gate import gate_of
from methods.decisions.gate import referable_patients_needed
from methods.selection.forecast import (
    Effort,
    Forecast,
    Pool,
    Prevalence,
    QuotaRule,
    Range,
    forecast,
)
from methods.selection.quota import Progress, Quota, quota_for_gate, quota_for_goal
from methods.stats.estimates import TAIL

LONGEST = timedelta(days=36_500)


class PoolVerdict(StrEnum):
    """Whether a camera has the test patients that its gate needs."""

    REACHED = auto()
    ENOUGH = auto()
    DOUBTFUL = auto()
    TOO_SMALL = auto()
    EMPTY = auto()


@dataclass(frozen=True)
class StudyForecast:
    needed: int
    found: int
    """These two are referable test patients."""
    pool: Pool
    left: Forecast
    dates: Range[date | None]
    """None is more than a century away."""
    assumptions: list[Assumption]
    is_empty: bool
    caveats: list[str]
    whole_study_note: str
    """It names the outside models that the forecast does not hold for."""
    reword: Callable[[str], str]

    @property
    def verdict(self) -> PoolVerdict:
        if self.found >= self.needed:
            return PoolVerdict.REACHED
        if self.is_empty:
            return PoolVerdict.EMPTY
        if self.left.chance < TAIL:
            return PoolVerdict.TOO_SMALL
        return PoolVerdict.DOUBTFUL if self.left.chance < 1 - TAIL else PoolVerdict.ENOUGH

    @property
    def headline(self) -> str:
        headline = {
            PoolVerdict.REACHED: "The gate has the referable test patients that it needs.",
            PoolVerdict.ENOUGH: "The pool is large enough.",
            PoolVerdict.DOUBTFUL: "The pool may be too small.",
            PoolVerdict.TOO_SMALL: "The pool is too small ever to pass the gate.",
            PoolVerdict.EMPTY: "No patients are counted yet.",
        }[self.verdict]
        if self.whole_study_note:
            headline = f"For models trained here, {headline.lower()}"
        return self.reword(headline)

    @property
    def advice(self) -> str:
        if self.verdict == PoolVerdict.REACHED:
            return f"It has {self.found:,} and needs {self.needed:,}. Judge the newest model."
        needs = f"The gate needs {self.needed:,} referable test patient{pluralize(self.needed)}"
        needs = self.reword(needs)
        if self.is_empty:
            return f"{needs}. {self._importing('patients')}"
        left = self.pool.test_patients
        ungraded = f"{left:,} more test patient{pluralize(left, ' is,s are')}"
        words = [
            f"{needs}, and has {self.found:,} so far.",
            f"{ungraded if left else 'No test patient is'} left to grade.",
        ]
        if self.verdict == PoolVerdict.DOUBTFUL:
            words.append(f"The chance that they hold the rest is {self.left.chance:.0%}.")
        if self.verdict != PoolVerdict.ENOUGH:
            words.append(self._importing("more patients"))
        return " ".join(words)

    def _importing(self, patients: str) -> str:
        if (lacking := self.left.patients_to_import) is None:
            return "No new patient goes to test, so raise the test share before you import more."
        advice = f"Import about {lacking.high:,} {patients} to be safe"
        return (
            f"{advice}, or {lacking.value:,} for an even chance." if lacking.value else f"{advice}."
        )

    @property
    def rows(self) -> list[tuple[str, Range[str]]]:
        """The figures in words, for the page and the command."""
        return [
            ("Test patients", self.left.test_patients.map("{:,}".format)),
            ("Photographs", self.left.photographs.map("{:,}".format)),
            ("Readings", self.left.readings.map("{:,}".format)),
            ("Hours", self.left.hours.map(lambda hours: f"{hours:,.{int(hours < 10)}f}")),
            ("Done by", self.dates.map(lambda day: f"{day.day} {day:%b %Y}" if day else "never")),
        ]


def forecast_study(
    project: Project, camera: Camera | None, typed: Mapping[str, float | None]
) -> StudyForecast:
    """Without a camera, it is for a new one. `typed` has figures by the names in `INPUTS`."""
    plan, passes = plan_of(project), measuring.latest_passes(project)
    measured = {
        "prevalence": measuring.prevalence(camera) if camera else None,
        "photographs_per_patient": measuring.photographs_per_visit(camera) if camera else None,
        "adjudication_rate": measuring.adjudication_rate(passes),
        "seconds_per_reading": measuring.seconds_per_reading(project),
    }
    seconds = assumptions_from(typed, measured)["seconds_per_reading"].value
    measured["hours_per_week"] = measuring.hours_per_week(project, seconds)
    assumptions = assumptions_from(typed, measured)
    values = {name: each.value for name, each in assumptions.items()}

    needed, progress = referable_patients_needed(gate_of(project).criteria), Progress(0, 0, 0)
    if camera:
        # The gate's own goal, whatever the plan has rounds stop at.
        draw = HeldOutDraw(camera, ProjectPlan())
        needed, found = draw.goal, draw.referable_patients
        progress = draw.progress if found < needed else Progress(found, 0, 0)
    size = values["photographs_per_patient"]
    waiting = _waiting(project, camera, values["new_patients"], size)
    pool, quota = _pool_and_quota(project, plan, waiting)
    rate = values["adjudication_rate"]
    share = _read_share(project, camera, size)
    effort = Effort(
        photographs_per_patient=size,
        held_out_readings=share * _readings(project, passes, rate, in_training=False),
        training_readings=share * _readings(project, passes, rate, in_training=True),
        seconds_per_reading=seconds,
    )
    found = progress.referable_held_out
    prevalence = _prevalence(assumptions["prevalence"])
    left = forecast(needed - found, prevalence, pool, effort, quota, progress)
    note = whole_study_note(camera) if camera else ""
    return StudyForecast(
        needed=needed,
        found=found,
        pool=pool,
        left=left,
        dates=left.hours.map(lambda hours: _date_after(hours / values["hours_per_week"])),
        assumptions=list(assumptions.values()),
        is_empty=not camera and not values["new_patients"],
        caveats=[*filter(None, [note]), *_caveats(project, plan, pool, needed)],
        whole_study_note=note,
        reword=project.protocol.reword,
    )


def _prevalence(assumption: Assumption) -> Prevalence:
    if assumption.origin == Origin.MEASURED and (found := assumption.measurement):
        return Prevalence.measured(round(found.value * found.n), found.n)
    return Prevalence.known(assumption.value)


@dataclass(frozen=True)
class Waiting:
    """What does not count yet, with the patients who are yet to be imported."""

    test_patients: int
    photographs: Mapping[str, float]
    """By split."""
    graded_ahead: int
    """Of those in test."""


def _waiting(project: Project, camera: Camera | None, new_patients: float, size: float) -> Waiting:
    photographs = {split: new_patients * size * share for split, share in _shares(project).items()}
    patients, ahead = round(new_patients * project.test_share), 0
    if camera:
        unread = Q(state__in=[Photograph.State.POOL, Photograph.State.QUEUED])
        unread |= undisclosed_to_a_manager(project)
        sides = camera.photographs.in_study().filter(unread).values_list("patient__split")
        for split, count in sides.annotate(Count("pk")):
            photographs[split] += count
        early = Q(state=Photograph.State.FINAL) & ~reached_by_draw(camera) & ~picked() & ~unread
        test = camera.photographs.filter(unread | early, patient__split=Split.TEST).aggregate(
            patients=Count("patient__group", distinct=True), ahead=Count("pk", filter=~unread)
        )
        patients, ahead = patients + test["patients"], test["ahead"]
    return Waiting(patients, photographs, ahead)


def _shares(project: Project) -> dict[str, float]:
    validation, test = project.validation_share, project.test_share
    return {Split.TRAIN: 1 - validation - test, Split.VALIDATION: validation, Split.TEST: test}


def _pool_and_quota(project: Project, plan: Plan, waiting: Waiting) -> tuple[Pool, QuotaRule]:
    shares = _shares(project)
    # A sheet may have split the photographs in other proportions than the project's.
    mix = waiting.photographs if waiting.photographs[Split.TEST] else shares
    in_random_order = project.supply == Supply.EVERYTHING or not plan.held_out_share
    follows_gate = plan.fixed_goal is None and not in_random_order

    def quota(batch: int, progress: Progress) -> Quota:
        if in_random_order:
            training = round(batch * mix[Split.TRAIN] / sum(mix.values()))
            return Quota(batch - training, training)
        rule = quota_for_gate if follows_gate else quota_for_goal
        return rule(batch, plan.held_out_share, 1, progress)

    with_validation = not follows_gate and mix[Split.TEST]
    pool = Pool(
        test_patients=waiting.test_patients,
        graded_ahead=waiting.graded_ahead
        / max(waiting.graded_ahead + waiting.photographs[Split.TEST], 1),
        training_photographs=waiting.photographs[Split.TRAIN],
        validation_per_test=mix[Split.VALIDATION] / mix[Split.TEST] if with_validation else 0,
        test_share=shares[Split.TEST],
        training_share=shares[Split.TRAIN],
    )
    return pool, quota


def _readings(
    project: Project, passes: list[measuring.Pass], adjudication_rate: float, *, in_training: bool
) -> float:
    """For one photograph. A second read that depends on the first is assumed until measured."""
    policy = Policy(project.policy if in_training else project.held_out_policy or project.policy)
    graders: float = MOST_GRADERS[policy]
    varies = policy == Policy.POSITIVES or (policy == Policy.DISAGREEMENTS and in_training)
    if varies and (seen := measuring.graders_per_photograph(passes, in_training=in_training)):
        graders = min(seen.value, graders)
    with_checks = graders / (1 - project.gold_rate - project.repeat_rate)
    return with_checks + adjudication_rate * min(graders - 1, 1)


def _read_share(project: Project, camera: Camera | None, photographs_per_patient: float) -> float:
    """A photograph's share of its readings. An eye's fields have one set between them."""
    if not project.protocol.grades_eyes:
        return 1
    measured = measuring.eyes_per_photograph(camera) if camera else None
    return measured or min(len(Eye) / photographs_per_patient, 1)


def _date_after(weeks: float) -> date | None:
    days = math.ceil(weeks * 7)
    return timezone.localdate() + timedelta(days) if days <= LONGEST.days else None


def _caveats(project: Project, plan: Plan, pool: Pool, needed: int) -> list[str]:
    if project.supply == Supply.EVERYTHING:
        return ["Every photograph is graded in this project, so grading goes on after that."]
    if not plan.held_out_share:
        return ["Rounds draw no test patients, so this counts on grading in random order."]
    if (goal := plan.fixed_goal) is not None and goal / (1 + pool.validation_per_test) < needed:
        return [
            project.protocol.reword(
                f"Rounds stop drawing at {goal:,} referable patients in validation and test "
                "together, which is too few for the gate. Raise or clear that goal in the settings."
            )
        ]
    return []
