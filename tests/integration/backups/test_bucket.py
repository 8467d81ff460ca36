"""An S3 server that breaks off, refuses, or has lost a file."""

import pytest
from django.core.files.storage import default_storage

from annotation.models import DamagedOriginal
from tests.integration.learning.conftest import Clinic
from tests.support.cast import run_jobs
from tests.support.mock_s3 import MockS3


@pytest.fixture
def s3(settings):
    with MockS3() as server:
        settings.STORAGES = settings.STORAGES | {"default": server.storage}
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"breaks_off": True}, "broke off a download"),
        ({"refusal": (403, "AccessDenied")}, "s3:ListBucket"),
        ({"refusal": (404, "NoSuchBucket")}, "NoSuchBucket"),
    ],
)
def test_a_fault_of_the_store_is_an_outage_and_condemns_no_photograph(s3, study, fault, said):
    study.add()
    assignment = study.alice.next()
    study.alice.client.raise_request_exception = False
    vars(s3).update(fault)
    reply = study.alice.get(assignment["picture"])
    assert (reply.status_code, said in reply.json()["detail"]) == (503, True)
    assert not DamagedOriginal.objects.exists()
    assert study.alice.next()["id"] == assignment["id"]


@pytest.mark.parametrize("status", [404, 403])
def test_missing_keys_do_not_stop_an_erasure(s3, study, status):
    s3.status_when_missing = status
    clinic = Clinic(study)
    gone, _ = clinic.add(2, patient="P")
    clinic.add(1, patient="P")
    [kept] = clinic.add(1)
    shard, *_, kept_shard = [key for key in s3.objects if key.startswith("embeddings/")]
    photographs = study.project.photographs
    del s3.objects[shard], s3.objects[photographs.get(pk=gone).original.name]
    assert study.maria.get(f"photographs/{gone}/picture/").status_code == 409
    with pytest.raises(FileNotFoundError):
        default_storage.get_modified_time(shard)

    erasure = study.maria.post("erasures/", {"patient": "P", "confirm": True}).json()["id"]
    run_jobs()
    assert study.maria.get(f"erasures/{erasure}/").json()["status"] == "complete"
    holding_data = {key for key, content in s3.objects.items() if len(content) > 160}
    original = photographs.get(pk=kept).original.name
    assert holding_data == {original, f"thumbnails/{original}", kept_shard}
