"""Thumbnails, Review, Quality, a policy's forecast and command start-up, beside the first release.

    git worktree add ../first-release 587b284
    python -m benchmarks.pages --first-release ../first-release

Times are processor time, so they leave out the network and waiting for the disk.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

from PIL import Image

from benchmarks.checkouts import CheckoutSite
from tests.support.site import ROOT

ORIGINALS = ROOT.parent / "shared/data/originals"
PROBE = Path(__file__).with_name("probe.py")
TURNS = [None, *(Image.Transpose[n] for n in ("FLIP_LEFT_RIGHT", "FLIP_TOP_BOTTOM", "ROTATE_180"))]
PAGES = {
    "40 JPEG thumbnails, first view": "thumbnails('jpeg', seen_before=False)",
    "40 JPEG thumbnails, again": "thumbnails('jpeg', seen_before=True)",
    "40 PNG thumbnails, first view": "thumbnails('png', seen_before=False)",
    "A montage's thumbnail, first view": "thumbnails('montage', seen_before=False)",
    "Review, with nothing to show": "page('alice', 'review/')",
    "Review, overruled in every ruling": "page('bob', 'review/')",
    "Forecast of a third grader": "forecast()",
    "Quality, a process's first view": "page('maria', 'quality/', times=1)",
    "Quality, after 20 more grades": "page('maria', 'quality/', grades_between=20)",
}
COMMANDS = [["--help"], ["add_token", "alice"], ["set_model", "--help"]]
BARE_DJANGO = """
import django, django.conf, django.core.management
django.conf.settings.configure(
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.admin"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3"}},
)
django.core.management.execute_from_command_line(["manage.py", "--help"])
"""


def make_pictures(folder):
    """Ten real photographs of 12 megapixels, turned four ways, and a montage of 100."""
    for name in ("jpeg", "png", "montage"):
        (folder / name).mkdir(parents=True)
    for number, (file, turn) in enumerate(product(sorted(ORIGINALS.glob("IDRiD*")), TURNS)):
        image = Image.open(file) if turn is None else Image.open(file).transpose(turn)
        image.save(folder / f"jpeg/{number}.jpg")
        image.save(folder / f"png/{number}.png", compress_level=1)
    montage = Image.new("L", (10_000, 10_000))
    montage.paste(image.getchannel("G"), (3000, 3500))
    montage.save(folder / "montage/montage.tif", compression="packbits")


def filled_site(checkout, home, count, pictures):
    site = CheckoutSite(checkout, home, RETILOOP_AMEND_SECONDS="1")
    if not (filled := home / "filled").exists():
        site.python(f"from benchmarks.large_project import build; build({count})")
        site.evaluate(f"add_rulings({count // 20})", PROBE)
        for folder in sorted(pictures.iterdir()):
            site.run("import_photographs", "study", folder, "--camera", folder.name)
        filled.touch()
    return site


def start_up(site, *arguments):
    """The median of three starts of Python, after one that may have to compile."""
    command, seconds = [sys.executable, *arguments], []
    for _ in range(4):
        child = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, env=site.environment, cwd=site.checkout
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        assert not child.returncode
        seconds.append(usage.ru_utime + usage.ru_stime)
    return statistics.median(seconds[1:]), None, usage.ru_maxrss / 1024


def cell(seconds, queries, megabytes):
    return f"{seconds:.3f} s, {f'{queries} queries, ' if queries else ''}{megabytes:.0f} MB"


def print_row(name, before, now):
    print(f"| {name} | {cell(*before)} | {cell(*now)} | {before[0] / now[0]:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-release", type=Path, required=True, help="a checkout of it")
    parser.add_argument("--photographs", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder for the sites, to use again")
    parser.add_argument("--only", default="", help="the rows whose name holds this text")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        if not (pictures := folder / "pictures").exists():
            # In a process of its own, or every later child would inherit this one's peak memory.
            with ProcessPoolExecutor(1) as other:
                other.submit(make_pictures, pictures).result()
        checkouts = {"first": options.first_release.resolve(), "now": ROOT}
        both = [
            filled_site(checkout, folder / name, options.photographs, pictures)
            for name, checkout in checkouts.items()
        ]
        print("| | First release | Now | Times as fast |\n|---|---|---|---|")
        for name, call in PAGES.items():
            if options.only in name:
                print_row(name, *(each.evaluate(call, PROBE) for each in both))
        for words in COMMANDS:
            if options.only in (name := f"Command `{' '.join(words)}`"):
                print_row(name, *(start_up(each, "manage.py", *words) for each in both))
        bare = start_up(both[0], "-c", BARE_DJANGO)
        print(f"\nDjango's own `--help`, with its admin and no other app: {cell(*bare)}")


if __name__ == "__main__":
    main()
