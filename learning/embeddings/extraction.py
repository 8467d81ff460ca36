"""Embedding photographs, in chunks that all long workers share."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from django.db.models import F, QuerySet
from django.db.models.lookups import LessThan

from annotation.files import is_intact
from annotation.models import Camera, Photograph
from annotation.models.photographs import PhotographQuerySet
from annotation.photographs.modalities import examine_modalities
from annotation.photographs.originals import open_original
from imaging.decoding.picture_file import UnreadablePicture
from inference.encoders.recipe import Recipe
from jobs.models import Queue, Worker
from jobs.runner import Attempt
from learning.embeddings.store import Ensemble, Store
from learning.models import Embedding, Round, Shard
from learning.rounds.lifecycle import overtaken_by
from learning.training.dataset import borrowed_labels, sample_for_patches
from learning.versions.promotion import promoted

POOL_PER_ROUND = 2000
"""A round adds at most this much of the pool, at random, so that a huge one holds nothing up."""
SHARD_ROWS = 250
SHARD_BYTES = 25_000_000
"""Patch features reach this long before `SHARD_ROWS`."""
PATCH_CHUNK_ROWS = 100
"""Other long jobs wait for a chunk, and patch features take up to a second a photograph."""
WORTH_SHARING = 20
"""One worker embeds this many sooner than a second loads the network."""
CHUNKS_PER_WAVE = 2
PROGRESS_EVERY = 10

Work = list[tuple[Store, list[int]]]


def embed_for_round(attempt: Attempt, round: Round) -> None:
    """Embed what the round needs.

    Several chunks are shared among workers, and this then runs again.
    """
    if "embed" in round.notes:
        return
    if not attempt.parts and (later := overtaken_by(round)):
        with attempt.writing():
            round.say("embed", f"Embedding was left to round {later.number}.")
        return
    examine_modalities(attempt, project_id=round.camera.project_id)
    ensemble = Ensemble(round.camera, round.pool_recipes)
    new = round.camera.photographs.filter(~ensemble.embedded).order_by("draw")
    pool = new.training().in_pool()
    if not (chunks := attempt.parts):
        work = lacking_embeddings(ensemble, _wanted(round, new, pool))
        for lender, photographs in borrowed_labels(ensemble):
            work += lacking_embeddings(lender, list(photographs.values_list("pk", flat=True)))
        chunks = _chunks(work)
        if len(chunks) > len(work):
            share_out(attempt, work)
            return
        for chunk in chunks:
            embed_chunk(attempt, **chunk)

    asked = {pk for chunk in chunks if chunk["camera_id"] == round.camera_id for pk in chunk["ids"]}
    unreadable = sorted(asked.intersection(new.values_list("pk", flat=True).iterator()))
    note = f"Analysed {len(asked) - len(unreadable):,} new photographs."
    if left := pool.exclude(pk__in=unreadable).count():
        note += f" Another {left:,} of the pool are left for later rounds."
    with attempt.writing():
        round.say("embed", note + unreadable_note(unreadable))


def unreadable_note(ids: Iterable[int]) -> str:
    """A sentence to add to a round's note, with its leading space, or nothing."""
    if not (ids := sorted(ids)):
        return ""
    named = ", ".join(map(str, ids[:10]))
    return f" {len(ids):,} stored files could not be read (photograph {named})."


def share_out(
    attempt: Attempt,
    work: Work,
    *,
    in_waves: bool = False,
    task: str = "learning.embed_chunk",
    **arguments: Any,
) -> None:
    """End this attempt, and leave the work to the long workers. The task then runs again.

    A wave is only one chunk for each worker, and the task must share out the rest afterwards.
    Another `task` takes the arguments of `embed_chunk`, and these `arguments` too.
    """
    total = sum(len(chunk["ids"]) for chunk in attempt.parts) + sum(len(ids) for _, ids in work)
    chunks = [chunk | arguments for chunk in _chunks(work)]
    attempt.split(task, chunks[: _workers()] if in_waves else chunks, total=total)


def ids_in(chunks: Iterable[Mapping[str, Any]]) -> set[int]:
    """The photographs in a job's parts. A part that rebuilds a shard names none."""
    return {pk for chunk in chunks for pk in chunk.get("ids", ())}


def delete_empty_shards(attempt: Attempt, shards: QuerySet[Shard]) -> None:
    for emptied in shards.filter(embeddings=None):
        with attempt.writing():
            emptied.delete()
        emptied.file.delete(save=False)


def embed_pool(attempt: Attempt, camera: Camera, recipes: Sequence[Recipe]) -> None:
    """Embed the whole pool in random order, in waves, so that other long jobs get a turn."""
    ensemble, earlier = Ensemble(camera, recipes), attempt.parts
    tried = ids_in(earlier)
    pool = camera.photographs.training().in_pool().filter(~ensemble.embedded).order_by("draw")
    left = [pk for pk in pool.values_list("pk", flat=True).iterator() if pk not in tried]
    wave = left[: CHUNKS_PER_WAVE * _workers() * SHARD_ROWS]
    if chunks := _chunks(lacking_embeddings(ensemble, wave)):
        total = sum(len(chunk["ids"]) for chunk in earlier) + len(left) * len(recipes)
        attempt.split("learning.embed_chunk", chunks, total=total)


def embed_again(attempt: Attempt, camera: Camera) -> None:
    """Replace the vectors that a changed field mask discarded, as far as figures rest on them.

    The pool's are left to the next round.
    """
    if attempt.parts:
        return
    delete_empty_shards(attempt, camera.shards.all())
    sources = filter(None, [camera.rounds.first(), camera.versions.first(), promoted(camera)])
    work: Work = []
    for recipe in dict.fromkeys(recipe for source in sources for recipe in source.recipes):
        labelled = camera.photographs.labelled()
        if recipe.keeps_patches:
            labelled = sample_for_patches(camera).photographs
        ids = list(labelled.values_list("pk", flat=True))
        work += lacking_embeddings(Ensemble(camera, [recipe]), ids)
    if work:
        share_out(attempt, work)


