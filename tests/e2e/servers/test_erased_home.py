"""After an erasure, no file of the installation holds anything of the patient."""

import json
import sqlite3
from contextlib import closing

BUILD = """
    import json
    from django.core.files.storage import default_storage
    from django.core.files.uploadedfile import SimpleUploadedFile
    from django.db import connection
    from django.test.utils import setup_test_environment
    from annotation.models import Photograph
    from tests.integration.learning.conftest import Clinic
    from tests.support.cast import PROLIFERATIVE, Study
    from tests.support.exporting import lines, snapshot
    from tests.support.screened import stored_screening

    setup_test_environment()
    # Some builds of SQLite zero what is deleted, and others do not.
    connection.cursor().execute("PRAGMA secure_delete = off")
    study = Study(roles={"maria": ["manager"], "alice": ["grader"]}, policy="single")
    clinic = Clinic(study)
    details = {"patient": "Wren-4471", "visit": "1987-06-05", "attributes": {"a": "Wren-note"}}
    [pk] = clinic.add(1, name="Wren-left.jpg", **details)
    study.alice.grade(PROLIFERATIVE, comment="Wren-comment")
    clinic.add(3, graded=True, patient="Stays-1234")
    photograph = Photograph.objects.get(pk=pk)
    default_storage.save(photograph.original.name, photograph.original)

    screened = stored_screening(photograph.camera, study.maria.user)
    screened.screening.visits.update(patient=photograph.patient, label="Wren-screened")

    sheet = SimpleUploadedFile("a.csv", b"file,patient,eye\\nWren-left.jpg,Wren-4471,left\\n")
    upload = {"kind": "details", "sheet": sheet, "dry_run": True}
    assert study.maria.post("imports/", upload, format="multipart").status_code == 202
    snapshot(study.maria, "Labels")
    snapshot(study.maria, "Grades", level="grade", format="jsonl")
    snapshot(study.maria, "Set", format="zip")
    hidden = lines(study.maria, pseudonyms="true")[0]
    texts = ["Wren", "1987-06-05", photograph.sha256, photograph.fingerprint, hidden["file"]]
    traces = [text.encode() for text in texts]
    traces += [photograph.original.open().read()[-200:], clinic.vectors[pk].astype("f2").tobytes()]
    traces += [screened.original.open().read()[-200:]]
    traces += [default_storage.open(f"thumbnails/{photograph.original}").read()[-200:]]
    print(json.dumps([trace.hex() for trace in traces]))
"""


def test_an_erased_patient_is_nowhere_in_the_home_folder(site):
    def holding(trace):
        files = (file for file in site.home.rglob("*") if file.is_file())
        return [file for file in files if trace in bytes(file) + file.read_bytes()]

    traces = [bytes.fromhex(trace) for trace in json.loads(site.python(BUILD))]
    assert all(map(holding, traces))
    # A server's open connection keeps the write-ahead log from being deleted.
    with closing(sqlite3.connect(site.home / "retiloop.sqlite3")) as server:
        server.execute("SELECT count(*) FROM annotation_patient").fetchall()
        said = site.run("erase_patient", "study", "Wren-4471", input="erase\n").stdout
        assert "Snapshots to withdraw: Set, Grades, Labels." in said
        assert "Erasure 1 is complete" in said
        assert {trace: files for trace in traces if (files := holding(trace))} == {}
    assert holding(b"Stays-1234")
