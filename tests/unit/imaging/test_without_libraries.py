"""What the light install does without SciPy and Django gives just what they give.

Stored outlines, guards and cameras' slugs were made with them.
"""

import numpy as np
import pytest
from django.utils.text import slugify
from scipy import ndimage

from annotation.models import Eye, Split
from imaging.details.cells import WORDS
from imaging.details.text import slug
from imaging.field.morphology import label_parts, nearest_in


def masks():
    rng = np.random.default_rng(0)
    for _ in range(150):
        noise = ndimage.uniform_filter(rng.random(rng.integers(1, 40, 2)), rng.integers(1, 6))
        yield noise >= np.quantile(noise, rng.random())


def test_parts_are_numbered_as_scipy_numbers_them():
    for mask in (np.zeros((3, 4), bool), np.ones((3, 4), bool), *masks()):
        np.testing.assert_array_equal(label_parts(mask), ndimage.label(mask)[0])


def test_the_nearest_pixel_is_scipys_also_in_a_tie():
    for mask in masks():
        expected = ndimage.distance_transform_edt(~mask, return_indices=True)
        for ours, theirs in zip(nearest_in(mask), expected, strict=True):
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    "name", [" Eidon  AF ", "Kowa VX-10α", "ＮＷ４００", "_a--b_.", "眼底 1", "!"]
)
def test_a_slug_is_djangos(name):
    assert slug(name) == slugify(name, allow_unicode=True)


def test_the_words_of_a_sheet_are_read_as_the_values_that_are_stored():
    assert set(WORDS["eye"].values()) == set(Eye.values)
    assert set(WORDS["split"].values()) == set(Split.values)