def embed_chunk(
    attempt: Attempt, *, camera_id: int, recipe: Mapping[str, Any], ids: list[int]
) -> None:
    store = Store(Camera.objects.get(pk=camera_id), Recipe(**recipe))
    lacking = store.camera.photographs.filter(~store.embedded, pk__in=ids).order_by("draw")
    embed_files(attempt, store, lacking)


def _wanted(round: Round, new: PhotographQuerySet, pool: PhotographQuerySet) -> list[int]:
    needed = new.in_study().labelled() | new.training().filter(state=Photograph.State.QUEUED)
    if round.tunings.exists():
        # A newly tuned network has no vectors, and would meet the same candidates in every round.
        start = round.camera.project.lot("candidates", round.camera.slug, round.number)
        pool = pool.order_by(LessThan(F("draw"), start), "draw")
    return [
        *needed.values_list("pk", flat=True),
        *pool.values_list("pk", flat=True)[:POOL_PER_ROUND],
    ]


def lacking_embeddings(ensemble: Ensemble, ids: list[int]) -> Work:
    """For each member that lacks some of these photographs' vectors, which ones."""
    work = []
    for store in ensemble.stores if ids else ():
        done = set(store.camera.photographs.filter(store.embedded).values_list("pk", flat=True))
        if lacking := [pk for pk in ids if pk not in done]:
            work.append((store, lacking))
    return work


def _chunks(work: Work) -> list[dict[str, Any]]:
    """Arguments for `embed_chunk`: of bounded size, and as many for every worker."""
    workers, chunks = _workers(), []
    for store, ids in work:
        rows = PATCH_CHUNK_ROWS if store.recipe.keeps_patches else SHARD_ROWS
        count = workers * math.ceil(len(ids) / (workers * rows))
        count = min(count, math.ceil(len(ids) / WORTH_SHARING))
        place = {"camera_id": store.camera.pk, "recipe": asdict(store.recipe)}
        chunks += [place | {"ids": each.tolist()} for each in np.array_split(ids, count)]
    return chunks


def _workers() -> int:
    return Worker.objects.alive().filter(role=Queue.LONG).count() or 1


def embed_files(attempt: Attempt, store: Store, photographs: QuerySet[Photograph]) -> None:
    """Store the vectors of those of these photographs whose files can be read."""
    if not (files := list(_with_masks(photographs))):
        return
    # Loading torch takes seconds, which a round with nothing to embed is spared.
    from inference.encoders.embedder import Embedder
    from learning.training.finetuning.weights import tuned_weights

    attempt.progress(0, len(files))
    embedder = Embedder(store.recipe, tuned_weights(store.recipe))
    results = embedder.embed(
        (partial(open_original, each) for each in files), (each.mask_outline for each in files)
    )
    shards: defaultdict[str, dict[Photograph, np.ndarray]] = defaultdict(dict)
    for done, (photograph, result) in enumerate(zip(files, results, strict=True), 1):
        if isinstance(result, UnreadablePicture):
            pass
        elif store.recipe.keeps_patches and photograph.consensus_id is None:
            # It may soon leave the shortlist. A file of its own can then simply be deleted.
            _save(attempt, store, {photograph: result})
        else:
            # Whoever reads one split's patch features is spared the others' megabytes.
            split = photograph.patient.split if store.recipe.keeps_patches else ""
            shards[split][photograph] = result
            if len(shards[split]) >= min(SHARD_ROWS, SHARD_BYTES // result.nbytes):
                _save(attempt, store, shards.pop(split))
        if done % PROGRESS_EVERY == 0:
            attempt.progress(done, len(files))
    for shard in shards.values():
        _save(attempt, store, shard)
    attempt.progress(len(files), len(files))


def _save(attempt: Attempt, store: Store, shard: Mapping[Photograph, np.ndarray]) -> None:
    store.add(attempt, [each.pk for each in shard], np.stack(list(shard.values())))
    _discard_if_changed(store, shard)


def _with_masks(photographs: QuerySet[Photograph]) -> QuerySet[Photograph]:
    columns = (
        "original",
        "sha256",
        "consensus",
        "field_mask",
        "camera__field_mask",
        "patient__split",
    )
    return photographs.select_related("camera", "patient").only(*columns)


def _discard_if_changed(store: Store, embedded: Iterable[Photograph]) -> None:
    """A manager who changed a mask, or moved one of these, meanwhile found no vector to discard."""
    used = {each.pk: (store.camera.pk, each.mask_outline) for each in embedded}
    present = _with_masks(Photograph.objects.filter(pk__in=used))
    if stale := [p.pk for p in present if (p.camera_id, p.mask_outline) != used[p.pk]]:
        Embedding.objects.filter(photograph__in=stale, recipe_key=store.recipe.key).delete()


def rebuild_shard(
    attempt: Attempt, *, camera_id: int, recipe: Mapping[str, Any], shard_id: int
) -> None:
    """Embed a lost shard's photographs again, apart from any whose own file cannot be read."""
    row = Shard.objects.filter(camera=camera_id, pk=shard_id)
    shard = row.select_related("camera").first()
    if shard is None or is_intact(str(shard.file)):
        return
    photographs = shard.camera.photographs.filter(embeddings__shard=shard).order_by("pk")
    embed_files(attempt, Store(shard.camera, Recipe(**recipe)), photographs)
    with attempt.writing():
        row.delete()
    shard.file.delete(save=False)
