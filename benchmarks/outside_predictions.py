"""How long `import_predictions` takes for a sheet with two scores for every photograph.

A time is that of the whole command, with its start.
"""

import argparse
import random
import resource
import tempfile
import time
from pathlib import Path

from tests.support.site import Site

NAMES = """
    from annotation.models import FileName
    print(*FileName.objects.values_list("name", flat=True))
"""


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    size, rng = parser.parse_args().size, random.Random(0)
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder) / "home") as site:
        site.python(f"from benchmarks.large_project import build; build({size})")
        names, sheet = site.python(NAMES).split(), Path(folder) / "predictions.csv"
        rows = (f"{name},{rng.random():.6f},{rng.random():.6f}\n" for name in names)
        sheet.write_text("file,referable,any_dr\n" + "".join(rows))
        for _ in ("first", "again"):
            start, used = time.perf_counter(), processor_seconds()
            done = site.run("import_predictions", "study", sheet, "--name=Acme", "--threshold=0.5")
            print(
                f"{done.stdout.splitlines()[-1]} {time.perf_counter() - start:.1f} s, "
                f"with {processor_seconds() - used:.1f} s of processor time."
            )


if __name__ == "__main__":
    main()
