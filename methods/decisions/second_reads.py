"""The findings with which a model may vouch for one grader."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from methods.decisions.thresholds import EVEN_ODDS
from methods.learners.examples import REFERABLE


def has_a_say(referable: np.ndarray, threshold: float) -> np.ndarray:
    """(n,) False where screening would refer at its `threshold`, though disease is not likely.

    Where disease is rare, most of it scores below even odds, and a grader's miss would stand.
    """
    return (referable >= EVEN_ODDS) | (referable < threshold)


def model_findings(
    probabilities: Mapping[str, np.ndarray], targets: Sequence[str], threshold: float
) -> dict[int, dict[str, Literal["yes", "no"]]]:
    """Each target's finding at even odds, by row of the (n,) `probabilities`.

    A target has no head until training has seen it, so a grader who finds it disagrees.
    """
    likely = {name: each >= EVEN_ODDS for name, each in probabilities.items()}
    decided = has_a_say(probabilities[REFERABLE], threshold)
    return {
        row: {name: "yes" if name in likely and likely[name][row] else "no" for name in targets}
        for row in np.flatnonzero(decided).tolist()
    }
