"""Keeping a model's probabilities consistent with what its heads imply about each other."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from methods.learners.examples import REFERABLE

_JSON = TypeAdapter(dict[str, tuple[str, ...]])


@dataclass(frozen=True)
class Implications:
    """A narrow statement, such as "dr>=3", is never more likely than a wider one that it implies.

    Narrow probabilities are lowered to achieve this. The exception is `referable`, which ranks
    photographs and decides referral: it never changes, and whatever it implies is raised to it.
    """

    wider: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For a head, all the heads that it implies, directly or not. A model need not have them."""

    def of(self, head: str) -> tuple[str, ...]:
        return self.wider.get(head, ())

    def enforce(self, probabilities: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        raised = dict(probabilities)
        if REFERABLE in raised:
            for name in raised.keys() & self.of(REFERABLE):
                raised[name] = np.maximum(raised[name], raised[REFERABLE])
        return {
            name: np.min([raised[each] for each in (name, *self.of(name)) if each in raised], 0)
            for name in raised
        }

    def needed_for(self, heads: Collection[str]) -> set[str]:
        """These heads, and every other that `enforce` reads to give their probabilities."""
        needed = {*heads, *(each for name in heads if name != REFERABLE for each in self.of(name))}
        return needed | {REFERABLE} if needed.intersection(self.of(REFERABLE)) else needed

    def to_array(self) -> np.ndarray:
        """The bytes of their JSON, since model files hold only arrays."""
        return np.frombuffer(_JSON.dump_json(self.wider), np.uint8).copy()

    @classmethod
    def from_array(cls, array: np.ndarray) -> Self:
        """Raise `ValueError` if it is malformed."""
        return cls(_JSON.validate_json(array.tobytes()))
