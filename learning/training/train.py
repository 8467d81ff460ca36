"""The step of a round that trains the camera's model on the consensus, and evaluates it."""

import hashlib
from dataclasses import replace
from importlib import metadata
from time import sleep

import numpy as np

from annotation.files import save_hashed
from annotation.grading.requests import mark_drawn
from annotation.models import Split
from annotation.protocols.schema import REFERABLE
from inference.model_file import to_safetensors
from jobs.models import Job, Status
from jobs.runner import Attempt
from learning.embeddings.field_masks import masks_in_force
from learning.embeddings.store import Ensemble
from learning.models import ModelVersion, Round
from learning.rounds.lifecycle import overtaken_by
from learning.starters.serving import keep_starter, starter_for
from learning.starters.starter import Starter
from learning.training.dataset import (
    Labels,
    LabelSample,
    counted,
    disclosed_labels,
    load_labels,
    load_lenders,
    referable_answers,
    sample_for_patches,
)
from learning.training.evaluation import evaluate, out_of_fold_auroc
from learning.training.outputs import outputs_of
from learning.training.thresholds import operating_points, out_of_distribution_check, rules_of
from learning.versions.gate import gate_of, record_look
from learning.versions.predictions import files_are_intact
from learning.versions.schemas import LabelSources, VersionSettings
from methods.decisions.recommendations import Point
from methods.learners.borrowing import LabelSource, fit_best
from methods.learners.examples import URGENT
from methods.learners.interface import Fit
from methods.learners.registry import learner_named
from methods.learners.scale import Scale
from methods.selection.pace import worth_retraining
from methods.stats.estimates import FEW_PATIENTS

MOST_LABEL_ERRORS = 100
"""How many likely label errors a version records."""
TRAINING_REVISION = 3
"""Raise it when the same labels would give a different model, so that rounds train again."""


def train_for_round(attempt: Attempt, round: Round) -> None:
    if "train" in round.notes:
        return
    _wait_for_earlier_training(attempt, round)
    if later := overtaken_by(round):
        note = f"Training was skipped, as round {later.number} had started before it began."
    elif standing := _still_good(round):
        round.version = standing
        note = f"Model {standing.number} stands, as its labels have grown by less than a fifth."
    else:
        mark_drawn(round.camera)
        status = starter_for(round)
        round.version, outcome = _version_for(round, status.starter)
        note = f"{outcome} {status.note}".strip()
    with attempt.writing():
        if round.version and round.version.pk is None:
            round.version.save()
            if round.version.evaluation.test.photographs:
                record_look(round.version, actor=None, purpose="round")
        round.save(update_fields=["version"])
        round.say("train", note)


def _wait_for_earlier_training(attempt: Attempt, round: Round) -> None:
    """Another worker may still be training for an earlier round, whose model must come first."""
    earlier = round.camera.rounds.filter(number__lt=round.number)
    trainings = Job.objects.filter(pk__in=earlier.values("jobs"), task="learning.train")
    while trainings.filter(status=Status.RUNNING, heartbeat_at__isnull=False).exists():
        attempt.progress(0, 0)  # This ends the wait if the round is cancelled.
        sleep(1)


def _still_good(round: Round) -> ModelVersion | None:
    """The newest model, if an automatic round has too little to add for another to be made."""
    camera, latest = round.camera, round.camera.versions.first()
    if not (round.automatic and latest) or latest.holds_erased or latest.stale:
        return None
    # A manager's round that this one overtook has left its training to it.
    owed = camera.rounds.filter(number__gt=latest.settings.round, automatic=False, version=None)
    if owed.exists() or not _has_same_settings(latest, round):
        return None
    labels, newest = disclosed_labels(camera).training(), max(latest.trained_on, default=0)
    new = labels.filter(consensus__gt=newest).count()
    if worth_retraining(learned=labels.count() - new, new=new) or not files_are_intact(latest):
        return None
    return latest


def _has_same_settings(version: ModelVersion, round: Round) -> bool:
    settings = version.settings, _settings(round, starter_for(round).starter)
    then, now = (each.model_dump(exclude={"round", "strategy"}) for each in settings)
    same_network = (version.kind, version.recipes) == (round.learner, round.model_recipes)
    return same_network and then == now


def _version_for(round: Round, starter: Starter | None) -> tuple[ModelVersion | None, str]:
    camera = round.camera
    ensemble = Ensemble(camera, round.model_recipes)
    if not (scale := ensemble.scale()):
        return None, "No model was trained: there are no training labels yet."
    sample = sample_for_patches(camera) if round.keeps_patches else LabelSample(counted(camera))
    labels, lenders = load_labels(ensemble, sample.photographs), load_lenders(ensemble)
    seen = referable_answers([labels.of(Split.TRAIN), *lenders.values()])
    if not seen and not starter:
        return None, "No model was trained: there are no training labels yet."
    if len(seen) == 1 and not starter:
        which = "every" if 1 in seen else "no"
        return None, f"No model was trained: {which} training label is referable so far."

    digest = _digest(ensemble, [labels, *lenders.values()], starter)
    latest = round.camera.versions.first()
    if (
        latest
        and (latest.kind, latest.digest) == (round.learner, digest)
        and files_are_intact(latest)
    ):
        return latest, f"The labels have not changed, so model {latest.number} stands."
    version = _new_version(round, scale, labels, lenders, sample.favoured, starter)
    version.number, version.digest = latest.number + 1 if latest else 1, digest
    own = " of its own" if lenders else ""
    notes = [f"Trained model {version.number} on {len(version.trained_on):,} photographs{own}."]
    if not seen:
        notes = [f"Model {version.number} is the starter, as there are no training labels yet."]
    if sample.left_out:
        notes.append(
            f"Another {sample.left_out:,} were left out to save memory. The rarer grades and "
            "targets were kept first."
        )
    if lenders:
        notes.append(_sources_note(version.evaluation.sources))
    if not version.threshold:
        notes.append("It refers everyone: a threshold needs two referable eyes from this camera.")
    return version, " ".join(notes)


