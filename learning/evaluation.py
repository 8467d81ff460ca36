"""How a model does on held-out patients."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet

from annotation.models import Camera, Photograph, Split
from annotation.protocols.definition import REFERABLE
from learning.labels import FINDING, Labels, usable
from methods.heads import Head
from methods.statistics import FEW_PATIENTS, auroc, rate


def evaluate(camera: Camera, head: Head, threshold: float, labels: Labels) -> dict[str, Any]:
    training = labels.of(Split.TRAIN)
    report: dict[str, Any] = {
        "train": {"photographs": len(training), "referable": int(training.referable.sum())},
        "definitions": _definitions(camera),
    }
    for split in (Split.VALIDATION, Split.TEST):
        photographs = camera.photographs.filter(patient__split=split)
        report[split.value] = _figures(head, threshold, labels.of(split)) | _left_out(photographs)
    # The threshold was set on validation, so only test can say how well it does.
    report["validation"] |= {"sensitivity": None, "specificity": None}
    return report


def _figures(head: Head, threshold: float, labels: Labels) -> dict[str, Any]:
    truth, groups = labels.referable, labels.groups
    scores = head.probabilities(labels.vectors)
    referred = scores >= threshold
    estimates = {
        "auroc": auroc(truth, scores, groups),
        "sensitivity": rate(referred[truth], groups[truth]),
        "specificity": rate(~referred[~truth], groups[~truth]),
    }
    positive, negative = labels.patients(referable=True), labels.patients(referable=False)
    return {
        "photographs": len(labels),
        "patients": positive + negative,
        "referable_patients": positive,
        "referable_patients_short": max(0, FEW_PATIENTS - positive),
        "other_patients_short": max(0, FEW_PATIENTS - negative),
        **{name: estimate and asdict(estimate) for name, estimate in estimates.items()},
    }


def _left_out(photographs: QuerySet[Photograph]) -> dict[str, int]:
    labelled = photographs.filter(state=Photograph.State.FINAL)
    return {
        "being_read": photographs.filter(state=Photograph.State.QUEUED).count(),
        "out_of_turn": labelled.filter(drawn=False).count(),
        "unknown": labelled.filter(drawn=True, **{FINDING: "unknown"}).count(),
    }


def _definitions(camera: Camera) -> list[list[str]]:
    """Each set of questions that `referable` rests on among the labels. Sheets leave some out."""
    target = next(each for each in camera.project.protocol.targets if each.name == REFERABLE)
    coverings = usable(camera).values_list("consensus__covers", flat=True).distinct()
    distinct = {tuple(name for name in target.yes_if if name in covers) for covers in coverings}
    return sorted(map(list, distinct))


def caveats(report: dict[str, Any], split: Split) -> Iterator[str]:
    """What a reader must know of one split's figures."""
    figures = report[split.value]
    short = {
        "referable": figures["referable_patients_short"],
        "other": figures["other_patients_short"],
    }
    if wanted := [f"{count} more {kind}" for kind, count in short.items() if count]:
        yield f"Too few to rely on: it needs at least {' and '.join(wanted)} patients."
    reasons = {
        "being_read": "still being read",
        "unknown": "ungradable or incompletely answered",
        "out_of_turn": "graded ahead of the random order",
    }
    if left_out := [f"{figures[key]:,} {why}" for key, why in reasons.items() if figures[key]]:
        yield f"Photographs not counted: {', '.join(left_out)}."


def mixed_definitions(report: dict[str, Any]) -> str:
    if len(report["definitions"]) < 2:
        return ""
    each = "; ".join(", ".join(names) for names in report["definitions"])
    return f"The labels mix definitions of referable, which rest on different questions: {each}."


def summary(report: dict[str, Any]) -> Iterator[str]:
    """The report as lines of text."""
    for split in (Split.VALIDATION, Split.TEST):
        figures = report[split.value]
        yield (
            f"{split.label}: {figures['photographs']:,} photographs of {figures['patients']:,} "
            f"patients, {figures['referable_patients']:,} of them referable."
        )
        for name in ("AUROC", "Sensitivity", "Specificity"):
            if estimate := figures[name.lower()]:
                yield "  {} {value:.3f} (95% interval {low:.3f}–{high:.3f}, n = {n})".format(
                    name, **estimate
                )
        yield from (f"  {caveat}" for caveat in caveats(report, split))
    if mixed := mixed_definitions(report):
        yield mixed
