"""How long after the submit key the next photograph is on screen, in Chromium, on a real server.

The clock starts at the key event's own time stamp. It stops when the frame after the one with
the new pixels begins, so it includes storing the grade, drawing, and handing that frame over.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.browser import launch_chromium, sign_in
from tests.support.site import ROOT, Site
from tests.support.workstation import Workstation

IDRID_PHOTOGRAPHS = 28
STOPWATCH = """() => {
    const root = document.querySelector("#workstation");
    const frame = () => new Promise(requestAnimationFrame);
    let pressedAt;
    addEventListener("keydown", (event) => pressedAt = event.timeStamp, true);
    // The id changes in the task that draws the picture, so the next frame is the first with it.
    window.nextPaint = () => new Promise((resolve) => {
        const before = root.dataset.assignment;
        new MutationObserver(async (_, observer) => {
            if (root.dataset.assignment === before) return;
            observer.disconnect();
            await frame();
            await frame();
            resolve(performance.now() - pressedAt);
        }).observe(root, {attributeFilter: ["data-assignment"]});
    });
}"""


def prepare(site, folders):
    """A project with all of the photographs, for each of two graders to read once."""
    site.python(
        "from django.test.utils import setup_test_environment; setup_test_environment()\n"
        "from tests.support.cast import Study; Study()"
    )
    for folder in folders:
        site.run("import_photographs", "study", folder, "--camera", folder.name)


def time_paints(browser, site, grader, pause):
    station = Workstation(sign_in(browser, site, grader), "study").wait()
    page, times = station.page, []
    page.evaluate(STOPWATCH)
    while True:
        page.wait_for_timeout(1000 * pause)
        page.evaluate("() => { window.painted = nextPaint(); }")
        station.press("Space", "Enter")
        milliseconds = page.evaluate("painted")
        if not station.assignment:
            page.context.close()
            return times
        times.append(milliseconds)
        station.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--pause", type=float, default=2, help="seconds spent on a photograph")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder) / "home") as site:
        sample = Path(folder) / "idrid"
        sample.mkdir()
        for path in sorted((options.data / "idrid" / "test").glob("*.jpg"))[:IDRID_PHOTOGRAPHS]:
            shutil.copy(path, sample)
        prepare(site, [options.data.resolve() / "originals", sample])
        site.serve()
        time.sleep(5)  # The workers are still starting.
        with launch_chromium(shutil.which("chromium")) as browser:
            for grader, pause in (("alice", options.pause), ("bob", 0)):
                times = time_paints(browser, site, grader, pause)
                print(
                    f"Pause of {pause:g} s: median {statistics.median(times):.0f} ms, 95th "
                    f"percentile {statistics.quantiles(times, n=20)[-1]:.0f} ms, n = {len(times)}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
