"""Which statements about a photograph imply which, according to a protocol."""

from collections.abc import Mapping
from itertools import compress

import numpy as np
import scipy

from annotation.protocols.question_types.base import Condition
from annotation.protocols.schema import Protocol

AnswerSet = set[tuple[str, str]]
"""Pairs of a question's name and an option's value."""


def implications_between(
    protocol: Protocol, statements: Mapping[str, Condition]
) -> dict[str, tuple[str, ...]]:
    """For each statement, all the others that hold whenever it does.

    One implies another if each answer that meets the first is enough for the second. For a target,
    any answer to a question that is only asked when the target holds is enough too. That does not
    extend to single answers: a grade is learned among gradable photographs alone, so the chance
    that a photograph is gradable is no limit to it.
    """
    meeting = {name: _answers(condition) for name, condition in statements.items()}
    targets = {each.name: _with_follow_ups(protocol, each.yes_if) for each in protocol.targets}
    enough = meeting | targets
    direct = [[meeting[narrow] <= enough[wide] for wide in statements] for narrow in statements]
    distances = scipy.sparse.csgraph.shortest_path(np.array(direct), unweighted=True)
    return {
        narrow: tuple(compress(statements, (row > 0) & np.isfinite(row)))
        for narrow, row in zip(statements, distances, strict=True)
    }


def _answers(condition: Condition) -> AnswerSet:
    return {(name, value) for name, values in condition.items() for value in values}


def _with_follow_ups(protocol: Protocol, condition: Condition) -> AnswerSet:
    """The answers that meet the condition, and those that can only be given when it is met."""
    answers = _answers(condition)
    for question in protocol.questions:  # A question depends only on earlier ones.
        if question.when and _answers(question.when) <= answers:
            answers |= _answers({question.name: question.values})
    return answers
