from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from methods.decisions.gate import Criteria, referable_patients_needed
from methods.selection.forecast import Effort, Pool, Prevalence, Range, forecast
from methods.selection.quota import Progress, quota_for_gate, quota_for_goal
from methods.selection.study import Clinic, Design, Study

CRITERIA = Criteria(sensitivity=0.95, specificity=0.8, lower_bound=0.85, referable_patients=50)
POOL = Pool(
    test_patients=3000,
    graded_ahead=0,
    training_photographs=30_000,
    validation_per_test=0,
    test_share=0.15,
    training_share=0.75,
)
ERROR = 0.05
READINGS = 2 + 2 * ERROR * (1 - ERROR)


def left(referable=50, prevalence=0.08, rule=quota_for_gate, **pool):
    return forecast(
        referable,
        Prevalence.known(prevalence),
        replace(POOL, **pool),
        Effort(2, READINGS, READINGS, seconds_per_reading=36),
        lambda batch, progress: rule(batch, 1 / 3, 1, progress),
        Progress(0, 0, 0),
    )


@pytest.mark.parametrize("measured", [False, True])
def test_the_patients_that_it_takes_are_the_quantiles_of_a_simulation(measured):
    rng = np.random.default_rng(0)
    shares = rng.beta(16.5, 184.5, 200_000) if measured else np.full(200_000, 0.08)
    simulated = np.quantile(50 + rng.negative_binomial(50, shares), [0.5, 0.025, 0.975])
    prevalence = Prevalence.measured(16, 200) if measured else Prevalence.known(0.08)
    found = prevalence.patients_until(50)
    assert [found.value, found.low, found.high] == pytest.approx(simulated, rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("prevalence", "goal"), [(0.08, None), (0.2, None), (0.2, 1000)])
def test_the_forecast_agrees_with_studies_that_are_replayed_round_by_round(prevalence, goal):
    rng = np.random.default_rng(0)
    truth = np.repeat(rng.random(1000) < 0.3, 2).astype(float)
    scores = special.expit(rng.normal(6 * truth - 3.8, 2.4))
    clinic = Clinic.of(scores, truth, np.arange(2000) // 2, np.tile(["left", "right"], 1000))
    design = Design(CRITERIA, 0.95, 0.95, 30, 1 / 3, goal, 0.10, 0.15, 10_000, ERROR)
    needed, spent = referable_patients_needed(CRITERIA), []
    for seed in range(40):
        study = Study(clinic.at_prevalence(prevalence), design, seed)
        while not study.can_be_judged:
            study.run_round()
        spent.append(study.readings().total())

    fixed_goal = {"rule": quota_for_goal, "validation_per_test": 2 / 3} if goal else {}
    # Both graders can be wrong at once, which makes a few more patients referable.
    readings = left(needed, prevalence + 2 * ERROR**2 * (1 - prevalence), **fixed_goal).readings
    assert readings.value == pytest.approx(np.median(spent), rel=0.08)
    assert np.mean([readings.low <= each <= readings.high for each in spent]) >= 0.85


def test_importing_what_it_advises_makes_a_small_pool_safe():
    small = left(test_patients=300)
    assert small.chance < 0.001
    for patients, chance in (
        (small.patients_to_import.value, 0.5),
        (small.patients_to_import.high, 0.975),
    ):
        grown = left(test_patients=300 + round(patients * POOL.test_share))
        assert grown.chance == pytest.approx(chance, abs=0.01)
    assert left(test_patients=49, prevalence=1).chance == 0
    assert left(test_patients=300, test_share=0).patients_to_import is None


def test_labels_that_exist_cost_nothing():
    assert left(referable=0).readings == left(graded_ahead=1).readings == Range(0, 0, 0)
    only_test = left(training_photographs=0)
    assert only_test.photographs == only_test.test_patients.map(lambda patients: 2 * patients)
    assert only_test.hours.value == pytest.approx(
        only_test.photographs.value * READINGS / 100, 0.01
    )
