import io
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
from PIL import Image, ImageDraw
from scipy.ndimage import center_of_mass

from imaging.render import examine, render
from inference.encoders.network import Network
from inference.encoders.recipe import Recipe
from inference.explain.heatmaps import Explainer, explain
from inference.explain.methods import ATTRIBUTIONS, HeatmapMethod, as_overlay
from inference.explain.patch_scores import over_field, patch_heat
from methods.learners.linear import LinearHead, RidgeModel
from tests.support.cast import as_file

EARLY = Recipe("resnet18.a1_in1k", size=128, stage=2)
OTHER = replace(EARLY, size=96, earlier=(1,))


def eye(*spots):
    """The frame clips the field, which is off centre, so the rendition is no square."""
    picture = Image.new("RGB", (500, 240))
    draw = ImageDraw.Draw(picture)
    draw.circle((280, 120), 190, fill=(180, 80, 40))
    for spot in spots:
        draw.circle(spot, 9, fill=(250, 230, 120))
    return as_file(picture, "PNG").getvalue()


SPOTTED, PLAIN = eye((370, 60)), eye()


@pytest.fixture(scope="module")
def explainers():
    return [Explainer.of(recipe, None) for recipe in (EARLY, OTHER)]


def vector_of(explainer, file):
    pixels = np.array(render(io.BytesIO(file), explainer.size, square=True))
    return explainer.network(torch.tensor(pixels[None]).to(explainer.network.mean))[0].cpu().numpy()


def spot_detector(explainer):
    return vector_of(explainer, SPOTTED) - vector_of(explainer, PLAIN)


def heat_of(explainers, weights, file, method):
    return explain(explainers, RidgeModel({"spot": LinearHead(weights, 0.0)}), "spot", file, method)


def miss(heat):
    """How far its hottest places lie from the spot in the rendition, as a share of the width."""
    blue = np.asarray(render(io.BytesIO(SPOTTED), None))[..., 2]
    assert heat.shape[0] / heat.shape[1] == pytest.approx(blue.shape[0] / blue.shape[1], abs=0.003)
    spot = (np.argwhere(blue > 100).mean(axis=0) + 0.5) / blue.shape[1]
    return np.hypot(*((np.argwhere(heat > 0.5).mean(axis=0) + 0.5) / heat.shape[1] - spot))


@pytest.mark.parametrize("method", ATTRIBUTIONS)
def test_the_heat_lies_on_the_lesion_as_the_viewer_shows_it(explainers, method):
    weights = np.concatenate(list(map(spot_detector, explainers)))
    heat = heat_of(explainers, weights, SPOTTED, method)
    assert miss(heat) < (0.01 if method == HeatmapMethod.INTEGRATED_GRADIENTS else 0.04)
    assert (heat.max(), heat[0, 0]) == (1, 0)


def test_each_network_of_an_ensemble_is_given_its_own_weights(explainers):
    first, second = explainers
    weights = np.concatenate([np.zeros(first.width), spot_detector(second)])
    alone = heat_of([second], spot_detector(second), SPOTTED, HeatmapMethod.CAM)
    assert heat_of(explainers, weights, SPOTTED, HeatmapMethod.CAM) == pytest.approx(
        alone, abs=1e-5
    )


def test_a_model_is_explained_at_the_photographs_own_vector(explainers, monkeypatch):
    asked = []
    monkeypatch.setattr(
        RidgeModel, "explain", lambda self, _, vector: asked.append(vector) or vector
    )
    explain(explainers, RidgeModel({}), "spot", SPOTTED, HeatmapMethod.CAM)
    expected = np.concatenate([vector_of(each, SPOTTED) for each in explainers])
    np.testing.assert_allclose(asked, [expected], atol=1e-4)


def test_a_tuned_network_is_explained_by_its_tuned_weights(explainers):
    weights = Network(EARLY).state_dict()
    weights["stages.conv1.weight"] = torch.zeros_like(weights["stages.conv1.weight"])
    blind = Explainer.of(replace(EARLY, weights="tuned"), weights)
    head = spot_detector(explainers[0])
    assert not heat_of([blind], head, SPOTTED, HeatmapMethod.INTEGRATED_GRADIENTS).any()


@pytest.mark.parametrize("backbone", ["test_vit", "test_convnext"])
def test_other_families_of_network_can_be_explained(backbone, monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(
        timm, "create_model", lambda *a, **k: create(*a, **k | {"pretrained": False})
    )
    torch.manual_seed(0)
    explainer = Explainer.of(Recipe(backbone, size=96, stage=-2), None)
    heat = heat_of([explainer], spot_detector(explainer), SPOTTED, HeatmapMethod.SHAP_CAM)
    assert miss(heat) < 0.1


@pytest.mark.parametrize("side", [224, 236], ids=["whole patches", "pixels left over"])
@pytest.mark.parametrize("turn", [0, 90], ids=["wide", "tall"])
def test_a_patchs_heat_lies_where_the_viewer_shows_that_patch(side, turn):
    file = as_file(Image.open(io.BytesIO(SPOTTED)).rotate(turn, expand=True), "PNG").getvalue()
    facts, rendition = examine(io.BytesIO(file)), render(io.BytesIO(file), None)
    blue = np.asarray(render(io.BytesIO(file), side, square=True))[:224, :224, 2]
    heat = (blue > 100).reshape(16, 14, 16, 14).mean(axis=(1, 3))
    enlarged = over_field(heat, side, facts.outline, (facts.width, facts.height))

    height, width = enlarged.shape
    assert width / height == pytest.approx(rendition.width / rendition.height, rel=0.005)
    spot = np.asarray(rendition.resize((width, height)))[..., 2] > 100
    assert center_of_mass(enlarged) == pytest.approx(center_of_mass(spot), abs=5)
    assert enlarged.max() == pytest.approx(heat.max())


@pytest.mark.parametrize(
    ("probability", "threshold", "peak"),
    [(0.1, 0.1, 0.5), (0.5, 0.1, 0.9), (0.1, 0.5, 0.1), (0.02, 0, 0.02)],
)
def test_the_peak_of_patch_scores_follows_the_odds_against_the_threshold(
    probability, threshold, peak
):
    model = SimpleNamespace(
        patch_scores=lambda head, grid: np.array([[4.0, 2], [0, -9]]),
        probabilities=lambda grids: {"spot": [probability]},
    )
    heat = patch_heat(model, "spot", np.ones((2, 2, 3)), threshold)
    assert heat == pytest.approx(peak * np.array([[1, 0.5], [0, 0]]))


def test_an_overlay_keeps_the_heat_and_is_clear_where_there_is_none():
    overlay = Image.open(io.BytesIO(as_overlay(np.array([[0, 0.2, 1]]))))
    assert np.asarray(overlay).tolist() == [[0, 51, 255]]
    cold, warm, hot = np.asarray(overlay.convert("RGBA"))[0, :, 3]
    assert 0 == cold < warm < hot < 255
