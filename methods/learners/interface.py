"""The interface of every learner: fit, predict, explain, save and load.

A learner is a subclass of `Model`, and fitting it gives an instance. A model has one head for each
yes-or-no statement that it can make about a photograph, such as "referable" or "dr>=2".
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, Protocol, Self, TypeAlias, TypeVar

import numpy as np

from methods.learners.implications import Implications
from methods.learners.scale import Scale
from methods.learners.training_set import TrainingSet

IMPLICATIONS = "implications"
"""The name of the one array in a model file that is not the learner's."""


class Head(Protocol):
    """Whatever a learner needs in order to give one logit. Heads may share a network."""

    @property
    def within(self) -> str:
        """The head that this one's probability is conditional on, or an empty string."""


HeadType = TypeVar("HeadType", bound=Head)


@dataclass(frozen=True, eq=False)
class Model(ABC, Generic[HeadType]):
    heads: dict[str, HeadType]
    implications: Implications = field(default_factory=Implications, kw_only=True)
    """`fit_best` sets them, and `serialize` stores them. Models of release 0.1.0 have none."""

    kind: ClassVar[str]
    """The learner's name in the registry, which versions and bundles store."""
    reads_patches: ClassVar[bool] = False
    """Whether it takes grids of patch features, as `patch_features` describes, and not vectors."""
    rotation_invariant: ClassVar[bool] = False
    """Whether it sees only inner products, so that simulations may use fewer dimensions."""

    @classmethod
    @abstractmethod
    def fit(cls, training: TrainingSet) -> "Fit":
        """Learn a calibrated head for everything in `training.tasks()`, deterministically."""

    @abstractmethod
    def logits(self, vectors: np.ndarray) -> np.ndarray:
        """From (n, d) vectors of any float type, give (n, heads) float64 in the heads' order."""

    @abstractmethod
    def explain(self, head: str, vector: np.ndarray) -> np.ndarray:
        """The gradient of a head's logit at one embedding. Heatmaps trace it back to pixels."""

    @abstractmethod
    def unscaled(self, scale: Scale) -> Self:
        """Give a model that says of stored vectors what this one says of `scale(vectors)`.

        Make it with `dataclasses.replace`, which keeps the fields of this base class.
        """

    @abstractmethod
    def to_arrays(self) -> dict[str, np.ndarray]:
        """Save the heads as arrays. Bundles carry them, so they hold no photograph's vector."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Load what `to_arrays` saved, in any order. Raise `ValueError` if it is malformed."""

    def serialize(self) -> dict[str, np.ndarray]:
        """The arrays of a version's file or of a bundle: the heads and their implications."""
        return self.to_arrays() | {IMPLICATIONS: self.implications.to_array()}

    @classmethod
    def deserialize(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Load what `serialize` gave. Raise `ValueError` if it is malformed."""
        model = cls.from_arrays({name: a for name, a in arrays.items() if name != IMPLICATIONS})
        if IMPLICATIONS not in arrays:
            return model
        return replace(model, implications=Implications.from_array(arrays[IMPLICATIONS]))

    def probabilities(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """From (n, d) vectors of any float type, predict (n,) float64 for each head."""
        with np.errstate(over="ignore"):  # Which gives a probability of 0.
            conditional = 1 / (1 + np.exp(-self.logits(vectors).T))
        return self.combine(dict(zip(self.heads, conditional, strict=True)))

    def combine(self, conditional: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Multiply each head by the head that it is within, and then enforce the implications."""
        unconditional = {
            name: conditional[name] * conditional[head.within] if head.within else conditional[name]
            for name, head in self.heads.items()
        }
        return self.implications.enforce(unconditional)

    def only(self, names: Collection[str]) -> Self:
        """Keep the named heads that it has, and the heads that their probabilities depend on."""
        wanted = self.implications.needed_for(self.heads.keys() & names)
        wanted |= {head.within for name, head in self.heads.items() if name in wanted}
        return replace(self, heads={n: head for n, head in self.heads.items() if n in wanted})


Learner: TypeAlias = type[Model[Any]]


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model[Any]
    """It has no head for an output of which only one answer has been seen."""
    conditional: dict[str, np.ndarray]
    """Each head's out-of-fold probabilities as calibration gives them, before `Model.combine`."""

    @classmethod
    def of(cls, model: Model[Any], conditional: Mapping[str, np.ndarray]) -> Self:
        """Make a fit without the heads that are within a head that could not be learned."""
        heads = model.heads
        model = model.only([n for n, head in heads.items() if head.within in ("", *heads)])
        return cls(model, dict(conditional))

    @cached_property
    def out_of_fold(self) -> dict[str, np.ndarray]:
        """For each head, (n,) probabilities of the camera's own training photographs, each from a
        model that did not see its patient. Thresholds and the search for label errors use them.

        Leaving a patient out tilts the prevalence against their label, so with few labels these
        rank worse than the head does. That errs safely for a threshold, but is no evaluation.
        """
        return self.model.combine(self.conditional)

    def respecting(self, implications: Implications) -> Self:
        return replace(self, model=replace(self.model, implications=implications))

    def completed_by(self, other: Self) -> Self:
        """Add the heads that only the `other` fit, by the same learner, has."""
        model = replace(self.model, heads=other.model.heads | self.model.heads)
        own = {name: self.conditional[name] for name in self.model.heads}
        return type(self)(model, other.conditional | own)


def grades(probabilities: Mapping[str, np.ndarray], steps: Collection[str]) -> np.ndarray:
    """Give the (n,) expected ranks, rounded, from the probabilities of a grade's steps."""
    return np.rint(np.sum([probabilities[step] for step in steps], axis=0)).astype(int)
