"""A report's figures as long tables, with a row for each number, unrounded.

Measures are read off the stored models and keep their names, so a new one needs no line here.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from annotation.typed_json import as_json
from learning.reports.schemas import (
    CallFigures,
    ComparisonBody,
    EvaluationBody,
    GroupTable,
    LevelFigures,
    ReportBody,
)
from methods.decisions.shortcuts import Shortcut

Record = dict[str, object]

ESTIMATE = ("value", "low", "high", "n", "method", "p")
AS_SCREENED, UNGRADABLE_REFERRED = "as screened", "ungradable referred"


def estimate_tables(body: ReportBody) -> dict[str, Iterator[Record]]:
    """By name. All of a table's records have the same keys."""
    if isinstance(body, ComparisonBody):
        return {
            "comparison": _comparison(body),
            "shortcuts": (
                record
                for each in body.sets
                for model, found in each.shortcuts.items()
                for record in _shortcuts(found, set=each.key, model=model)
            ),
            "thresholds": _thresholds(body),
        }
    return {
        "accuracy": _accuracy(body),
        "grades": _grades(body),
        "subgroups": (r for each in body.sets for r in _groups(each.subgroups, set=each.key)),
        "shortcuts": (r for each in body.sets for r in _shortcuts(each.shortcuts, set=each.key)),
        "fields": _contrasts(body, "fields"),
        "readers": _contrasts(body, "readers"),
        "cameras": _groups(body.cameras),
        "mistakes": _mistakes(body),
        "robustness": _robustness(body),
        "thresholds": _thresholds(body),
    }


def _accuracy(body: EvaluationBody) -> Iterator[Record]:
    for judged in body.sets:
        targets: dict[str, Mapping[str, CallFigures | LevelFigures]] = {
            **{target.name: target.levels for target in judged.targets},
            UNGRADABLE_REFERRED: judged.ungradable_referred,
            AS_SCREENED: judged.as_screened,
        }
        for target, levels in targets.items():
            for level, figures in levels.items():
                overall = as_json(figures)
                for point, found in {"": overall, **overall.pop("points")}.items():
                    yield from _measures(
                        found, set=judged.key, target=target, level=level, point=point
                    )
        for level, mean in (judged.mean_average_precision or {}).items():
            found = {"mean_average_precision": mean}
            yield from _measures(found, set=judged.key, target="", level=level, point="")


def _grades(body: EvaluationBody) -> Iterator[Record]:
    for judged in body.sets:
        for grade in judged.grades:
            for level, figures in grade.levels.items():
                place = {"set": judged.key, "question": grade.name, "level": level}
                yield from _measures(figures, **place, reference="", model="")
                for reference, row in zip(grade.categories, figures.confusion, strict=True):
                    for model, count in zip(grade.categories, row, strict=True):
                        yield from _measures(
                            {"count": count}, **place, reference=reference, model=model
                        )


def _groups(tables: list[GroupTable], **place: object) -> Iterator[Record]:
    for table in tables:
        for row in table.groups:
            yield from _measures(row, **place, table=table.name, level=table.level, group=row.name)


def _shortcuts(shortcuts: list[Shortcut], **place: object) -> Iterator[Record]:
    for shortcut in shortcuts:
        for group in shortcut.groups:
            yield from _measures(group, **place, factor=shortcut.factor, group=group.name)


def _contrasts(body: EvaluationBody, part: str) -> Iterator[Record]:
    for judged in body.sets:
        for row in getattr(judged, part) or []:
            yield from _measures(row, set=judged.key, name=row.name)


def _mistakes(body: EvaluationBody) -> Iterator[Record]:
    for tally in body.mistakes:
        for kind in tally["kinds"]:
            place = {"set": tally["key"], "target": tally["target"], "error": kind["error"]}
            for cause, found in [("", kind), *((each["label"], each) for each in kind["causes"])]:
                yield from _measures(found, **place, cause=cause)


def _robustness(body: EvaluationBody) -> Iterator[Record]:
    if result := body.robustness:
        yield from _measures({"figures": result.original}, corruption="none", strength="")
        for harm in result.harms:
            for level in harm.levels:
                yield from _measures(level, corruption=harm.label, strength=level.label)


def _thresholds(body: ReportBody) -> Iterator[Record]:
    for card in [body.model, body.against] if isinstance(body, ComparisonBody) else [body.model]:
        for point, targets in card.operating_points.items():
            for target, found in targets.items():
                model = card.outside.name if card.outside else card.number
                is_makers = card.outside and not found.positive_patients
                figures = {"threshold": found.threshold} if is_makers else found
                yield from _measures(figures, model=model, target=target, point=point)


def _comparison(body: ComparisonBody) -> Iterator[Record]:
    for judged in body.sets:
        targets = {each.name: each.levels for each in judged.targets}
        for target, levels in {**targets, AS_SCREENED: judged.as_screened}.items():
            for level, pair in levels.items():
                yield from _measures(pair, set=judged.key, target=target, level=level)


def _measures(figures: object, **place: object) -> Iterator[Record]:
    for measure, estimate in _numbers(as_json(figures)):
        yield {**place, "measure": measure, **{key: estimate.get(key) for key in ESTIMATE}}


def _numbers(figures: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Record]]:
    """Every estimate and plain number, however deep, under its dotted name."""
    for name, found in figures.items():
        if isinstance(found, int | float):
            yield prefix + name, {"value": found}
        elif isinstance(found, dict) and "low" in found:
            yield prefix + name, found
        elif isinstance(found, dict):
            yield from _numbers(found, f"{prefix}{name}.")
