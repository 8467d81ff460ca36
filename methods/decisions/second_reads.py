"""The findings with which a model may vouch for one grader."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from methods.decisions.thresholds import EVEN_ODDS
from methods.learners.examples import REFERABLE


def model_findings(
    probabilities: Mapping[str, np.ndarray], targets: Sequence[str], threshold: float
) -> dict[int, dict[str, Literal["yes", "no"]]]:
    """Each target's finding at even odds, by row of the (n,) `probabilities`.

    Where disease is rare, most of it scores below even odds, and a grader's miss would stand. So
    a row that screening would refer at its `threshold`, without being likely, has no findings.
    A target has no head until training has seen it, so a grader who finds it disagrees.
    """
    likely = {name: each >= EVEN_ODDS for name, each in probabilities.items()}
    decided = likely[REFERABLE] | (probabilities[REFERABLE] < threshold)
    return {
        row: {name: "yes" if name in likely and likely[name][row] else "no" for name in targets}
        for row in np.flatnonzero(decided).tolist()
    }
