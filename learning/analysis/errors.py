"""A version's false negatives and false positives, and the causes that managers give them.

They are those that its report counts per image, at the sensitive operating point.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import TextChoices

from annotation import audit
from annotation.blinding.disclosure import Disclosure
from annotation.errors import Refusal
from annotation.models import Membership, User
from annotation.projects.cohorts import Reference
from annotation.protocols.schema import REFERABLE
from learning.analysis.heatmaps import check_target
from learning.models import Cause, ModelVersion
from learning.reports.samples import Sample
from learning.reports.schemas import EvaluatedSet
from learning.reports.sets import TEST, JudgedSet, sets_of
from learning.versions.gate import record_look
from methods.decisions.places import Level
from methods.decisions.recommendations import Point
from methods.stats.estimates import FEWEST_PATIENTS, rate


class Error(TextChoices):
    FALSE_NEGATIVE = "false_negative", "False negatives"
    FALSE_POSITIVE = "false_positive", "False positives"


_EITHER = [Cause.QUALITY, Cause.REFERENCE, Cause.OTHER]
_ALARMS = [Cause.MILD, Cause.OTHER_DISEASE, Cause.DRUSEN, Cause.TIGROID, Cause.ARTEFACT]
CAUSES = {
    Error.FALSE_NEGATIVE: [Cause.OUTSIDE_FIELD, Cause.SUBTLE, *_EITHER],
    Error.FALSE_POSITIVE: [*_ALARMS, *_EITHER],
}


@dataclass(frozen=True)
class Mistake:
    photograph: int
    group: int
    error: Error
    probability: float
    answers: dict[str, Any]
    """The reference standard's answers."""
    cause: str


@dataclass(frozen=True)
class ErrorReview:
    """One version, set and target."""

    version: ModelVersion
    judged: JudgedSet
    target: str
    mistakes: list[Mistake]
    """False negatives first, and of each kind the surest first."""
    among: dict[Error, int]
    """The photographs on which each error could have been made."""
    patients: int
    without_vectors: int

    def of(self, error: str) -> list[Mistake]:
        return [each for each in self.mistakes if error in ("", each.error)]


def review(version: ModelVersion, set_key: str = TEST, target: str = REFERABLE) -> ErrorReview:
    check_target(version, target)
    sets = {each.key: each for each in sets_of(version.camera)}
    if set_key not in sets:
        raise Refusal(f"The camera has no set “{set_key}”. Its sets: {', '.join(sets)}.")
    return _review(version, sets[set_key], target)


def unhidden(member: Membership, mistakes: Sequence[Mistake]) -> list[Mistake]:
    """The mistakes that this manager may be shown, so that a page can be cut from them."""
    showable = Disclosure(member).showable([each.photograph for each in mistakes])
    return [each for each in mistakes if each.photograph in showable]


def show(member: Membership, found: ErrorReview, mistakes: Sequence[Mistake]) -> Sequence[Mistake]:
    """Those that may be shown. All of a version's test-set mistakes count as one look at it."""
    mistakes = Disclosure(member).show_opinions(mistakes, lambda each: each.photograph)
    if mistakes and found.judged.key == TEST:
        with transaction.atomic():
            if not found.version.looks.filter(purpose="mistakes").exists():
                record_look(found.version, actor=member.user, purpose="mistakes")
    return mistakes


def code_cause(
    *, member: Membership, found: ErrorReview, photograph_id: int, cause: str
) -> ErrorReview:
    """Store the cause of one mistake, and return the review with it. An empty one removes it."""
    mistakes = show(member, found, [m for m in found.mistakes if m.photograph == photograph_id])
    if not mistakes:
        raise Refusal("That photograph is not among the mistakes that you may see.")
    if cause and cause not in (causes := CAUSES[mistakes[0].error]):
        raise Refusal(f"The causes of this kind of mistake are: {', '.join(causes)}.")
    _store(member.user, found, photograph_id, cause)
    coded = [replace(m, cause=cause) if m is mistakes[0] else m for m in found.mistakes]
    return replace(found, mistakes=coded)


def tally(found: ErrorReview) -> dict[str, Any]:
    """Counts by cause, as JSON. It says nothing of any one photograph."""
    counts = {error: (len(found.of(error)), found.among[error]) for error in Error}
    return _tally(found, counts if found.patients >= FEWEST_PATIENTS else {})


def summary(version: ModelVersion) -> list[dict[str, Any]]:
    """The tally of each set: for `referable`, and for any other target that has been coded."""
    return [
        tally(_review(version, judged, target))
        for judged in sets_of(version.camera)
        for target in _targets(version)
    ]


