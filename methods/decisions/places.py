"""Where each photograph belongs: its patient, visit, eye and field."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

SIDES = ("right", "left")


class Level(StrEnum):
    IMAGE = "image"
    EYE = "eye"
    VISIT = "visit"


class Place(NamedTuple):
    """A photograph's patient, visit, eye and field. What is not known is empty."""

    patient: str = ""
    visit: str = ""
    eye: str = ""
    field: str = ""


def day_of(visit: str) -> date | None:
    """The visit's day, if its label is one that the calendar has."""
    try:
        return date.fromisoformat(visit) if is_dated(visit) else None
    except ValueError:
        return None


def is_dated(visit: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", visit))


def are_two_visits(first: str, second: str) -> bool:
    """Whether two visits differ.

    "Baseline" cannot contradict a date, and "01" is the same as "1".
    """
    if not (first and second) or is_dated(first) != is_dated(second):
        return False
    return first.casefold().lstrip("0") != second.casefold().lstrip("0")


@dataclass(frozen=True, eq=False)
class Places:
    """The patient, visit, eye and field of n photographs, as four (n,) arrays of text."""

    patients: np.ndarray
    visits: np.ndarray
    eyes: np.ndarray
    fields: np.ndarray

    @classmethod
    def of(cls, places: Iterable[tuple[object, str, str, str]]) -> Self:
        columns = list(zip(*places, strict=True)) or [()] * len(Place._fields)
        return cls(*(np.array(column, str) for column in columns))

    def __len__(self) -> int:
        return len(self.patients)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def units(self, level: Level) -> np.ndarray:
        """(n,) Each photograph's image, eye or visit, numbered from 0 in order of appearance.

        Nothing is joined by a guess. A photograph without a patient is a visit of its own, and
        one without an eye is an eye of its own.
        """
        if level == Level.IMAGE:
            return np.arange(len(self))
        visits = subdivide(subdivide(np.zeros(len(self), int), self.patients), self.visits, True)
        return visits if level == Level.VISIT else subdivide(visits, self.eyes)


def subdivide(units: np.ndarray, names: np.ndarray, join_unnamed: bool = False) -> np.ndarray:
    """(n,) Number the rows that share a unit and a name. A row without a name stands alone."""
    n = len(units)
    codes = np.unique(names, return_inverse=True)[1]
    if not join_unnamed:
        codes = np.where(names == "", n + np.arange(n), codes)
    _, first, parts = np.unique(units * 2 * n + codes, return_index=True, return_inverse=True)
    return first.argsort().argsort()[parts]


def first_rows(units: np.ndarray) -> np.ndarray:
    """(m,) The first row of each unit."""
    return np.unique(units, return_index=True)[1]


def any_in(units: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """(m,) Whether any of each unit's bool `flags` (n,) is set."""
    return np.bincount(units, flags) > 0


def highest_in(units: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(m,) The highest of each unit's `values` (n,)."""
    highest = values[first_rows(units)]
    np.maximum.at(highest, units, values)
    return highest


def truth_in(units: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(m,) From 0, 1 or NaN for each row: any yes wins, and a no needs every row to say so."""
    unless_yes = np.where(any_in(units, np.isnan(truth)), np.nan, 0.0)
    return np.where(any_in(units, truth == 1), 1.0, unless_yes)
