"""Tests a version on degraded copies of its test photographs, and compares with the originals."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from annotation import audit
from annotation.errors import Conflict, Refusal
from annotation.grading.consensus import locked
from annotation.models import Photograph, User
from annotation.photographs.originals import open_original
from annotation.protocols.schema import REFERABLE
from inference.corruptions import CONDITIONS, LEVELS, SIGMA, Condition, Harm, Versions
from jobs.dispatch import enqueue, stop
from jobs.models import UNFINISHED, Job, Status
from jobs.runner import Attempt
from learning.analysis.schemas import (
    Corruption,
    CorruptionLevel,
    DatedRobustnessResult,
    RobustnessChanges,
    RobustnessFigures,
    RobustnessResult,
)
from learning.models import ModelVersion, RobustnessTest
from learning.training.dataset import FINDING
from learning.versions.gate import record_look, tested
from learning.versions.predictions import load_screener
from methods.decisions.screener import Opinions
from methods.stats.differences import paired_auroc, paired_rates
from methods.stats.estimates import FEWEST_PATIENTS, auroc, rate

if TYPE_CHECKING:
    from inference.encoders.embedder import Embedder

PHOTOGRAPHS, FEWEST, MOST = 100, 10, 1000

WORDING = {
    Harm.JPEG: ("JPEG compression", "{} kB"),
    Harm.FIELD_OF_VIEW: ("Field of view", "{}%"),
    Harm.MEAN_BLUR: ("Mean blur", "{0} × {0}"),
    Harm.GAUSSIAN_BLUR: (f"Gaussian blur, σ = {SIGMA}", "{0} × {0}"),
}


def start_test(
    *, actor: User | None, version: ModelVersion, at_most: int = PHOTOGRAPHS
) -> RobustnessTest:
    if not FEWEST <= at_most <= MOST:
        raise Refusal(f"A robustness test takes from {FEWEST} to {MOST:,} photographs.")
    _drawn(version, at_most)
    with locked(version.camera.project_id) as project:
        if version.robustness_tests.filter(job__status__in=UNFINISHED).exists():
            raise Conflict("This model's robustness is being tested already.")
        job = enqueue("learning.robustness")
        audit.record(actor, "robustness.started", project, **_named(version), count=at_most)
        return version.robustness_tests.create(actor=actor, at_most=at_most, job=job)


def cancel_test(*, actor: User | None, version: ModelVersion) -> None:
    with locked(version.camera.project_id) as project:
        jobs = Job.objects.filter(pk__in=version.robustness_tests.values("job"))
        if not jobs.filter(status__in=UNFINISHED).exists():
            raise Conflict("No robustness test of this model is under way.")
        stop(jobs, Status.CANCELLED)
        audit.record(actor, "robustness.cancelled", project, **_named(version))


def summary(version: ModelVersion) -> DatedRobustnessResult | None:
    """The result of the latest test that was finished."""
    test = version.robustness_tests.filter(result__isnull=False).first()
    if not (test and test.result):
        return None
    return DatedRobustnessResult(**dict(test.result), made_at=test.created_at.isoformat())


def measure(attempt: Attempt, test: RobustnessTest) -> None:
    """Run the test and store its result. This loads torch, so only a worker calls it."""
    from inference.encoders.embedder import Embedder
    from learning.training.finetuning.weights import tuned_weights

    if test.result is not None:
        return
    version, photographs = test.version, _drawn(test.version, test.at_most)
    embedders = [Embedder(recipe, tuned_weights(recipe)) for recipe in version.recipes]
    screener, opinions, sizes = load_screener(version), [], []
    for done, photograph in enumerate(photographs):
        attempt.progress(done, len(photographs))
        with open_original(photograph) as stored:
            file = stored.read()
        versions = Versions(file, photograph.mask_outline)
        # Scored at once, since the patch features of all the copies would not fit in memory.
        opinions.append(screener.look(np.hstack([_vectors(each, versions) for each in embedders])))
        sizes.append([len(file), *(len(versions.compressed(kb)) for kb in LEVELS[Harm.JPEG])])

    joined, copies = Opinions.joined(opinions), 1 + len(CONDITIONS)
    original, *degraded = (joined[first::copies] for first in range(copies))
    test.result = _result(version, photographs, original, degraded, np.array(sizes))
    with attempt.writing():
        test.save(update_fields=["result"])
        record_look(version, actor=test.actor, purpose="robustness")


def _drawn(version: ModelVersion, at_most: int) -> list[Photograph]:
    """A sample in the random order, of which half is referable as far as the test set allows."""
    ordered = tested(version.camera).select_related("camera", "patient", "consensus")
    ordered = ordered.order_by("draw", "pk")
    sick, well = (list(ordered.filter(**{FINDING: found})[:at_most]) for found in ("yes", "no"))
    sick = sick[: max(at_most // 2, at_most - len(well))]
    drawn = sick + well[: at_most - len(sick)]
    if not (sick and well) or len({each.patient.group for each in drawn}) < FEWEST_PATIENTS:
        kinds = version.camera.project.protocol.reword("some referable and some not")
        raise Refusal(
            f"A robustness test needs graded test photographs of at least {FEWEST_PATIENTS} "
            f"patients, {kinds}."
        )
    return drawn


def _vectors(embedder: "Embedder", versions: Versions) -> np.ndarray:
    """The embeddings of the original, and then of its copy under each condition."""
    size, preparation = embedder.recipe.size, embedder.recipe.preparation
    changed = dict(versions.degraded(size, preparation))
    original, *others = embedder.embed_rendered(
        [versions.original(size, preparation), *changed.values()]
    )
    found = dict(zip(changed, others, strict=True))
    return np.array([original, *(found.get(condition, original) for condition in CONDITIONS)])


def _result(
    version: ModelVersion,
    photographs: Sequence[Photograph],
    original: Opinions,
    degraded: Sequence[Opinions],
    sizes: np.ndarray,
) -> RobustnessResult:
    """`sizes` (n, 1 + JPEG levels) holds the size of each file in bytes, the original first."""
    findings = [each.consensus and each.consensus.targets[REFERABLE] for each in photographs]
    sick, groups = np.array(findings) == "yes", np.array([p.patient.group for p in photographs])

    def rates(opinions: Opinions) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        referred = opinions.probabilities[REFERABLE] >= version.threshold
        yield "sensitivity", referred[sick], groups[sick]
        yield "specificity", ~referred[~sick], groups[~sick]
        yield "turned_away", opinions.lacks != "", groups

    def figures(opinions: Opinions) -> RobustnessFigures:
        found = {name: rate(hits, theirs) for name, hits, theirs in rates(opinions)}
        area = auroc(sick, opinions.probabilities[REFERABLE], groups)
        return RobustnessFigures(auroc=area, **found)

    def changes(opinions: Opinions) -> RobustnessChanges:
        pairs = zip(rates(original), rates(opinions), strict=True)
        found = {name: paired_rates(was, now, theirs) for (name, was, theirs), (_, now, _) in pairs}
        before, after = (each.probabilities[REFERABLE] for each in (original, opinions))
        return RobustnessChanges(auroc=paired_auroc(sick, before, after, groups), **found)

    def row(condition: Condition, opinions: Opinions) -> CorruptionLevel:
        harm, level = condition
        found = CorruptionLevel(
            level=level,
            label=WORDING[harm][1].format(level),
            changed=len(sick),
            figures=figures(opinions),
            changes=changes(opinions),
        )
        if harm == Harm.JPEG:
            compressed = sizes[:, 1 + LEVELS[harm].index(level)]
            found.changed = int(np.sum(compressed != sizes[:, 0]))
            found.kilobytes = _kilobytes(compressed)
        return found

    rows = list(zip(CONDITIONS, degraded, strict=True))
    return RobustnessResult(
        photographs=len(sick),
        referable=int(sick.sum()),
        patients=len(set(groups)),
        kilobytes=_kilobytes(sizes[:, 0]),
        original=figures(original),
        harms=[
            Corruption(
                harm=harm.value,
                label=WORDING[harm][0],
                levels=[row(*each) for each in rows if each[0].harm == harm],
            )
            for harm in Harm
        ],
    )


def _kilobytes(sizes: np.ndarray) -> int:
    return round(sizes.mean() / 1000)


def _named(version: ModelVersion) -> dict[str, Any]:
    return {"camera": version.camera.slug, "number": version.number}
