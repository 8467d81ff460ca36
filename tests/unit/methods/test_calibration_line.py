import shutil
import subprocess

import numpy as np
import pytest
from scipy import special

from methods.stats.calibration import calibration_line

GLM = """
d <- read.table(file("stdin"), col.names = c("y", "p", "patient"))
ends <- function(fit, k) {
  scores <- rowsum(model.matrix(fit) * residuals(fit, "response"), d$patient)
  g <- nrow(scores)
  sandwich <- vcov(fit) %*% crossprod(scores) %*% vcov(fit) * g / (g - 1)
  coef(fit)[k] + c(0, -1, 1) * qt(0.975, g - 1) * sqrt(max(sandwich[k, k], vcov(fit)[k, k]))
}
fit <- function(formula) glm(formula, binomial, d, epsilon = 1e-14)
cat(format(c(ends(fit(y ~ offset(qlogis(p))), 1), ends(fit(y ~ qlogis(p)), 2)), digits = 15))
"""


def eyes(rng, patients, slope=1.0, intercept=0.0):
    """Two eyes for each patient, which are alike in their risk and mostly in their luck."""
    groups = np.arange(patients).repeat(2)
    logits = rng.normal(-1.5, 2, patients)[groups] + rng.normal(0, 0.5, 2 * patients)
    shared = rng.random(2 * patients) < 0.85
    luck = np.where(shared, rng.random(patients)[groups], rng.random(2 * patients))
    return luck < special.expit(intercept + slope * logits), special.expit(logits), groups


def test_the_line_and_its_intervals_are_those_of_rs_glm(need):
    program = need(shutil.which("Rscript"), "R (Debian's r-base-core)")
    rows = eyes(np.random.default_rng(0), 150, slope=0.6, intercept=-1)
    table = "".join(f"{y:d} {p:.17g} {patient}\n" for y, p, patient in zip(*rows, strict=True))

    theirs = subprocess.run([program, "-e", GLM], input=table, capture_output=True, text=True)

    line = calibration_line(*rows)
    ours = [end for e in (line.intercept, line.slope) for end in (e.value, e.low, e.high)]
    assert ours == pytest.approx([float(each) for each in theirs.stdout.split()], abs=1e-6)


@pytest.mark.slow
def test_intervals_cover_the_truth_though_fellow_eyes_are_alike():
    rng = np.random.default_rng(0)
    lines = [calibration_line(*eyes(rng, 150)) for _ in range(400)]
    assert np.mean([line.slope.low < 1 < line.slope.high for line in lines]) >= 0.93
    assert np.mean([line.intercept.low < 0 < line.intercept.high for line in lines]) >= 0.93


def test_copies_of_a_patients_photographs_do_not_narrow_the_intervals():
    rows = eyes(np.random.default_rng(0), 100)
    once, often = calibration_line(*rows), calibration_line(*(each.repeat(4) for each in rows))
    assert (often.slope.low, often.intercept.low) == pytest.approx(
        (once.slope.low, once.intercept.low)
    )


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("touching", [False, True])
def test_scores_that_separate_the_classes_have_an_intercept_and_no_slope(order, touching):
    probabilities = np.linspace(0, 1, 40)
    probabilities[20] = probabilities[20 - touching]
    line = calibration_line((np.arange(40) >= 20)[::order], probabilities, np.arange(40))
    assert line.slope is None
    assert line.intercept.low < 0 < line.intercept.high < np.inf


def test_one_overlap_gives_a_steep_slope_and_a_model_that_is_far_off_an_intercept_to_match():
    truth = np.arange(40) >= 20
    truth[[19, 20]] = True, False
    line = calibration_line(truth, special.expit(np.linspace(-13, -12, 40)), np.arange(40))
    assert line.intercept.value == pytest.approx(12.5)
    assert line.slope.low < 10 < line.slope.value < 100


def test_calls_other_scales_and_few_patients_have_no_line():
    truth, probabilities, groups = eyes(np.random.default_rng(0), 100)
    assert calibration_line(truth, probabilities.round(), groups) is None
    assert calibration_line(truth, 100 * probabilities, groups) is None
    assert calibration_line(truth, probabilities, np.where(truth, groups % 9, groups)) is None
    probabilities[:7] = np.nan
    assert calibration_line(truth, probabilities, groups).slope.n == 193
