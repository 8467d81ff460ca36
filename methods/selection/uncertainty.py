"""How unsure a model is of each photograph."""

import numpy as np
import scipy


def entropy(probabilities: np.ndarray) -> np.ndarray:
    """The entropy in bits of each yes/no probability: 1 at one half, and 0 at certainty."""
    p = np.asarray(probabilities, dtype=np.float64)
    return (scipy.special.entr(p) + scipy.special.entr(1 - p)) / np.log(2)
