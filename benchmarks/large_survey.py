"""The time that finding sources, checking for shortcuts and a split take in a large camera."""

import argparse
import tempfile
import time
from pathlib import Path

from tests.support.site import Site


def measure(count):
    """Runs inside the site. Half of the photographs get another frame."""
    from django.db.models import F

    from annotation.models import Camera, Photograph
    from benchmarks.large_round import build
    from learning.sources.moving import move_photographs
    from learning.sources.shortcuts import ShortcutCheck
    from learning.sources.survey import ask_for_survey, survey_camera

    build(count)
    Photograph.objects.alias(odd=F("pk") % 2).filter(odd=1).update(width=96)
    camera = Camera.objects.get()

    def timed(what, work):
        start = time.process_time()
        result = work()
        print(f"{what}: {time.process_time() - start:.2f} s of CPU")
        return result

    timed("Asking for the sources", lambda: ask_for_survey(camera))
    survey = timed("The worker's search of every photograph", lambda: survey_camera(camera))
    timed("The check of a round, report or gate", lambda: ShortcutCheck(camera).of_labels())
    wishes = {"project": camera.project, "ids": survey.sources[0].photographs, "to": "other"}
    timed(f"Moving {len(wishes['ids']):,}", lambda: move_photographs(actor=None, **wishes))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    size = parser.parse_args().size
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder) / "home")
        print(site.python(f"from benchmarks.large_survey import measure; measure({size})"))


if __name__ == "__main__":
    main()
