"""A round's last step: queue the next batch."""

import numpy as np

from annotation.models import Project, Purpose, Supply
from annotation.queue.passes import locked
from annotation.queue.requests import next_visits, request_readings, withdraw_untouched
from inference.recipe import Recipe
from jobs.runner import Attempt
from learning.candidates import Choice, rank_pool
from learning.labels import referable_held_out_patients
from learning.models import Pick, Round
from learning.store import Store
from learning.training import load_head
from methods.strategies.registry import STRATEGIES

COLD_START = "coverage"
RESERVE_BATCHES = 2


def select_for_round(attempt: Attempt, round: Round) -> None:
    if "select" in round.notes:
        return
    camera = round.camera
    if camera.project.supply == Supply.EVERYTHING:
        with attempt.writing():
            round.say("select", "No batch was picked: every photograph is graded in this project.")
        return

    head = load_head(round.version) if round.version else None
    cold = head is None and STRATEGIES[round.strategy].needs_model
    strategy = COLD_START if cold else round.strategy
    held_out_quota = _held_out_quota(round)
    count = round.batch_size - held_out_quota
    ranked = rank_pool(
        Store(camera, Recipe(**round.recipes[0])),
        STRATEGIES[strategy],
        head,
        (count, RESERVE_BATCHES * count),
        np.random.default_rng(camera.project.lot("round", camera.slug, round.number)),
    )
    with attempt.writing(), locked(camera.project_id) as project:
        withdraw_untouched(project, camera.photographs.all(), [Purpose.RESERVE])
        picks = _held_out_picks(round, held_out_quota)
        picks += _training_picks(project, round, strategy, ranked, count)
        _queue(project, picks)
        round.say("select", _note(picks, strategy, cold=cold))


def _held_out_quota(round: Round) -> int:
    if referable_held_out_patients(round.camera) >= round.held_out_goal:
        return 0
    share = int(round.batch_size * round.held_out_share + 0.5)
    return round.camera.photographs.held_out().in_pool()[:share].count()


def _held_out_picks(round: Round, quota: int) -> list[Pick]:
    return [
        Pick(round=round, photograph_id=pk, purpose=Purpose.HELD_OUT, strategy="random")
        for pk in next_visits(round.camera.photographs.held_out(), quota)
    ]


def _training_picks(
    project: Project, round: Round, strategy: str, ranked: list[Choice], count: int
) -> list[Pick]:
    # Graders went on while the pool was ranked. The reserve moves up for what they have begun.
    pool = round.camera.photographs.in_pool().filter(pk__in=[each.photograph_id for each in ranked])
    free = set(pool.values_list("pk", flat=True))
    ranked = [choice for choice in ranked if choice.photograph_id in free]
    return [
        Pick(
            round=round,
            photograph_id=choice.photograph_id,
            purpose=Purpose.BATCH if place < count else Purpose.RESERVE,
            strategy=strategy,
            score=choice.score,
            version=round.version,
        )
        for place, choice in enumerate(
            ranked if project.supply == Supply.CONTINUE else ranked[:count]
        )
    ]


def _queue(project: Project, picks: list[Pick]) -> None:
    Pick.objects.bulk_create(picks)
    purposes = {pick.photograph_id: Purpose(pick.purpose) for pick in picks}
    reserve = [pk for pk, purpose in purposes.items() if purpose == Purpose.RESERVE]
    # Shuffled by visit, so that a photograph's place in the batch does not say why it is there.
    batch = project.photographs.filter(pk__in=purposes.keys() - set(reserve))
    order = sorted(batch.values_list("draw", "pk"), key=lambda row: project.lot("batch", row[0]))
    request_readings(project, [(pk, purposes[pk]) for pk in [*(pk for _, pk in order), *reserve]])


def _note(picks: list[Pick], strategy: str, *, cold: bool) -> str:
    if not picks:
        return "No batch was picked: nothing is left in this camera's pool."
    purposes = [pick.purpose for pick in picks]
    how = "coverage of the embedding space, as there is no model yet" if cold else strategy
    note = f"Queued {purposes.count(Purpose.BATCH)} photographs picked by {how}"
    if held_out := purposes.count(Purpose.HELD_OUT):
        note += f", and {held_out} drawn for validation and test"
    reserve = purposes.count(Purpose.RESERVE)
    return f"{note}. Another {reserve} are in reserve." if reserve else f"{note}."
