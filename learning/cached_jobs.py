"""Asking a worker what the web process may not work out, as that takes FAISS or the whole store."""

from typing import Any

from django.db.models import Max, QuerySet

from annotation.grading.consensus import locked
from annotation.models import Camera, Photograph, Project
from jobs.dispatch import enqueue
from jobs.runner import Attempt
from learning.embeddings.store import Store
from learning.models import Enquiry, Round, Shard
from learning.rounds.lifecycle import plan_of


def current_store(camera: Camera) -> Store:
    """The embeddings of the camera's newest round that has any, or else of its plan.

    A round that failed or is still embedding has few vectors or none, so it comes after the others.
    """
    rounds = sorted(camera.rounds.only("camera", "recipes", "notes"), key=_is_unembedded)
    recipes = (round.pool_recipes[0] for round in rounds)
    keys = set(Shard.objects.filter(camera=camera).values_list("recipe_key", flat=True).distinct())
    embedded = next((recipe for recipe in recipes if recipe.key in keys), None)
    return Store(camera, embedded or plan_of(camera.project).pool_recipes[0])


def sharing(store: Store) -> QuerySet[Camera]:
    """The project's cameras that have vectors by this recipe. No others can be compared."""
    return store.camera.project.cameras.filter(pk__in=_shards(store).values("camera"))


def ask_for_similar(photograph: Photograph, *, renew: bool) -> Enquiry | None:
    """Ask for a photograph's nearest neighbours. None while it has no embedding."""
    store = current_store(photograph.camera)
    if not store.camera.photographs.filter(store.embedded, pk=photograph.pk).exists():
        return None
    subject, task = f"similar:{photograph.pk}", "learning.find_similar"
    basis = _basis(store)
    return cached_answer(
        photograph.project, subject, basis, renew, task, photograph_id=photograph.pk
    )


def ask_for_map(camera: Camera, *, renew: bool) -> Enquiry | None:
    """Ask for the camera's map, which cameras with one recipe share. None without embeddings."""
    store = current_store(camera)
    if not sharing(store).contains(camera):
        return None
    subject, task = f"map:{store.recipe.key}", "learning.draw_map"
    return cached_answer(camera.project, subject, _basis(store), renew, task, camera_id=camera.pk)


def store_answer(attempt: Attempt, answer: Any) -> None:
    with attempt.writing():
        Enquiry.objects.filter(job=attempt.job_id).update(answer=answer)


def cached_answer(
    project: Project, subject: str, basis: str, renew: bool, task: str, **arguments: Any
) -> Enquiry:
    """Get a job's cached answer, or start the job. `renew` also replaces a stale or failed one.

    A page that polls does without, or it would wait for as long as a round goes on embedding.
    """

    def standing() -> Enquiry | None:
        last = (
            Enquiry.objects.filter(project=project, subject=subject).select_related("job").first()
        )
        if last is None or last.waiting or not renew:
            return last
        return last if last.basis == basis and last.answer is not None else None

    if enquiry := standing():
        return enquiry
    with locked(project.pk):
        if enquiry := standing():
            return enquiry
        fresh = {"basis": basis, "job": enqueue(task, **arguments), "answer": None}
        return Enquiry.objects.update_or_create(project=project, subject=subject, defaults=fresh)[0]


def _is_unembedded(round: Round) -> bool:
    return "embed" not in round.notes


def _shards(store: Store) -> QuerySet[Shard]:
    return Shard.objects.filter(camera__project=store.camera.project, recipe_key=store.recipe.key)


def _basis(store: Store) -> str:
    """A key that changes with new embeddings and with each round, but not with a single label."""
    shard = _shards(store).aggregate(newest=Max("pk"))["newest"]
    round = store.camera.project.cameras.aggregate(newest=Max("rounds"))["newest"]
    return f"{store.recipe.key}:{shard}:{round}"
