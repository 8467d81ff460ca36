"""Sources among made-up signs. benchmarks/shortcuts.py does the same with real photographs."""

from dataclasses import replace

import numpy as np
import pytest

from methods.sources.finding import find_sources
from methods.sources.signs import COMPONENTS, Sign, Signs, principal_components

PATIENTS = 200
ROWS = np.arange(2 * PATIENTS)
PATIENT, LEFT = ROWS // 2, ROWS % 2 == 1
OTHERS = PATIENT % 4 == 0


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def camera(rng):
    """One device, and both eyes of each patient."""
    n = len(ROWS)
    return Signs(
        patients=PATIENT,
        visits=PATIENT,
        frames=np.full((n, 2), 512),
        shapes=rng.normal([0.95, 0.95, 1], 0.002, (n, 3)),
        devices=np.full(n, ""),
        encodings=np.full(n, "JPEG"),
        surrounds=rng.integers(0, 10, n).astype(float),
        details=rng.lognormal(-3.5, 0.2, n),
        colours=rng.normal(4.5, 0.08, (n, 9)),
        embeddings=rng.normal(size=(n, COMPONENTS)),
    )


def shifted(signs, rows, **changes):
    """With each change added to the first measure of these rows."""
    columns = {name: getattr(signs, name).astype(float) for name in changes}
    for name, change in changes.items():
        columns[name].reshape(len(signs), -1)[rows, 0] += change
    return replace(signs, **columns)


def members(signs):
    return [(each.rows.tolist(), each.told_by) for each in find_sources(signs)]


def test_one_device_is_one_source(camera):
    assert members(camera) == [(ROWS.tolist(), ())]


@pytest.mark.parametrize(
    ("sign", "changes"),
    [
        (Sign.FRAME, {"frames": 12}),
        (Sign.FIELD, {"shapes": -0.05}),
        (Sign.SURROUND, {"surrounds": 60}),
        (Sign.LOOK, {"colours": 0.8}),
        (Sign.LOOK, {"embeddings": 10, "colours": 0.3}),
    ],
)
def test_each_measure_tells_a_second_device_apart(camera, sign, changes):
    assert members(shifted(camera, OTHERS, **changes)) == [
        (ROWS[~OTHERS].tolist(), (sign,)),
        (ROWS[OTHERS].tolist(), (sign,)),
    ]


def test_metadata_tells_a_second_device_apart(camera):
    named = replace(camera, devices=np.where(OTHERS, "Canon", "Nikon"))
    assert members(named)[1] == (ROWS[OTHERS].tolist(), (Sign.DEVICE,))


def test_dozens_of_frame_sizes_are_dozens_of_sources_and_a_stray_is_in_none(camera):
    frames = np.column_stack([600 * 1.06 ** (PATIENT % 25), np.full(len(ROWS), 600)]).round()
    frames[:2] = 100
    found = find_sources(replace(camera, frames=frames))
    assert [len(set(frames[each.rows, 0])) for each in found] == [1] * 25
    assert sorted(np.concatenate([each.rows for each in found])) == ROWS[2:].tolist()


def test_pictures_that_were_each_cropped_to_their_field_divide_only_at_a_gap(camera, rng):
    frames = rng.normal(1500, 25, (len(ROWS), 1)).round().repeat(2, axis=1)
    assert len(find_sources(replace(camera, frames=frames))) == 1
    frames[OTHERS] += 700
    assert members(replace(camera, frames=frames))[1][0] == ROWS[OTHERS].tolist()


def test_a_small_third_source_is_found_within_the_second(camera):
    small = OTHERS & (PATIENT < 40)
    signs = shifted(shifted(camera, OTHERS, frames=100), small, shapes=-0.1)
    assert members(signs)[2] == (ROWS[small].tolist(), (Sign.FRAME, Sign.FIELD))


@pytest.mark.parametrize(
    ("rows", "changes"),
    [
        (LEFT, {"embeddings": 10}),
        (LEFT, {"embeddings": 10, "colours": 0.8, "shapes": -0.05}),
        (OTHERS, {"embeddings": 15}),
        (OTHERS, {"embeddings": 15, "colours": 0.8, "details": 0.06}),
        (~OTHERS, {"shapes": -0.04, "details": 0.06}),
    ],
    ids=["the left eyes", "a second field", "lesions", "blur", "a hazy edge"],
)
def test_what_an_eye_or_a_bad_shot_changes_is_no_source(camera, rows, changes):
    assert len(find_sources(shifted(camera, rows, **changes))) == 1


def test_dark_pictures_whose_field_was_misjudged_are_no_source(camera):
    dark = replace(camera, colours=camera.colours - 1.5 * OTHERS[:, None])
    assert len(find_sources(shifted(dark, OTHERS, shapes=0.05))) == 1


def test_a_source_is_found_behind_a_wider_gap_between_left_and_right_eyes(camera):
    signs = shifted(camera, OTHERS, embeddings=10, colours=0.3)
    signs.embeddings[LEFT, 1] += 30
    assert members(signs)[1][0] == ROWS[OTHERS].tolist()


def test_colour_places_what_is_not_embedded_and_nothing_places_what_is_not_measured(camera):
    signs = shifted(camera, OTHERS, embeddings=10, colours=0.45)
    signs.embeddings[-16:] = np.nan
    signs.details[0] = signs.colours[0] = signs.surrounds[0] = np.nan
    assert members(signs)[1][0] == ROWS[OTHERS][1:].tolist()


def test_the_first_component_follows_the_widest_difference(rng):
    vectors = rng.gamma(2, size=(60, 100)).astype(np.float16)
    vectors[:20, :50] += 10
    first = principal_components(vectors)(vectors)[:, 0]
    assert len({*np.sign(first[:20]), *-np.sign(first[20:])}) == 1
