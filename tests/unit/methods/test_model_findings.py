import numpy as np

from methods.decisions.second_reads import model_findings


def test_a_model_vouches_for_nothing_that_it_would_refer_at_less_than_even_odds():
    probabilities = {"referable": np.array([0.01, 0.2, 0.9]), "any_dr": np.array([0.6, 0.6, 0.9])}
    assert model_findings(probabilities, ["referable", "any_dr", "never_seen"], threshold=0.1) == {
        0: {"referable": "no", "any_dr": "yes", "never_seen": "no"},
        2: {"referable": "yes", "any_dr": "yes", "never_seen": "no"},
    }
