"""The step of a round that queues the next batch."""

from collections import Counter

import numpy as np
from django.db.models import Exists, OuterRef, Q

from annotation.grading.consensus import locked
from annotation.grading.requests import (
    mark_drawn,
    next_visits,
    request_readings,
    withdraw_untouched,
)
from annotation.models import Photograph, Project, Purpose, ReadingRequest, Supply
from annotation.models.photographs import PhotographQuerySet
from annotation.protocols.schema import REFERABLE
from jobs.runner import Attempt
from learning.embeddings.store import Ensemble
from learning.models import Pick, Round
from learning.rounds.candidates import ScoredPool, Scorer, patch_scorer, score_pool
from learning.rounds.held_out import HeldOutDraw
from methods.selection.batch import choose
from methods.selection.strategies.registry import COLD_START, RANDOM, STRATEGIES

RESERVE_BATCHES = 2


def select_for_round(attempt: Attempt, round: Round) -> None:
    if "select" in round.notes:
        return
    camera = round.camera
    if camera.project.supply == Supply.EVERYTHING:
        with attempt.writing():
            round.say("select", "No batch was picked: every photograph is graded in this project.")
        return

    if round.keeps_patches:
        mark_drawn(camera)  # Before any visit is withdrawn. Training has not yet done it.
    draw, training = HeldOutDraw(camera, round), camera.photographs.training()
    quota = draw.quota
    held_out = draw.photographs.filter(free_to_pick())[: quota.held_out].count()
    count = round.batch_size - held_out
    picked = count - quota.random_training
    ranked = rank_pool(round, (picked, RESERVE_BATCHES * count))
    with attempt.writing(), locked(camera.project_id) as project:
        withdraw_untouched(project, camera.photographs.all(), REPLACED)
        picks = _drawn_visits(round, draw.photographs, held_out, Purpose.HELD_OUT)
        visits = _drawn_visits(round, training, quota.random_training, Purpose.BATCH)
        picks += visits + _training_picks(project, round, ranked, picked, visits)
        _queue(project, round, picks)
        round.say("select", _note(picks, round))


def _drawn_visits(
    round: Round, photographs: PhotographQuerySet, at_least: int, purpose: Purpose
) -> list[Pick]:
    return [
        Pick(round=round, photograph_id=pk, purpose=purpose, strategy=RANDOM)
        for pk in next_visits(photographs, at_least)
    ]


def _training_picks(
    project: Project, round: Round, ranked: list[Pick], count: int, drawn: list[Pick]
) -> list[Pick]:
    # Graders went on while the pool was ranked. The reserve moves up for what they have begun.
    pool = round.camera.photographs.in_pool().filter(pk__in=[each.photograph_id for each in ranked])
    free = set(pool.values_list("pk", flat=True)) - {pick.photograph_id for pick in drawn}
    ranked = [pick for pick in ranked if pick.photograph_id in free]
    for place, pick in enumerate(ranked):
        pick.purpose = Purpose.BATCH if place < count else Purpose.RESERVE
    return ranked if project.supply == Supply.CONTINUE else ranked[:count]


def _queue(project: Project, round: Round, picks: list[Pick]) -> None:
    Pick.objects.bulk_create(picks)
    purposes = {pick.photograph_id: Purpose(pick.purpose) for pick in picks}
    reserve = [pk for pk, purpose in purposes.items() if purpose == Purpose.RESERVE]
    # Shuffled by visit, so that a photograph's place in the batch does not say why it is there.
    batch = project.photographs.filter(pk__in=purposes.keys() - set(reserve))
    order = sorted(batch.values_list("draw", "pk"), key=lambda row: project.lot(round.pk, row[0]))
    request_readings(project, [(pk, purposes[pk]) for pk in [*(pk for _, pk in order), *reserve]])


def _note(picks: list[Pick], round: Round) -> str:
    if not picks:
        return "No batch was picked: nothing is left in this camera's pool."
    ways = Counter(_way(pick, round) for pick in picks if pick.purpose != Purpose.RESERVE)
    each = ", ".join(f"{count} {way}" for way, count in ways.most_common())
    note = f"Queued {ways.total()} photographs: {each}."
    reserve = len(picks) - ways.total()
    return f"{note} Another {reserve} are in reserve." if reserve else note


def _way(pick: Pick, round: Round) -> str:
    if pick.purpose == Purpose.HELD_OUT:
        return "drawn for test" if round.fixed_goal is None else "drawn for validation and test"
    if pick.strategy == RANDOM:
        return "drawn at random for training"
    if pick.target not in ("", REFERABLE):
        return "picked for other targets and rare grades"
    if pick.strategy != round.strategy:
        reason = "no model had scored them" if round.keeps_patches else "there is no model yet"
        return f"picked for variety ({reason})"
    if ("train" not in round.notes or pick.scored_by) and pick.target:
        model = f"model {pick.version.number}" if pick.version else pick.scored_by
        return f"picked by {model} ({pick.strategy})"
    return f"picked as the most informative ({pick.strategy})"


REPLACED = [Purpose.BATCH, Purpose.HELD_OUT, Purpose.RESERVE]
"""What nobody has opened of an earlier round makes way, or graders would fall ever further behind
the model."""


def free_to_pick() -> Q:
    unopened = ReadingRequest.objects.untouched().filter(
        photograph=OuterRef("pk"), purpose__in=REPLACED, superseded=False
    )
    return Q(state=Photograph.State.POOL) | Q(Exists(unopened))


def rank_pool(round: Round, counts: tuple[int, int]) -> list[Pick]:
    """Give the batch's picks and then the reserve's, unsaved and as yet without a purpose.

    Ranking the whole pool takes seconds, so it is done only if the shortlist cannot fill both.
    """
    free = round.camera.photographs.training().filter(free_to_pick())
    rescorer = patch_scorer(round) if round.keeps_patches else None
    shortlist = Ensemble(round.camera, round.model_recipes).among(free) if rescorer else []
    if STRATEGIES[round.strategy].needs_model and len(shortlist) >= sum(counts) > 0:
        picks = _picks(
            round, score_pool(round, free, left_to=rescorer), rescorer, shortlist, counts
        )
        if all(pick.strategy != COLD_START for pick in picks):
            return picks
    return _picks(round, score_pool(round, free), rescorer, shortlist, counts)


def _picks(
    round: Round,
    pool: ScoredPool | None,
    rescorer: Scorer | None,
    shortlist: list[int],
    counts: tuple[int, int],
) -> list[Pick]:
    if not pool:
        return []
    camera = round.camera
    if rescorer:
        pool = pool.rescored_by(rescorer, Ensemble(camera, round.model_recipes), shortlist)

    begun = [Photograph.State.QUEUED, Photograph.State.FINAL, Photograph.State.EXCLUDED]
    taken = camera.photographs.training().filter(state__in=begun).exclude(free_to_pick())
    known = pool.scale(Ensemble(camera, round.pool_recipes).load(taken)[1])
    rng = np.random.default_rng(camera.project.lot("round", camera.slug, round.number))
    picks = []
    for choice in choose(round.strategy, pool.candidates, known, pool.positives, counts, rng):
        scorer = pool.scorer_of(choice.row, choice.target)
        picks.append(
            Pick(
                round=round,
                photograph_id=int(pool.ids[choice.row]),
                strategy=choice.strategy,
                target=choice.target,
                score=choice.score,
                version=scorer.version if scorer else None,
                scored_by=scorer.name if scorer else "",
            )
        )
    return picks
