"""What a round says of its camera's sources and shortcuts."""

from collections.abc import Sequence

from annotation.models import Split
from jobs.runner import Attempt
from learning.models import Round
from learning.sources.shortcuts import ShortcutCheck
from learning.training.dataset import counted
from learning.versions.predictions import predict
from methods.decisions.places import Level
from methods.decisions.shortcuts import GroupFigures, Shortcut
from methods.learners.examples import REFERABLE
from methods.stats.estimates import Estimate

GROUPS_NAMED = 4


def note_shortcuts(attempt: Attempt, round: Round) -> None:
    """Add to the training step's note. A job that runs twice says it once."""
    if round.automatic and not (round.version and round.version.settings.round == round.number):
        return  # It made no model, so it has no call to look at held-out patients.
    if (note := round.camera.project.protocol.reword(_note(round))) not in round.notes["train"]:
        with attempt.writing():
            round.say("train", f"{round.notes['train']} {note}")


def _note(round: Round) -> str:
    check = ShortcutCheck(round.camera)
    if not (shortcuts := check.of_labels()):
        if len(check.sources) < 2:
            return ""
        return (
            f"The photographs come from {len(check.sources)} sources, "
            "which are not shown to predict the label."
        )
    where = ""
    if round.version:
        held_out = counted(round.camera).held_out()
        has_validation = held_out.filter(patient__split=Split.VALIDATION).exists()
        split = Split.VALIDATION if has_validation else Split.TEST
        predictions = predict(round.version, held_out.filter(patient__split=split))
        if len(predictions):
            eyes, where = predictions.at(Level.EYE), f" The model's figures are on {split} eyes."
            ids, truth = predictions.ids[eyes.rows], eyes.truth[REFERABLE]
            check = ShortcutCheck(round.camera, ids.tolist())
            within = check.of_calls(
                ids, eyes.groups, truth, ~eyes.cleared, scores=eyes.scores[REFERABLE]
            )
            by_factor = {each.factor: each for each in within}
            shortcuts = [by_factor.get(each.factor, each) for each in shortcuts]
    return (
        f"{in_words(shortcuts)}{where} Pooled figures may flatter the model, so the "
        "gate will judge it within each group. See the camera's sources."
    )


def in_words(shortcuts: Sequence[Shortcut]) -> str:
    sentences, said = [], []
    for shortcut in shortcuts:
        if (prevalences := {each.prevalence for each in shortcut.groups}) in said:
            sentences.append(f"So does the {shortcut.factor}, which gives the same groups.")
            continue
        said.append(prevalences)
        sentences.append(f"Warning: the {shortcut.factor} predicts the label.")
        sentences += map(_group, shortcut.groups[:GROUPS_NAMED])
        if (others := len(shortcut.groups) - GROUPS_NAMED) > 0:
            sentences.append(f"And {others} more.")
    return " ".join(sentences)


def _group(group: GroupFigures) -> str:
    figures = [
        _figure("referable", group.prevalence, ".0%"),
        _figure("AUROC", group.auroc, ".3f"),
        _figure("sensitivity", group.sensitivity, ".0%"),
        _figure("specificity", group.specificity, ".0%"),
    ]
    return f"“{group.name}”: {', '.join(filter(None, figures))}."


def _figure(name: str, each: Estimate | None, style: str) -> str:
    if not each:
        return ""
    return f"{name} {each.value:{style}} ({each.low:{style}}–{each.high:{style}}, n = {each.n:,})"