def _new_version(
    round: Round,
    scale: Scale,
    stored: Labels,
    lenders: dict[str, Labels],
    favoured: tuple[int, ...],
    starter: Starter | None,
) -> ModelVersion:
    """Test rows are looked at only to be evaluated."""
    protocol = round.camera.project.protocol
    outputs, labels = outputs_of(protocol), stored.on(scale)
    training, validation = labels.of(Split.TRAIN), labels.of(Split.VALIDATION)
    # Photographs that were kept for a rare answer would bias the calibration and the thresholds.
    biased = np.isin(training.ids, favoured)
    training = replace(training, representative=training.representative & ~biased)
    truth = {name: np.where(biased, np.nan, each) for name, each in training.truth.items()}
    unbiased = replace(training, truth=truth)
    tuned = any(recipe.weights for recipe in round.recipes)
    learner = learner_named(round.learner)
    contest = fit_best(
        learner,
        outputs,
        training,
        validation,
        list(lenders.values()),
        tuned=tuned,
        starter=starter.model if starter else None,
    )
    fit = contest.fit
    gate = gate_of(round.camera.project)
    points = operating_points(protocol, gate, fit, None if tuned else unbiased, validation)
    sensitive = points[Point.SENSITIVE]
    thresholds = {name: each.threshold for name, each in sensitive.items() if name != URGENT}
    sources = LabelSources(
        used=contest.winner,
        lenders={slug: len(lent) for slug, lent in lenders.items()},
        validation_auroc=contest.aurocs,
    )
    out_of_fold = None if tuned else out_of_fold_auroc(fit, training)
    if starter:
        keep_starter(round.camera.project, starter)
    return ModelVersion(
        camera=round.camera,
        recipes=round.model_recipes,
        kind=learner.kind,
        heads=_saved(round, fit.model.unscaled(scale).serialize()),
        guard=_saved(round, out_of_distribution_check(stored, tuned=tuned).to_arrays()),
        rules=rules_of(protocol),
        operating_points=points,
        settings=_settings(round, starter),
        seed=round.camera.project.seed,
        borrowed={slug: lent.consensus_ids.tolist() for slug, lent in lenders.items()},
        trained_on=training.consensus_ids.tolist(),
        evaluation=evaluate(round.camera, fit.model, thresholds, labels, sources, out_of_fold),
        doubts=_likely_label_errors(fit, training),
        code_version=metadata.version("retiloop"),
    )


def _saved(round: Round, arrays: dict[str, np.ndarray]) -> str:
    return save_hashed(f"models/{round.camera_id}", to_safetensors(arrays))


def _settings(round: Round, starter: Starter | None) -> VersionSettings:
    project = round.camera.project
    gate = gate_of(project)
    return VersionSettings(
        protocol=project.protocol.name,
        protocol_version=project.protocol_version.number,
        round=round.number,
        strategy=round.strategy,
        fine_tune=round.fine_tune,
        field_mask=round.camera.field_mask,
        aimed_sensitivity=gate.aimed_sensitivity,
        aimed_specificity=gate.aimed_specificity,
        starter=starter.record if starter else None,
    )


def _likely_label_errors(fit: Fit, training: Labels) -> list[list[float]]:
    """List [photograph id, out-of-fold probability of its label], the least likely first."""
    belief = 1 - np.abs(training.truth[REFERABLE] - fit.out_of_fold[REFERABLE])
    rows = belief.argsort()[: min(MOST_LABEL_ERRORS, np.count_nonzero(~np.isnan(belief)))]
    return [[int(training.ids[row]), float(belief[row])] for row in rows]


def _sources_note(sources: LabelSources) -> str:
    borrowed = f"{sum(sources.lenders.values()):,} from {', '.join(sources.lenders)}"
    used = {
        LabelSource.OWN: f"It uses its own labels, and not the {borrowed}.",
        LabelSource.MERGED: f"It merges its own labels with {borrowed}.",
        LabelSource.BORROWED: f"It uses only borrowed labels: {borrowed}.",
    }[sources.used]
    if not (aurocs := sources.validation_auroc):
        return (
            f"{used} Whether borrowing helps is not measured: that needs {FEW_PATIENTS} referable "
            f"and {FEW_PATIENTS} other validation patients."
        )
    each = ", ".join(
        f"{source} {auroc.value:.3f} ({auroc.low:.3f}–{auroc.high:.3f})"
        for source, auroc in aurocs.items()
    )
    return f"{used} AUROC on validation (n = {aurocs[LabelSource.MERGED].n:,}): {each}."


def _digest(ensemble: Ensemble, labels: list[Labels], starter: Starter | None) -> str:
    """A changed label is a new consensus row, so the ids stand for the answers."""
    rows = sorted(
        row
        for each in labels
        for row in zip(
            *(c.tolist() for c in (each.consensus_ids, each.groups, each.splits, each.places)),
            strict=True,
        )
    )
    keys = [store.recipe.key for store in ensemble.stores]
    protocol = ensemble.camera.project.protocol_version.number
    gate = gate_of(ensemble.camera.project)
    aims = (gate.aimed_sensitivity, gate.aimed_specificity, gate.specificity)
    masks = masks_in_force(ensemble.camera)
    starters = [starter.checksum] if starter else []
    basis = (TRAINING_REVISION, keys, protocol, aims, rows, *masks, *starters)
    return hashlib.sha256(repr(basis).encode()).hexdigest()
