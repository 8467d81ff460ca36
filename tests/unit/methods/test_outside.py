"""What an outside model's gaps can and cannot do to its recommendations."""

import numpy as np

from methods.decisions.outside import OutsideScreener, cleared_at_worst
from methods.decisions.places import Level, Places, truth_in
from methods.decisions.recommendations import Point, Rules
from methods.decisions.screener import Opinions
from methods.learners.examples import REFERABLE, UNGRADABLE

N = 2000


def test_withholding_answers_never_puts_a_wrong_recommendation_right():
    rng = np.random.default_rng(0)
    patients, eyes = rng.integers(N // 4, size=N), rng.choice(["left", "right"], N)
    fields = rng.choice(["disc", "macula"], N)
    places = Places.of(zip(patients, [""] * N, eyes, fields, strict=True))
    screener = OutsideScreener(Rules(), {point: {REFERABLE: 0.7} for point in Point}, [])
    truth, scores, rejected = rng.random(N) < 0.3, rng.random(N), rng.random(N) < 0.1

    def right(level, withheld):
        given = {REFERABLE: np.where(withheld, -np.inf, scores), UNGRADABLE: rejected & ~withheld}
        decided = screener.decide(Opinions(given, np.zeros(N)), places)[level]
        due = truth_in(decided.units, truth.astype(float))
        return cleared_at_worst(decided, due) != (due == 1)

    for level in Level:
        before, after = right(level, np.zeros(N, bool)), right(level, rng.random(N) < 0.3)
        assert not (after & ~before).any()
        assert (before & ~after).any()
