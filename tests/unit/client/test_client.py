"""The client against a stand-in for the server, which fails in the ways that networks do."""

import subprocess
import sys

import numpy as np
import pytest
from pydicom import uid

import retiloop_client
from imaging import folders as servers_folders
from retiloop_client import Connection, OutcomeUnknown, Project, Refused, Unreachable, folders
from tests.support.dicom import dicom
from tests.support.receiver import Receiver
from tests.support.site import ROOT

HANG_UP = None
DONE = 200, {"ok": True}


def answering(*answers):
    answers = iter(answers)
    return Receiver(lambda _: next(answers))


def connect(server):
    return Connection(server.url, "key\n", pauses=[0, 0, 0])


@pytest.mark.parametrize("options", [{"method": "GET"}, {"method": "POST", "repeatable": True}])
def test_what_is_safe_to_repeat_is_tried_through_an_outage(options):
    with answering(HANG_UP, 502, (503, {"detail": "The disk is full."}), DONE) as server:
        assert connect(server).request(path="a/", **options).json() == {"ok": True}
    assert {each.headers["Authorization"] for each in server.received} == {"Token key"}
    with Receiver(lambda _: 504) as server, pytest.raises(Unreachable, match="504"):
        connect(server).request(path="a/", **options)
    assert len(server.received) == 4


@pytest.mark.parametrize(
    ("answer", "error"),
    [(HANG_UP, OutcomeUnknown), (504, OutcomeUnknown), ((503, {"error": "No."}), Refused)],
)
def test_a_change_that_may_have_arrived_is_not_sent_again(answer, error):
    with answering(answer, DONE) as server, pytest.raises(error):
        connect(server).request("POST", "a/")
    assert len(server.received) == 1


def test_a_change_is_sent_once_the_server_is_back(monkeypatch):
    with Receiver(lambda _: DONE, down=True) as server:
        monkeypatch.setattr(retiloop_client.connection.time, "sleep", lambda _: server.come_up())
        connect(server).request("POST", "a/", json=[1])
    assert [each.body for each in server.received] == [b"[1]"]


def test_pages_are_fetched_from_the_given_server_whatever_next_says():
    with Receiver() as other:
        first = {"next": f"{other.url}/api/v1/a/?cursor=x%3Ay&split=test", "results": [1, 2]}
        with answering((200, first), (200, {"next": None, "results": [3]})) as server:
            assert list(connect(server).pages("a/", split="test")) == [1, 2, 3]
    assert (server.received[1].path, other.received) == ("/api/v1/a/?cursor=x%3Ay&split=test", [])


def test_a_refusal_names_its_cause():
    faults = {"camera": ["This field is required."]}
    with answering((400, faults), (301, None, {"Location": "/new/?patient=7"})) as server:
        with pytest.raises(Refused, match=r"^camera: This field is required. \(HTTP 400\)$"):
            connect(server).request("POST", "a/")
        with pytest.raises(Refused, match=r"redirects to /new/ "):
            connect(server).request("POST", "a/")


def test_a_screening_whose_answer_is_lost_is_reported_and_the_others_go_on(tmp_path):
    for name in "1.jpg", "2.jpg":
        (tmp_path / name).write_bytes(b"picture")
    done = {"id": 9, "status": "done", "model": {"version": 1}, "eyes": [], "visits": []}
    done["results"] = [{"id": 1, "probabilities": {"referable": 0.5}}]
    answers = HANG_UP, (202, {"id": 9, "status": "queued"}), (200, done)
    with answering(*answers) as server, pytest.warns(UserWarning, match="1.jpg: The answer"):
        results = Project(server.url, "study", token="key").screen_folder(
            tmp_path, camera="eidon", details=lambda file: {"patient": file.stem}
        )
    assert [each.method for each in server.received] == ["POST", "POST", "GET"]
    assert ([*results.unscreened], results.files[0]["file"]) == (["1.jpg"], "2.jpg")


def test_it_finds_the_pictures_that_the_server_would(tmp_path):
    assert folders.SUFFIXES == servers_folders.SUFFIXES
    for name in "a/1.JPG a/._1.JPG .git/2.png __MACOSX/3.png a/b/IM1 DICOMDIR notes.txt".split():  # noqa: SIM905
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(128) + b"DICM" * ("." not in name))
    found = folders.find_pictures(tmp_path)
    assert [*found] == ["a/1.JPG", "a/b/IM1"]
    assert [*found.values()] == servers_folders.find_pictures(tmp_path)


@pytest.mark.parametrize(
    "syntax",
    [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian],
)
def test_a_dicom_file_tells_its_patient_in_any_syntax_and_a_cut_one_does_not(tmp_path, syntax):
    file = tmp_path / "IM1"
    file.write_bytes(dicom(np.zeros((8, 8), np.uint8), syntax=syntax, PatientID="009"))
    assert folders.tagged_patient(file) == "009"
    file.write_bytes(file.read_bytes()[:150])
    assert folders.tagged_patient(file) == ""


def test_it_imports_only_requests_tqdm_and_pydicom_beside_the_standard_library():
    code = """if True:
        import sys, requests, tqdm.auto, pydicom
        before = set(sys.modules)
        import retiloop_client
        print(*{name.partition(".")[0] for name in sys.modules.keys() - before})
    """
    imported = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert set(imported) - sys.stdlib_module_names == {"retiloop_client"}
