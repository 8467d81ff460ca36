"""Exports of a patch model's predictions, through tiny real networks."""

import numpy as np
import pytest
from django.core.files.storage import default_storage

from annotation.models import Photograph
from learning.embeddings.store import Store
from learning.models import Embedding, Score
from tests.integration.learning.test_erasure import erase
from tests.integration.learning.test_field_masks import LEFT_HALF, put
from tests.integration.learning.test_model_exports import embeddings, predictions, scores_of
from tests.support.patches import TINY_POOL, add_discs, tiny_patches


@pytest.mark.slow
def test_missing_features_are_computed_and_let_go_and_every_gap_is_explained(
    clinic, settings, tmp_path
):
    settings.MEDIA_ROOT, study = tmp_path / "files", clinic.study
    clinic.plan(recipes=[TINY_POOL, tiny_patches()], batch_size=1, held_out_share=0)
    graded = add_discs(study, 8)
    version = clinic.run_round().version
    expected = scores_of(version)
    Embedding.objects.filter(photograph=graded[0]).delete()
    fresh, lost, aside, erased = add_discs(study, 4, graded=False)
    default_storage.delete(Photograph.objects.get(pk=lost).original.name)
    assert study.maria.post("photographs/set-aside/", {"ids": [aside]}).status_code < 300

    rows, arrays = predictions(study.maria), embeddings(study.maria)
    gaps = {lost: "unreadable", aside: "set_aside"}
    assert {pk: row["missing"] for pk, row in rows.items() if not row["referable"]} == gaps
    assert arrays["missing"].tolist() == [gaps.get(pk, "") for pk in rows]
    assert np.isnan(arrays["embeddings"]).any(axis=1).tolist() == [pk in gaps for pk in rows]
    assert {pk: float(rows[pk]["referable"]) for pk in graded} == pytest.approx(expected, abs=1e-4)
    with_features = version.camera.photographs.filter(
        Store(version.camera, tiny_patches()).embedded
    )
    assert set(with_features.values_list("pk", flat=True)) == set(graded[1:])
    page = study.maria.open("export/predictions/", camera="eidon", format="csv").text
    assert "1 set aside, 1 whose stored file cannot be read" in page

    assert put(study, f"photographs/{fresh}", LEFT_HALF).status_code == 200
    erase(study, photograph=erased)
    after = predictions(study.maria)
    assert after[fresh]["referable"] not in ("", rows[fresh]["referable"])
    assert erased not in after
    assert erased not in embeddings(study.maria)["photograph"]
    assert not Score.objects.filter(photograph=erased).exists()
