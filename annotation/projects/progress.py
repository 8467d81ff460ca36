"""How far a project's labelling has come, as one person may be told."""

from collections import Counter
from dataclasses import dataclass

from annotation.blinding.amending import AMENDABLE, count_by_state, undisclosed_to
from annotation.grading.eyes import photographs_in
from annotation.grading.policies import Stage
from annotation.models import Membership, Photograph, Reading

State = Photograph.State


@dataclass(frozen=True)
class ProjectProgress:
    """Counts of photographs. All but those set aside add up to the total."""

    labelled: int
    excluded: int
    in_dispute: int
    queued: int
    amendable: int
    not_queued: int
    set_aside: int

    @property
    def total(self) -> int:
        return sum(vars(self).values()) - self.set_aside

    @property
    def share_labelled(self) -> float:
        """In whole hundredths, rounded down, so that 100% means all."""
        return 100 * self.labelled // max(self.total, 1) / 100


def project_progress(viewer: Membership, by_state: Counter[str] | None = None) -> ProjectProgress:
    """A caller that has counted the cameras' photographs already gives their sum, `by_state`."""
    project = viewer.project
    if by_state is None:
        by_state = count_by_state(project.photographs.all(), undisclosed_to(viewer))
    rulings = project.readings.filter(state__in=Reading.UNFILLED, stage=Stage.ADJUDICATION)
    rulings = rulings.exclude(undisclosed_to(viewer, "request__photograph"))
    if project.grades_eyes:
        disputes = len(photographs_in(list(rulings.values_list("request", flat=True))))
    else:
        disputes = rulings.count()
    disputes = min(disputes, by_state[State.QUEUED])  # Grading goes on between the two counts.
    return ProjectProgress(
        labelled=by_state[State.FINAL],
        excluded=by_state[State.EXCLUDED],
        in_dispute=disputes,
        queued=by_state[State.QUEUED] - disputes,
        amendable=by_state[AMENDABLE],
        not_queued=by_state[State.POOL],
        set_aside=by_state[State.SET_ASIDE],
    )
