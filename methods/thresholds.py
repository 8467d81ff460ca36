"""Operating points. A photograph is positive when its probability is at or above the threshold."""

import math

import numpy as np
from scipy import special


def threshold_for_sensitivity(
    probabilities: np.ndarray, labels: np.ndarray, sensitivity: float = 0.95
) -> float:
    """A threshold expected to reach `sensitivity` on new photographs, not only on these.

    `probabilities` (n,) must come from a model that did not see the bool `labels` (n,).

    A new positive falls below the k-th lowest of m known ones with probability k / (m + 1), so
    the threshold is the highest of them for which that is within the allowed misses, as in
    conformal prediction. With too few positives (under 19, for 95%) even the lowest is too high,
    and it is lowered to Student's prediction bound on their logits. Fewer than two say nothing
    about spread, and give 0: refer everyone.
    """
    if not 0 < sensitivity < 1:
        raise ValueError(f"The sensitivity must lie between 0 and 1, not {sensitivity}.")
    positives = np.sort(np.asarray(probabilities, np.float64)[np.asarray(labels, bool)])
    m = len(positives)
    if m < 2:
        return 0.0
    # The rounding keeps (1 − 0.9) × 10 from falling just short of 1.
    if rank := math.floor(round((1 - sensitivity) * (m + 1), 9)):
        return float(positives[rank - 1])

    logits = special.logit(positives.clip(1e-12, 1 - 1e-12))
    margin = special.stdtrit(m - 1, sensitivity) * logits.std(ddof=1) * math.sqrt(1 + 1 / m)
    return float(min(positives[0], special.expit(logits.mean() - margin)))
