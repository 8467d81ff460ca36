"""Feeds on a real site, with DCMTK and a browser. benchmarks/receiving.py sends many more."""

import shutil
import socket

from playwright.sync_api import expect
from pydicom import uid

from learning.arrivals.dicom import SYNTAXES
from tests.support import dcmtk
from tests.support.browser import sign_in
from tests.support.feeds import jpeg
from tests.support.processes import libraries, linux, running
from tests.support.screening import retina
from tests.support.serving import tokens
from tests.support.site import Site, wait_for

STUDY = """
    from learning.arrivals.feeds import save_feed
    from learning.models import Feed
    from tests.support.cast import ROLES, Study
    project = Study(roles={"maria": ROLES["maria"]}).project
    for name, settings in {
        "Room": {"kind": "dicom", "ae_title": "EIDON", "address": "127.0.0.1"},
        "Elsewhere": {"kind": "dicom", "ae_title": "NIDEK", "address": "192.0.2.1"},
    }.items():
        feed = Feed(project=project, name=name, destination="study")
        save_feed(actor=None, feed=feed, camera="eidon", **settings)
"""


def watch_a_folder_and_empty_its_tray(page):
    page.goto("/projects/study/import/")
    page.get_by_role("link", name="Feeds", exact=True).click()
    page.get_by_role("link", name="Watch a folder").click()
    for label, text in {"Name": "Share", "Folder": "..", "Pattern": "{patient}_{eye}"}.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_label("Camera", exact=True).fill("eidon")
    page.get_by_label("The study").check()
    expect(page.get_by_label("Operating point")).to_be_hidden()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("within the project's own")
    page.get_by_label("Folder", exact=True).clear()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved Share.")).to_be_visible()

    stray = page.get_by_role("form", name="IMG 1.jpg")
    wait_for(lambda: page.reload() and stray.count(), what="the tray", pause=1)
    expect(stray).to_contain_text("does not fit the pattern")
    stray.get_by_label("Patient").fill("HN-200")
    stray.get_by_role("button", name="Save and try again").click()
    expect(page.get_by_text("It is empty.")).to_be_visible()
    assert page.errors == []


@linux
def test_each_acknowledged_picture_outlives_a_kill_and_is_stored_once(need, browser, tmp_path):
    need(dcmtk.program("storescu") and shutil.which("openssl"), "DCMTK and openssl on PATH")
    (key, ours), theirs = dcmtk.certificate(tmp_path, "server"), dcmtk.certificate(tmp_path, "cam")
    tls = ["--enable-tls", *theirs, "--add-cert-file", ours]
    settings = {
        "RETILOOP_DICOM_ADDRESS": "127.0.0.1:0",
        "RETILOOP_DICOM_CERTIFICATE": str(ours),
        "RETILOOP_DICOM_KEY": str(key),
        "RETILOOP_DICOM_SENDERS_CA": str(theirs[1]),
        "RETILOOP_WATCH_ROOT": str(tmp_path / "cameras"),
    }

    def file(number, syntax):
        tags = {"PatientID": f"HN-{number}", "SOPInstanceUID": f"1.2.{number}"}
        path = tmp_path / f"{number}.dcm"
        path.write_bytes(dcmtk.encoded(retina(seed=number), syntax, **tags))
        return path

    plain = uid.ExplicitVRLittleEndian
    burst = [file(number, plain) for number in range(8)]
    one_each = {s: file(100 + n, s) for n, s in enumerate(filter(dcmtk.knows, SYNTAXES))}
    (tmp_path / "cameras/study").mkdir(parents=True)
    (tmp_path / "cameras/study/IMG 1.jpg").write_bytes(jpeg(200))

    with Site(tmp_path / "home", **settings) as site:
        [maria] = tokens(site, STUDY, "maria")
        with (
            dcmtk.receiving(site) as (receiver, port),
            socket.create_connection((dcmtk.HOST, port)),
        ):
            # The connection that says nothing holds up no other.
            assert dcmtk.echo(port, "EIDON", *tls).returncode == 0
            for stranger in ("OTHER", "NIDEK"):
                assert "Calling AE Title Not Recognized" in dcmtk.echo(port, stranger, *tls).stderr
            assert dcmtk.echo(port, "EIDON").returncode
            assert dcmtk.echo(port, "EIDON", "--anonymous-tls", "--add-cert-file", ours).returncode
            acknowledged = []
            for each in dcmtk.store(port, "EIDON", burst, plain, *tls):
                acknowledged.append(each)
                if len(acknowledged) == 3:
                    receiver.kill()
        assert len(acknowledged) >= 3
        assert "Refused 'OTHER' at 127.0.0.1" in site.log.read_text()

        maria.url, port = site.serve().url, site.printed(r"port (\d+), with TLS")
        again = [acknowledged[0], *(each for each in burst if each not in acknowledged)]
        assert list(dcmtk.store(port, "EIDON", again, plain, *tls)) == again
        for syntax, path in one_each.items():
            assert list(dcmtk.store(port, "EIDON", [path], syntax, *tls)) == [path], syntax.name

        watch_a_folder_and_empty_its_tray(sign_in(browser, site, "maria"))

        wait_for(lambda: not maria.get("projects/study/arrivals/").json()["count"], pause=0.5)
        stored = maria.get("projects/study/photographs/").json()["results"]
        sent = [f"HN-{path.stem}" for path in (*burst, *one_each.values())]
        assert sorted(each["patient"] for each in stored) == sorted([*sent, "HN-200"])
        children = [*running(site, "retiloop receive"), *running(site, "retiloop watch")]
        assert list(map(libraries, children)) == [set(), set()]
        assert "HN-" not in site.log.read_text()
