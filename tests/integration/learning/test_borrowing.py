from dataclasses import asdict, replace

import numpy as np
from sklearn.metrics import roc_auc_score

from annotation.models import Split
from learning.models import Embedding, Shard
from learning.versions.predictions import load_model
from tests.support.cast import MODERATE, NORMAL


def test_a_camera_with_no_labels_borrows_and_clears_nobody(clinic, study):
    clinic.add(30, graded=True)
    for split in Split.VALIDATION, Split.TEST:
        clinic.add(4, graded=True, split=split)
    pool = clinic.add(30, camera="nidek")
    round = clinic.run_round("nidek")

    assert "only borrowed labels: 30 from eidon" in round.notes["train"]
    assert "picked as the most informative (omedal)" in round.notes["select"]
    vectors = np.stack([clinic.vectors[pk] for pk in pool])
    scores = load_model(round.version).probabilities(vectors)["referable"]
    assert roc_auc_score(np.arange(30) % 2 == 0, scores) > 0.8
    assert (round.version.threshold, round.version.trained_on) == (0, [])
    assert study.maria.open(f"cameras/{round.camera_id}/").status_code == 200


def test_a_small_validation_set_decides_nothing_and_a_lenders_new_label_retrains(clinic):
    clinic.add(20, graded=True)
    clinic.add(6, graded=True, camera="nidek")
    clinic.add(6, graded=True, camera="nidek", split=Split.VALIDATION)
    round = clinic.run_round("nidek")
    assert "merges its own labels with 20 from eidon. Whether borrowing" in round.notes["train"]
    clinic.add(1, graded=True, split=Split.TEST)
    assert clinic.run_round("nidek").version.number == 1
    clinic.add(1, graded=True)
    assert clinic.run_round("nidek").version.number == 2


def test_own_labels_win_once_validation_shows_that_the_lender_misleads(clinic):
    for index, pk in enumerate(clinic.add(60)):
        clinic.grade(pk, MODERATE if index % 2 else NORMAL)
    clinic.add(20, graded=True, camera="nidek")
    clinic.add(24, graded=True, camera="nidek", split=Split.VALIDATION)
    round = clinic.run_round("nidek")
    sources = round.version.evaluation.sources
    assert "uses its own labels, and not the 60 from eidon. AUROC on" in round.notes["train"]
    assert sources.validation_auroc["borrowed"].value < 0.2
    assert sources.validation_auroc["own"] == round.version.evaluation.validation.auroc


def test_a_tuned_network_borrows_nothing_and_only_validation_sets_its_threshold(clinic):
    clinic.add(10, graded=True, camera="nidek")
    clinic.add(40, graded=True)
    frozen = clinic.run_round().version
    assert frozen.threshold > 0

    tuned = replace(frozen.recipes[0], weights="tuned.safetensors")
    for model in Shard, Embedding:
        model.objects.update(recipe_key=tuned.key)
    clinic.plan(recipes=[asdict(tuned)])
    version = clinic.run_round().version
    assert (version.evaluation.sources.lenders, version.threshold) == ({}, 0)
