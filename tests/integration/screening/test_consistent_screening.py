from learning.versions.predictions import load_model
from tests.support.cast import MODERATE, PROLIFERATIVE
from tests.support.screening import healthy_pair, retina, screen


def test_screening_shows_no_target_as_more_likely_than_one_that_it_implies(study):
    pictures = (*healthy_pair(), retina(MODERATE, seed=1003), retina(PROLIFERATIVE, seed=1004))
    reply = screen(study.maria, *pictures)
    assert "referable" in load_model(study.version).implications.of("vision_threatening")
    for row in reply["results"]:
        said = row["probabilities"]
        assert said["vision_threatening"] <= said["referable_dr"] <= said["referable"]
