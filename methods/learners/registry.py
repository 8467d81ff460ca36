"""Every learner by its kind. Adding one takes a file and a line here."""

from pkgutil import resolve_name

from methods.learners.interface import Learner

LEARNERS = {
    "ridge": "methods.learners.linear:RidgeModel",
    "patches": "methods.learners.patch_model:PatchModel",
}
"""Each is imported on first use, so a process can list the kinds without loading torch."""
DEFAULT_LEARNER = "ridge"


class UnknownLearner(Exception):
    """No learner of this kind is registered. The message lists those that are."""


def learner_named(kind: str) -> Learner:
    if kind not in LEARNERS:
        raise UnknownLearner(f"There is no learner “{kind}”. Choose from: {', '.join(LEARNERS)}.")
    learner: Learner = resolve_name(LEARNERS[kind])
    return learner
