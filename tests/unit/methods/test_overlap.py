import numpy as np
import pytest
from pycocotools import mask

from methods.stats.overlap import area, best_pairs, overlaps


def blob(random):
    angles = np.sort(random.uniform(0, 2 * np.pi, 12))
    reach = random.uniform(80, 300, (12, 1))
    return random.uniform(400, 600, 2) + reach * np.stack([np.cos(angles), np.sin(angles)], axis=1)


def test_overlaps_and_areas_are_those_of_pycocotools():
    random = np.random.default_rng(0)
    first, second = ([blob(random) for _ in range(4)] for _ in range(2))
    ours, theirs = (
        mask.frPyObjects([each.ravel().tolist() for each in side], 1000, 1000)
        for side in (first, second)
    )
    assert overlaps(first, second) == pytest.approx(mask.iou(ours, theirs, [0] * 4), abs=0.01)
    assert list(map(area, first)) == pytest.approx(mask.area(ours), rel=0.01)


def test_rectangles_overlap_exactly():
    square = np.array([(0, 0), (3, 0), (3, 3), (0, 3)], float)
    moved = [square + np.array([step, 0]) for step in (0, 1, 3)]
    assert overlaps([square], moved).tolist() == [[1, 0.5, 0]]


def test_the_best_pair_is_made_first_and_nothing_is_paired_twice():
    scores = np.array([[0.6, 0.7], [0.1, 0.9], [0.5, 0.8]])
    assert sorted(best_pairs(scores, 0.5)) == [(0, 0), (1, 1)]
