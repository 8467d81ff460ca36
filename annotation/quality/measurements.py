"""How well readers agree on numeric questions, to which κ does not apply."""

from dataclasses import dataclass

import numpy as np

from annotation.protocols.question_types.base import is_number
from annotation.protocols.question_types.number import DECIMALS, Number
from annotation.protocols.schema import Protocol
from annotation.quality.figures import Pairs
from methods.stats.estimates import Estimate, median, proportion
from methods.stats.reliability import intraclass_correlation


@dataclass(frozen=True)
class MeasurementAgreement:
    question: Number
    n: int
    """The photographs that at least two readers measured."""
    within_tolerance: Estimate | None
    difference: Estimate | None
    """The median distance between two readers' answers, in the question's unit."""
    icc: Estimate | None


def measurement_agreements(protocol: Protocol, pairs: Pairs) -> list[MeasurementAgreement]:
    return [_agreement(each, pairs) for each in protocol.questions if isinstance(each, Number)]


def _agreement(question: Number, pairs: Pairs) -> MeasurementAgreement:
    rows = pairs.grades.rows
    given = (case.own.answers.get(question.name) for case in pairs.grades.cases)
    numbers = np.array([each if is_number(each) else np.nan for each in given], float)[rows["case"]]
    sides = pairs.sides[:, np.isfinite(numbers[pairs.sides]).all(axis=0)]
    if not sides.size:
        return MeasurementAgreement(question, 0, None, None, None)
    distances = np.abs(numbers[sides[0]] - numbers[sides[1]]).round(DECIMALS)
    # A photograph counts once, however many pairs of grades it has.
    _, which, counts = np.unique(
        rows["photograph"][sides[0]], return_inverse=True, return_counts=True
    )
    within = np.bincount(which, distances <= question.tolerance) / counts
    paired = np.unique(sides)
    return MeasurementAgreement(
        question,
        n=len(counts),
        within_tolerance=proportion(within.sum(), len(counts)),
        difference=median(np.bincount(which, distances) / counts),
        icc=intraclass_correlation(numbers[paired], rows["photograph"][paired]),
    )
