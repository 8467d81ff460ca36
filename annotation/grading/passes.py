"""Passes as plain values, and what a policy makes of each.

A grader's submit settles one pass, and an import or a change of policy settles thousands. All of
them read their passes with `load_passes` and decide with `Pass.outcome`.
"""

import json
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import QuerySet

from annotation.bulk import among, as_text
from annotation.compiled import compiled_once
from annotation.grading.policies import (
    GradingRules,
    Need,
    PolicyVerdict,
    Resolution,
    Stage,
    decide,
    decide_imported,
)
from annotation.models import Reading, ReadingRequest
from annotation.models.readings import NOT_OVERTAKEN
from annotation.protocols import files
from annotation.protocols.schema import Finding

DISTINCT_PASSES = 4096
"""Most passes are alike, so their JSON stays text, and each distinct one is decided once."""


class Slot(NamedTuple):
    """A reading of a pass, with its latest grade if it is filled."""

    pk: int
    slot: int
    stage: str
    state: str
    rank: int
    follows_id: int | None
    reader_id: int | None
    answers: str | None
    covers: str | None


class Pass(NamedTuple):
    pk: int
    eye_pass: int | None
    purpose: str
    priority: int
    referred: bool
    model_findings: dict[str, Finding] | None
    protocol_source: str
    photograph_id: int
    photograph_state: str
    split: str
    verdict: PolicyVerdict | None
    """The photograph's consensus."""
    readings: list[Slot]

    def outcome(self, rules: GradingRules | None) -> tuple[Need | PolicyVerdict, bool]:
        """What its grades lead to, and whether any is urgent. An imported pass has no `rules`."""
        grades = tuple(
            (each.slot, each.answers, each.covers)
            for each in self.readings
            if each.state == Reading.State.DONE and each.answers
        )
        return _outcome(self.protocol_source, rules, self.referred, grades)


def load_passes(ids: Collection[int]) -> list[Pass]:
    """These passes, which have begun, and the rest of their eyes', less any that are set aside."""
    passes = _load(ids)
    if eyes := {each.eye_pass for each in passes if each.eye_pass}:
        return [each for each in passes if not each.eye_pass] + _load(_of_eyes([*eyes]))
    return passes


@compiled_once
def _of_eyes(ids: list[int]) -> QuerySet[ReadingRequest, int]:
    passes = ReadingRequest.objects.filter(eye_pass__in=among(ids), superseded=False)
    return passes.values_list("pk", flat=True)


def _load(ids: Collection[int]) -> list[Pass]:
    rows, readings = _pass_rows([*ids]), _readings(ids)
    return [
        Pass._make(
            [
                pk,
                *facts,
                resolution and _verdict(resolution, answers, covers, targets),
                readings[pk],
            ]
        )
        for pk, *facts, resolution, answers, covers, targets in rows
    ]


def _readings(ids: Collection[int]) -> dict[int, list[Slot]]:
    latest = {row[1]: row for row in _reading_rows([*ids])}
    readings = defaultdict(list)
    for row in latest.values():
        readings[row[0]].append(Slot._make(row[1:]))
    return readings


@compiled_once
def _pass_rows(ids: list[int]) -> QuerySet[ReadingRequest, tuple[Any, ...]]:
    consensus = "photograph__consensus__"
    passes = ReadingRequest.objects.filter(pk__in=among(ids), photograph__set_aside_reason="")
    return passes.order_by("pk").values_list(
        *("pk", "eye_pass", "purpose", "priority", "referred", "model_findings"),
        "protocol_version__source",
        *("photograph", "photograph__state", "photograph__patient__split"),
        f"{consensus}resolution",
        *(as_text(consensus + name) for name in ("answers", "covers", "targets")),
    )


@compiled_once
def _reading_rows(ids: list[int]) -> QuerySet[Reading, tuple[Any, ...]]:
    """A row for each revision of each reading's grade, the latest last."""
    rows = Reading.objects.filter(NOT_OVERTAKEN, request__in=among(ids)).values_list(
        *("request", "pk", "slot", "stage", "state", "rank", "follows", "reader"),
        as_text("grades__answers"),
        as_text("grades__covers"),
    )
    return rows.order_by("request", "slot", "grades__revision")


@lru_cache(DISTINCT_PASSES)
def _verdict(resolution: str, answers: str, covers: str, targets: str) -> PolicyVerdict:
    return PolicyVerdict(Resolution(resolution), *map(json.loads, (answers, covers, targets)))


@lru_cache(DISTINCT_PASSES)
def _outcome(
    protocol_source: str,
    rules: GradingRules | None,
    referred: bool,
    grades: tuple[tuple[int, str, str], ...],
) -> tuple[Need | PolicyVerdict, bool]:
    protocol = files.load(protocol_source)
    answers = {slot: json.loads(text) for slot, text, _ in grades}
    urgent = any(map(protocol.is_urgent, answers.values()))
    ruling = answers.pop(Reading.ADJUDICATION_SLOT, None)
    if referred and ruling is None:
        return Need(Stage.ADJUDICATION, 1), urgent
    if rules is None:
        covered = {name for *_, covers in grades for name in json.loads(covers)}
        return decide_imported(protocol, list(answers.values()), covered, ruling), urgent
    return decide(rules, protocol, list(answers.values()), ruling), urgent
