"""Agreement between readers on a measurement."""

import numpy as np
import scipy

from methods.stats.estimates import TAIL, Estimate


def intraclass_correlation(values: np.ndarray, subjects: np.ndarray) -> Estimate | None:
    """ICC(1,1) of `values` (n,), of which each of the `subjects` (n,) has at least two.

    The model is one-way, since each subject may have other readers, so a reader's bias counts
    against it. The interval is from the F distribution. None when all values are alike.
    """
    _, which, sizes = np.unique(subjects, return_inverse=True, return_counts=True)
    n, total = len(sizes), len(values)
    if n < 2 or np.ptp(values) == 0:
        return None
    means = np.bincount(which, values) / sizes
    between = sizes @ (means - values.mean()) ** 2 / (n - 1)
    within = np.sum((values - means[which]) ** 2) / (total - n)
    readers = (total - sizes @ sizes / total) / (n - 1)
    scaled = within * np.array([1, *scipy.special.fdtri(n - 1, total - n, [1 - TAIL, TAIL])])
    value, low, high = (between - scaled) / (between + (readers - 1) * scaled)
    return Estimate(float(value), float(low), float(high), n)
