"""The manual's example and the client's other calls, against a real web server."""

import ast
import re
import subprocess
import sys

import pandas as pd
import pytest

from retiloop_client import Project, Refused, RetiloopError
from tests.support.cast import MODERATE, NORMAL
from tests.support.dicom import dicom
from tests.support.screening import retina
from tests.support.site import ROOT, Site

# One process makes the model and then does every queue's jobs, so that torch is loaded once.
WORKER = """
import time
from annotation.accounts.members import add_token
from tests.support.cast import Study, run_jobs
from tests.support.screening import train_and_promote
train_and_promote(study := Study())
print(add_token(actor=None, user=study.maria.user), flush=True)
while True:
    run_jobs()
    time.sleep(0.1)
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("client") / "home").migrated() as site:
        command = [*site.program, "shell", "--no-imports", "--command", WORKER]
        worker = subprocess.Popen(command, env=site.environment, cwd=ROOT, stdout=subprocess.PIPE)
        with worker:
            try:
                token = worker.stdout.readline().decode()
                yield {"SERVER": site.serve("web").url, "TOKEN": token}
            finally:
                worker.kill()


@pytest.fixture
def project(server):
    return Project(server["SERVER"], "study", token=server["TOKEN"], progress=False)


def test_the_manuals_example_uploads_a_folder_and_joins_predictions_to_labels(server, tmp_path):
    page = (ROOT / "docs" / "python-client.md").read_text()
    [code] = re.findall(r"```python\n(.*?)```", page, re.S)
    (tmp_path / "new").mkdir()
    retina(NORMAL, 1).save(tmp_path / "new" / "007_OD.jpg")
    retina(MODERATE, 2).save(tmp_path / "new" / "007_OS.jpg")
    known = server | {"PYTHONPATH": ROOT}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=known, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Uploading: 100%" in done.stderr
    outcomes, _, *rows, _, means = done.stdout.splitlines()
    assert outcomes == "{'added': 2}"
    scores = {tuple(row.split(",")[:2]): float(row.split(",")[2]) for row in rows}
    assert scores["007", "right"] < 0.5 < scores["007", "left"]
    assert ast.literal_eval(means)["no"] < 0.5 < ast.literal_eval(means)["yes"]


def test_a_sheet_gives_details_and_a_second_upload_stores_nothing_twice(project, tmp_path):
    (tmp_path / "März").mkdir()
    retina(NORMAL, 3).save(tmp_path / "März" / "ü 1.jpg")
    (tmp_path / "broken.jpg").write_text("not a picture")
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("file,patient,age\nMärz/ü 1.jpg,0042,061\nbroken.jpg,0043,1\n", "utf-8")

    def outcomes(**options):
        results = project.upload_folder(tmp_path, camera="nidek", sheet=sheet, **options)
        return {each["file"]: each["outcome"] for each in results}

    assert set(outcomes(dry_run=True).values()) == {"ready"}
    for expected in "added", "unchanged":
        with pytest.warns(UserWarning, match="broken.jpg is not a JPEG"):
            assert outcomes() == {"März/ü 1.jpg": expected, "broken.jpg": "failed"}
    table = pd.DataFrame(project.labels(camera="nidek", resolution=["final", "pending"]))
    assert table[["patient", "attribute:age"]].to_numpy().tolist() == [["0042", "061"]]
    with pytest.raises(RetiloopError, match="Say which camera"):
        project.upload_folder(tmp_path)


def test_grades_come_in_pages(project):
    paged = project.api.pages("projects/study/grades/", page_size=7)
    assert [row["photograph"] for row in paged] == [row["photograph"] for row in project.grades()]
    assert len(project.grades()) == 60


def test_a_folder_is_screened_a_patient_at_a_time(project, tmp_path):
    for folder in "right", "left":
        (tmp_path / folder).mkdir()
    retina(NORMAL, 4).save(tmp_path / "right" / "008.jpg")
    retina(MODERATE, 5).save(tmp_path / "left" / "008.jpg")
    for seed, (patient, eye) in enumerate([("009", "R"), ("010", "R"), ("009", "L")], 6):
        tagged = dicom(retina(NORMAL, seed), PatientID=patient, ImageLaterality=eye)
        (tmp_path / f"IM{seed}").write_bytes(tagged)

    def details(file):
        return {"patient": file.stem, "eye": file.parent.name} if file.suffix else {}

    results = project.screen_folder(tmp_path, camera="eidon", details=details)
    visits = pd.DataFrame(results.visits).set_index("patient")
    assert (visits.recommendation["008"], visits.screening.nunique()) == ("refer", 3)
    eyes = pd.DataFrame(results.eyes).groupby(["patient", "visit_id"]).eye.agg(set)
    assert eyes.tolist() == [{"right", "left"}, {"right", "left"}, {"right"}]
    files = pd.DataFrame(results.files).set_index("file")["probability:referable"]
    assert files["right/008.jpg"] < 0.5 < files["left/008.jpg"]
    with pytest.raises(Refused, match="no camera"):
        project.screen_folder(tmp_path, camera="kowa")
