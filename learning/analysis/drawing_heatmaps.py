"""The job that works out a heatmap. It needs torch."""

from contextlib import ExitStack
from functools import lru_cache

from django.core.files.storage import default_storage

from annotation.files import save_hashed
from annotation.models import Photograph
from annotation.photographs.originals import open_original
from inference.encoders.recipe import Recipe
from inference.explain.heatmaps import Explainer, explain
from inference.explain.methods import HeatmapMethod, as_overlay
from jobs.runner import Attempt
from learning.analysis.heatmaps import draw_patch_scores
from learning.models import Heatmap
from learning.training.finetuning.weights import tuned_weights
from learning.versions.predictions import load_model, predict


def draw_heatmap(attempt: Attempt) -> None:
    waiting = Heatmap.objects.filter(job=attempt.job_id, picture="")
    if not (heatmap := waiting.first()):
        return
    overlay, probability = _draw(heatmap)
    name = save_hashed("heatmaps", overlay, ".png")
    with ExitStack() as undo:
        # If the patient was erased meanwhile, or the job taken over, nothing else names the file.
        undo.callback(default_storage.delete, name)
        with attempt.writing():
            stored = waiting.update(picture=name, probability=probability)
        if stored:
            undo.pop_all()


def _draw(heatmap: Heatmap) -> tuple[bytes, float | None]:
    """The overlay, and the probability of its target where that is known."""
    version, target, method = heatmap.version, heatmap.target, HeatmapMethod(heatmap.method)
    with open_original(heatmap.photograph) as original:
        file = original.read()
    explainers = [_explainer(recipe) for recipe in version.recipes]
    outline = heatmap.photograph.shown_outline
    if method == HeatmapMethod.PATCH_SCORES:
        return draw_patch_scores(heatmap, explainers[0].run(file, outline).vector)
    predictions = predict(version, Photograph.objects.filter(pk=heatmap.photograph_id))
    heat = explain(explainers, load_model(version), target, file, method, outline)
    return as_overlay(heat), next(iter(predictions.probabilities[target].tolist()), None)


@lru_cache(maxsize=2)
def _explainer(recipe: Recipe) -> Explainer:
    """A gallery asks for one heatmap after another, and a network takes seconds to load."""
    return Explainer.of(recipe, tuned_weights(recipe))
