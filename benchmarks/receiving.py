"""DCMTK's programs against the DICOM receiver, on loopback.

For each transfer syntax, `storescu` sends drawn photographs, the receiver is killed half way, and
what was not acknowledged is sent to a new one. Every photograph must end up in the study once.
Then full-size photographs are timed beside `storescp`, and a look at a large watched folder.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import django
from pydicom import uid

from imaging.synthetic import draw_fundus
from tests.support.site import Site, wait_for

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from learning.arrivals.dicom import SYNTAXES  # noqa: E402
from learning.arrivals.folders import WatchedFolder  # noqa: E402
from tests.support import dcmtk  # noqa: E402
from tests.support.screening import retina  # noqa: E402
from tests.support.services import free_port  # noqa: E402

BUILD = """
    from learning.arrivals.feeds import save_feed
    from learning.models import Feed
    from tests.support.cast import Study
    project = Study(roles={{}}).project
    for title in {titles}:
        feed = Feed(project=project, name=title, kind="dicom", destination="study")
        save_feed(actor=None, feed=feed, camera="eidon", ae_title=title, address="127.0.0.1")
"""
PLACED = """
    import json
    from annotation.models import FileName
    from learning.models import Arrival
    from tests.support.site import wait_for
    wait_for(lambda: not Arrival.objects.exclude(state="tray").exists(), 3600, pause=0.5)
    assert not Arrival.objects.exists(), Arrival.objects.first().reason
    print(json.dumps(list(FileName.objects.values_list("name", "photograph"))))
"""
FULL_SIZE = 2400


def write(folder, syntax, pictures):
    """A file for each picture, with the name that the receiver will give it."""
    folder.mkdir()
    files = []
    for number, picture in pictures:
        tags = {"PatientID": f"HN-{number}", "SOPInstanceUID": f"1.2.{number}"}
        files.append(folder / f"1.2.{number}.dcm")
        files[-1].write_bytes(dcmtk.encoded(picture, syntax, **tags))
    return files


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()


def send_with_kills(site, folder, count):
    """Each receiver finishes one syntax's files, and is killed in the middle of the next's."""
    sent, left = [], None
    for number, syntax in enumerate([*SYNTAXES, None]):
        with dcmtk.receiving(site) as (receiver, port):
            if left:
                title, files, earlier = left
                assert list(dcmtk.store(port, title, files, earlier)) == files
            if syntax is None:
                return sent
            seeds = range(number * count, (number + 1) * count)
            files = write(folder / syntax, syntax, ((seed, retina(seed=seed)) for seed in seeds))
            title, acknowledged = f"CAMERA{number}", []
            assert dcmtk.echo(port, title).returncode == 0
            assert "Not Recognized" in dcmtk.echo(port, "STRANGER").stderr
            for file in dcmtk.store(port, title, files, syntax):
                acknowledged.append(file)
                if len(acknowledged) == count // 2:
                    time.sleep(number / 1000)  # So that it dies at another step each time.
                    receiver.kill()
            assert count // 2 <= len(acknowledged) < count, len(acknowledged)
        # Of those that were acknowledged, only the first comes again.
        left, sent = (title, [files[0], *files[len(acknowledged) :]], syntax), sent + files
        sender = "DCMTK" if dcmtk.knows(syntax) else "pynetdicom"
        print(f"{len(acknowledged)} acknowledged before the kill, from {sender}: {syntax.name}")
    return sent


def check_kills(folder, count):
    site = new_site(folder / "kills")
    with ExitStack() as stack:
        for command in (["sweep"], ["worker", "short"], ["worker", "short"]):
            stack.enter_context(running(*site.program, *command, env=site.environment))
        sent = send_with_kills(site, folder, count)
        names, photographs = zip(*json.loads(site.python(PLACED)), strict=True)
    assert Counter(names) == Counter(file.name for file in sent)
    assert len(set(photographs)) == len(sent)
    print(f"All {len(sent):,} are in the study once, and the stranger was refused each time.")


def new_site(home):
    site = Site(home, RETILOOP_DICOM_ADDRESS=f"{dcmtk.HOST}:0", OMP_NUM_THREADS="1")
    site.python(BUILD.format(titles=[f"CAMERA{number}" for number in range(len(SYNTAXES))]))
    return site


def pictures_a_second(port, files, syntax):
    start = time.perf_counter()
    assert list(dcmtk.store(port, "CAMERA0", files, syntax)) == files
    return len(files) / (time.perf_counter() - start)


def time_receivers(folder, count):
    """The files differ only in their tags, which is enough for each to be written."""
    site, theirs = new_site(folder / "speed"), free_port()
    picture = draw_fundus(seed=0, dr=2, size=600).resize((FULL_SIZE, FULL_SIZE))
    (received := folder / "storescp").mkdir()
    storescp = [dcmtk.program("storescp"), "--quiet", "--accept-all", "-od", received, str(theirs)]
    with dcmtk.receiving(site) as (_, ours), running(*storescp, env=os.environ | dcmtk.QUICK):
        wait_for(lambda: dcmtk.echo(theirs, "CAMERA0").returncode == 0, what="storescp")
        for syntax in (uid.JPEGBaseline8Bit, uid.ExplicitVRLittleEndian):
            pictures = ((number, picture) for number in range(count + 1))
            first, *files = write(folder / f"full {syntax}", syntax, pictures)
            pictures_a_second(ours, [first], syntax)  # It loads the rest of its code.
            rates = [pictures_a_second(port, files, syntax) for port in (ours, theirs)]
            size = f"{first.stat().st_size / 1e6:.1f} MB"
            print(f"{syntax.name}, {size}: {rates[0]:.1f} a second; storescp {rates[1]:.1f}")


def time_watching(folder, count):
    for number in range(count):
        if number % 100 == 0:
            (inner := folder / f"watched/{number}").mkdir(parents=True)
        (inner / f"{number}.jpg").touch()
    watched = WatchedFolder(folder / "watched", "", is_seen=lambda *_: True)
    for now, what in enumerate(["every file", "", "its folders alone"]):
        start = time.process_time()
        watched.look(now)
        if what:
            took = 1000 * (time.process_time() - start)
            print(f"A look at {what}, with {count:,} files in folders of 100: {took:.0f} ms of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["kills", "speed"], default="kills")
    parser.add_argument("--photographs", type=int, help="200 a syntax with kills, and 30 for speed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.part == "kills":
            check_kills(Path(folder), options.photographs or 200)
        else:
            time_receivers(Path(folder), options.photographs or 30)
            time_watching(Path(folder), 100_000)


if __name__ == "__main__":
    main()
