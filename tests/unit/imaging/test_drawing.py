import io

import numpy as np
import pytest
from scipy import ndimage

from imaging.render import as_jpeg, render
from imaging.synthetic import LOOKS, draw_fundus
from imaging.synthetic.grafting import with_moderate_retinopathy


def green(**options):
    return np.asarray(draw_fundus(**options))[..., 1].astype(int)


def test_a_seed_gives_one_picture_and_no_other_seed_gives_it():
    assert draw_fundus(seed=1, dr=4, size=128) == draw_fundus(seed=1, dr=4, size=128)
    assert len({draw_fundus(seed=seed, size=64).tobytes() for seed in range(20)}) == 20


@pytest.mark.parametrize("seed", range(3))
def test_each_grade_shows_more_blood_than_the_last(seed):
    healthy, *diseased = (green(seed=seed, dr=dr, size=300) for dr in range(5))
    blood = [np.maximum(healthy - picture, 0).sum() for picture in diseased]
    assert 0 < blood[0] < blood[1] < blood[2] < blood[3]


@pytest.mark.parametrize("seed", range(5))
def test_grafted_lesions_are_visible_small_and_inside_the_field(seed):
    file = io.BytesIO(as_jpeg(draw_fundus(seed=seed, size=448)))
    healthy = np.asarray(render(file, 448, square=True))
    drawn = with_moderate_retinopathy(healthy, np.random.default_rng(seed))
    change = np.abs(drawn.astype(int) - healthy).max(axis=2)
    assert change.max() > 10
    assert (change > 3).mean() < 0.02
    assert not drawn[~healthy.any(axis=2)].any()


def test_exudates_are_bright_and_lie_by_the_fovea():
    change = green(seed=0, dme=True, size=300) - green(seed=0, size=300)
    ys, xs = np.nonzero(change > 40)
    assert len(xs) > 40
    assert np.hypot(xs - 140, ys - 116).max() < 50


@pytest.mark.parametrize(("eye", "side"), [("right", 1), ("left", -1)])
def test_the_disc_is_on_the_nasal_side(eye, side):
    picture = ndimage.uniform_filter(green(seed=0, eye=eye, size=128), 7)
    assert side * (picture.max(axis=0).argmax() - 64) > 20


def test_an_ungradable_photograph_has_lost_its_detail():
    clear, hazy = (
        np.abs(ndimage.laplace(green(seed=0, gradable=gradable, size=300)))[60:170, 80:220].mean()
        for gradable in (True, False)
    )
    assert hazy < clear / 4


def test_the_cameras_differ_in_frame_and_colour():
    warm, cool = (np.asarray(draw_fundus(seed=0, look=look, size=128)) for look in LOOKS)
    assert warm.shape != cool.shape
    assert warm[0].any()
    assert not cool[0].any()
    assert warm[..., 2].sum() / warm.sum() < 0.7 * cool[..., 2].sum() / cool.sum()


@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize("gradable", [True, False])
def test_a_drawn_field_is_found_whole(look, gradable):
    image = draw_fundus(seed=3, look=look, gradable=gradable, size=300)
    rendition = render(io.BytesIO(as_jpeg(image)), None)
    assert rendition.width < image.width
    assert np.sum(rendition) / np.sum(image) == pytest.approx(1, abs=0.005)


def test_an_unknown_grade_is_refused():
    with pytest.raises(ValueError, match="from 0 to 4"):
        draw_fundus(seed=0, dr=-1)
