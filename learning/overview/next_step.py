"""The one thing that a person should do next, from an empty project to a model that screens."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from django.db.models import Q
from django.template.defaultfilters import pluralize

from annotation.blinding.amending import AMENDABLE, undisclosed_to_a_manager
from annotation.models import Camera, Photograph, Split, Supply
from jobs.models import Status
from learning.models import ModelVersion
from learning.overview.project import CameraCard, Overview
from learning.rounds.lifecycle import new_labels, pace_of
from learning.training.dataset import FINDING, disclosed_labels
from learning.versions.gate import tested
from learning.versions.promotion import Standing, promotion_standing

FEWEST_OF_A_CLASS = 5
"""Training labels, before a first model is worth the wait."""
WHY_VOID = {
    Standing.STALE: "Its labels or its test patients have changed since it was trained.",
    Standing.ERASED_PATIENT: "It learned from a patient who was later erased.",
    Standing.MASK_CHANGED: "The camera's field mask has changed since it was trained.",
}


class Action(StrEnum):
    """The most pressing comes first. What only a manager can decide goes before what takes time."""

    ACKNOWLEDGE = auto()
    IMPORT = auto()
    PROMOTE = auto()
    JUDGE = auto()
    TRAIN = auto()
    START_SCREENING = auto()
    ADD_PEOPLE = auto()
    UNBLOCK = auto()
    ADJUDICATE = auto()
    WAIT_FOR_MODEL = auto()
    GRADE = auto()
    WAIT_FOR_GRADERS = auto()
    HOLD_OUT = auto()
    IMPORT_MORE = auto()
    SCREEN = auto()
    EXPORT = auto()
    QUALIFY = auto()
    NOTHING = auto()


@dataclass(frozen=True)
class Step:
    action: Action
    title: str
    reason: str
    camera: Camera | None = None
    version: ModelVersion | None = None


def next_step(overview: Overview) -> Step:
    viewer = overview.viewer
    if viewer.project.archived_at and viewer.manager:
        return Step(Action.EXPORT, "Export the results", "Nothing else is left in an archive.")
    if viewer.trainee and not viewer.manager and not viewer.project.archived_at:
        reason = "You are given live work once you have passed."
        return Step(Action.QUALIFY, "Practise, and take the test", reason)
    if not viewer.manager:
        idle = Step(Action.NOTHING, "Nothing waits for you", "New photographs will appear here.")
        return next(_as_a_reader(overview), idle)
    steps = [*_of_project(overview), *(_of_camera(card) for card in overview.cards if card.total)]
    step = min(steps, key=lambda each: list(Action).index(each.action))
    return _by_whom(step, overview) if step.action == Action.GRADE else step


def _as_a_reader(overview: Overview) -> Iterator[Step]:
    waiting = overview.waiting
    unit = "eye" if overview.viewer.project.protocol.grades_eyes else "photograph"
    if count := waiting.to_adjudicate:
        title = f"Adjudicate {count:,} {unit}{pluralize(count)}"
        yield Step(Action.ADJUDICATE, title, "The graders differed, and your ruling decides.")
    if waiting.can_grade:
        count, many = waiting.to_grade or 0, f"{unit.capitalize()}s wait"
        if count:
            many = f"{count:,}{'+' * waiting.more_to_grade} {unit}"
            many += pluralize(count, " waits,s wait")
        yield Step(Action.GRADE, "Grade", f"{many} for you.")


def _of_project(overview: Overview) -> Iterator[Step]:
    if count := overview.urgent:
        title = f"Acknowledge {count:,} urgent finding{pluralize(count)}"
        yield Step(Action.ACKNOWLEDGE, title, "A grader saw what may need treatment soon.")
    if not overview.progress.total:
        reason = "Take one folder for each camera, with any grades that you have already."
        yield Step(Action.IMPORT, "Import photographs", reason)
    if overview.shortages:
        reason = f"Grading cannot complete. {' '.join(overview.shortages)}"
        yield Step(Action.ADD_PEOPLE, "Add the people who grade", reason)
    if count := overview.stranded:
        title = f"Find a reader for {count:,} photograph{pluralize(count)}"
        reason = "Everybody who could read them has read or skipped them, or has seen the grades."
        yield Step(Action.UNBLOCK, title, reason)
    yield from (step for step in _as_a_reader(overview) if step.action != Action.GRADE)


def _by_whom(step: Step, overview: Overview) -> Step:
    """More labels are needed, which may be for the viewer to give or for others."""
    progress = overview.progress
    if overview.waiting.can_grade:
        return step
    step = replace(step, action=Action.WAIT_FOR_GRADERS, title="Let the graders carry on")
    if progress.in_dispute and not (progress.queued or progress.not_queued):
        return replace(step, title="Ask the adjudicator to rule")
    begun = overview.viewer.project.assignments.exists()
    return step if begun else replace(step, title="Ask the graders to sign in and begin")


def _of_camera(card: CameraCard) -> Step:
    camera, version = card.camera, card.version
    was_promoted = bool(version and version.promotions.exists())
    if version and card.standing == Standing.PASSED and not was_promoted:
        title = f"Promote model {version.number} of {camera}"
        reason = "It has passed its test. Once it is promoted, this camera screens with it."
        return Step(Action.PROMOTE, title, reason, camera, version)
    in_use = card.promotion
    if in_use and promotion_standing(in_use) in (Standing.PASSED, Standing.OVERRIDDEN):
        action = Action.SCREEN if camera.screenings.exists() else Action.START_SCREENING
        reason = f"{camera} screens with model {in_use.version.number}."
        return Step(action, "Screen new patients", reason, camera, in_use.version)
    if card.running and not (card.running[0].automatic and _has_ungraded(card)):
        reason = "This page follows its progress, and grading can go on meanwhile."
        return Step(Action.WAIT_FOR_MODEL, f"A model is being trained for {camera}", reason, camera)
    testing = _towards_a_verdict(card, version) if version else None
    if testing and testing.action == Action.JUDGE:
        return testing
    if not card.running and (reason := _why_train(card)):
        title = f"Train {'a new' if version else 'the first'} model for {camera}"
        return Step(Action.TRAIN, title, reason, camera)
    if testing:
        return testing
    if version:
        fate = "was taken out of use" if card.standing == Standing.PASSED else "has not passed"
        need = f"Model {version.number} of {camera} {fate}. More labels can make a better one."
    else:
        least = f"{FEWEST_OF_A_CLASS} {_referable(card)} labels, and as many others"
        need = f"A first model for {camera} should have {least}, to learn from."
    if not _has_ungraded(card):
        return Step(Action.IMPORT_MORE, "Import more photographs", need, camera, version)
    if camera.project.supply == Supply.EVERYTHING:
        need = "In this project, every photograph is to be graded."
    return Step(Action.GRADE, "Grade", need, camera)


def _towards_a_verdict(card: CameraCard, version: ModelVersion) -> Step | None:
    """None unless the gate has yet to pass or fail the model."""
    camera, standing = card.camera, card.standing
    if standing not in (Standing.NOT_JUDGED, Standing.MORE_PATIENTS, Standing.GATE_RAISED):
        return None
    name, draw = f"model {version.number} of {camera}", card.held_out
    test = camera.photographs.admitted().filter(patient__split=Split.TEST)
    if not camera.project.test_share and not test.exists():
        reason = f"No patient is kept out of training, so {name} cannot be tested."
        return Step(Action.HOLD_OUT, "Set patients apart for testing", reason, camera, version)

    def judge(reason: str) -> Step:
        return Step(Action.JUDGE, f"Test {name}", reason, camera, version)

    if standing == Standing.GATE_RAISED:
        return judge("The pass marks have been raised since it passed.")
    ungraded = Q(state__in=[Photograph.State.POOL, Photograph.State.QUEUED])
    are_left = test.filter(ungraded | undisclosed_to_a_manager(camera.project)).exists()
    if draw.referable_patients >= draw.goal or not are_left:
        since = {"consensus__created_at__gt": at} if (at := version.judged_at) else {}
        if tested(camera).filter(**since).exists():
            if draw.referable_patients >= draw.goal:
                return judge("Enough of its test patients are graded.")
            return judge("All of its test patients are graded. The test says if it needs more.")
    need = f"Testing {name} takes more patients."
    if draw.referable_patients < draw.goal:
        need = (
            f"Testing {name} takes {draw.goal:,} {_referable(card)} patients, "
            f"and grading has found {draw.referable_patients:,}."
        )
    if are_left:
        return Step(Action.GRADE, "Grade", need, camera, version)
    return Step(Action.IMPORT_MORE, "Import more patients", need, camera, version)


def _why_train(card: CameraCard) -> str:
    """Empty unless a round would help, and none will start by itself."""
    camera, last = card.camera, next(iter(card.rounds), None)
    supply, has_ungraded = camera.project.supply, _has_ungraded(card)
    if last and last.status == Status.FAILED:
        return f"The last try failed. {last.job.error}"
    if card.version and card.standing in WHY_VOID and _has_both_classes(camera, 1):
        return f"Model {card.version.number} is out of date. {WHY_VOID[card.standing]}"
    if supply == Supply.EVERYTHING and has_ungraded:
        return ""
    if supply == Supply.BATCH and has_ungraded and not _has_queue(card):
        return "Graders get only the batches that training picks, and none is waiting."
    if not card.version:
        last = None if last and last.status == Status.CANCELLED else last
        fresh = new_labels(camera, last, at_most=1)
        if fresh and _has_both_classes(camera, FEWEST_OF_A_CLASS if has_ungraded else 1):
            return "It learns from the labels so far, and picks what is most worth grading next."
        return ""
    if has_ungraded and pace_of(camera):
        return ""
    wanted = card.held_out.plan.batch_size if has_ungraded else 1
    if new_labels(camera, last, at_most=wanted) == wanted:
        return f"Model {card.version.number} has not learned from the newest labels."
    return ""


def _has_both_classes(camera: Camera, count: int) -> bool:
    labels = disclosed_labels(camera).training()
    return all(labels.filter(**{FINDING: each})[:count].count() == count for each in ("yes", "no"))


def _has_queue(card: CameraCard) -> bool:
    return bool(card.counts[Photograph.State.QUEUED] or card.counts[AMENDABLE])


def _has_ungraded(card: CameraCard) -> bool:
    pool = card.camera.photographs.in_pool()
    everything = card.camera.project.supply == Supply.EVERYTHING
    return _has_queue(card) or (pool if everything else pool.in_study()).exists()


def _referable(card: CameraCard) -> str:
    return card.camera.project.protocol.reword("referable")
