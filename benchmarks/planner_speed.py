"""How long the planner takes in a very large project."""

import argparse
import tempfile
from pathlib import Path
from statistics import median
from time import process_time

from benchmarks.cameras import enter


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photographs", type=int, default=100_000)
    parser.add_argument("--graded", type=int, default=5, help="of every ten")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        enter(Path(folder))
        from django.db.models import F

        from annotation.models import Camera, Patient, Photograph
        from benchmarks.large_project import build
        from learning.planning.planner import forecast_study
        from tests.support.graded import let_time_pass

        build(options.photographs, graded=options.graded, half_read=0, queued=False)
        let_time_pass()
        Patient.objects.update(split_given=False)
        patients = Patient.objects.alias(lot=F("group") % 100)
        patients.filter(lot__lt=25).update(split="validation")
        patients.filter(lot__lt=15).update(split="test")
        Photograph.objects.labelled().update(drawn=True)
        camera, times = Camera.objects.get(), []
        for _ in range(5):
            start = process_time()
            forecast_study(camera.project, camera, {})
            times.append(process_time() - start)
        print(f"{median(times) * 1000:.0f} ms of CPU")


if __name__ == "__main__":
    main()