def in_report(version: ModelVersion, sets: list[EvaluatedSet]) -> Iterator[dict[str, Any]]:
    """Tallies with the counts of a report's `sets`. Only coded photographs are scored again."""
    reported, wanted = {each.key: each for each in sets}, _targets(version)
    for judged in sets_of(version.camera):
        if not (figures := reported.get(judged.key)):
            continue
        coded = judged.photographs.filter(pk__in=version.codings.values("photograph"))
        for target in figures.targets:
            if target.name in wanted:
                found = _review(
                    version, replace(judged, photographs=coded, among=coded), target.name
                )
                cells = target.levels["image"].points[Point.SENSITIVE]
                counts = {
                    Error.FALSE_NEGATIVE: (cells.fn, cells.fn + cells.tp),
                    Error.FALSE_POSITIVE: (cells.fp, cells.fp + cells.tn),
                }
                yield _tally(found, counts) | {"without_vectors": figures.without_vectors}


def _targets(version: ModelVersion) -> list[str]:
    coded = version.codings.order_by("target").values_list("target", flat=True).distinct()
    return list(dict.fromkeys([REFERABLE, *coded]))


def _tally(found: ErrorReview, counts: dict[Error, tuple[int, int]]) -> dict[str, Any]:
    """`counts` has how often each error was made, and how often it could have been."""
    return found.judged.heading | {
        "target": found.target,
        "threshold": found.version.thresholds[found.target],
        "without_vectors": found.without_vectors,
        "kinds": [
            {
                "error": error.value,
                "label": error.label,
                "count": count,
                "among": among,
                "causes": list(_by_cause([each for each in found.of(error) if each.cause], count)),
            }
            for error, (count, among) in counts.items()
        ],
    }


def _review(version: ModelVersion, judged: JudgedSet, target: str) -> ErrorReview:
    # Unlike an eye, an image waits for no other, so `judged.sample` need not look for those.
    examined = judged.reference == Reference.EXAMINATION
    sample = Sample([judged.predictions(version)], examined=examined)
    trial, ids = sample.gradable(target, Level.IMAGE), sample.ids[sample.firsts[Level.IMAGE]]
    codings = version.codings.filter(target=target, reference=judged.reference)
    causes, mistakes, among = dict(codings.values_list("photograph", "cause")), [], {}
    for error, truth in zip(Error, (1, 0), strict=True):
        among[error] = int(np.sum(trial.truth == truth))
        rows = np.flatnonzero((trial.truth == truth) & (trial.called[Point.SENSITIVE] != truth))
        for row in sorted(rows, key=lambda row: -abs(truth - trial.scores[row])):
            pk, group, score = int(ids[row]), int(trial.groups[row]), float(trial.scores[row])
            # A label that has been corrected since may have turned it into the other error.
            cause = causes[pk] if causes.get(pk) in CAUSES[error] else ""
            mistakes.append(Mistake(pk, group, error, score, judged.truths[pk].answers, cause))
    unembedded = len(judged.truths) - len(ids)
    return ErrorReview(version, judged, target, mistakes, among, trial.known().patients, unembedded)


def _by_cause(coded: Sequence[Mistake], count: int) -> Iterator[dict[str, Any]]:
    """Shares are of those that have been coded, out of `count` mistakes."""
    causes = np.array([each.cause for each in coded], str)
    groups = np.array([each.group for each in coded], np.int64)
    counts = Counter(causes.tolist())
    for cause in sorted(counts, key=lambda cause: (-counts[cause], cause)):
        share = rate(causes == cause, groups)
        yield {
            "cause": cause,
            "label": Cause(cause).label,
            "count": counts[cause],
            "share": share and asdict(share),
        }
    if count > len(coded):
        yield {"cause": "", "label": "Not yet coded", "count": count - len(coded), "share": None}


@transaction.atomic
def _store(actor: User, found: ErrorReview, photograph_id: int, cause: str) -> None:
    version = found.version
    key: dict[str, Any] = {
        "photograph_id": photograph_id,
        "target": found.target,
        "reference": found.judged.reference,
    }
    if cause:
        version.codings.update_or_create(**key, defaults={"cause": cause})
    else:
        version.codings.filter(**key).delete()
    # Without the photograph, whose history would then tell a reader that a model erred on it.
    audit.record(
        actor,
        "mistake.coded",
        version.camera.project,
        camera=version.camera.slug,
        number=version.number,
    )
