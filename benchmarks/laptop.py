"""The light install in a fresh environment: its size, and its speed and results beside `screen`.

The two commands take turns on the full-size originals. Each time includes the command's start.
"""

import argparse
import csv
import io
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

from benchmarks.cameras import DATA
from tests.e2e.installing.installed import sources
from tests.support.site import ROOT, Site


def install(folder):
    """As the manual says, but from a copy of the checkout, where pip leaves its build files."""
    for name in sources():
        (folder / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / "checkout" / name)
    venv.create(folder / "venv", with_pip=True, symlinks=True)
    python = folder / "venv" / "bin" / "python"
    pip = [python, "-I", "-m", "pip"]
    subprocess.run([*pip, "install", "--quiet", folder / "checkout" / "light"], check=True)
    held = subprocess.check_output([*pip, "list", "--format", "freeze"], text=True).lower()
    assert not any(f"{name}==" in held for name in ("torch", "django", "scipy")), held
    return python


def megabytes(folder):
    """On the disk, with pip and the compiled modules."""
    return 1024 * int(subprocess.check_output(["du", "-sk", folder]).split()[0]) / 1e6


def timed(command, environment, folder):
    """The CSV's rows, and the seconds, processor seconds and peak megabytes that they took."""
    began = time.perf_counter()
    with tempfile.TemporaryFile("w+") as notes:
        process = subprocess.Popen(
            command, env=environment, cwd=folder, stdout=subprocess.PIPE, stderr=notes, text=True
        )
        table = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
        notes.seek(0)
        assert not status, notes.read()
    figures = time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3
    return list(csv.DictReader(io.StringIO(table))), figures


def compare(ours, theirs):
    pairs = list(zip(ours, theirs, strict=True))
    scores = [name for name in theirs[0] if name.endswith("_probability")]
    largest = max(abs(float(a[name]) - float(b[name])) for a, b in pairs for name in scores)
    differing = sum(a["recommendation"] != b["recommendation"] for a, b in pairs)
    print(f"Largest difference in any of {len(scores)} probabilities: {largest:.4f}")
    print(f"Differing recommendations: {differing} of {len(pairs)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path, help="a model in the safetensors format")
    parser.add_argument("onnx", type=Path, help="the same model in ONNX")
    parser.add_argument("--photographs", type=Path, default=DATA / "originals")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python = install(folder)
        print(f"The environment takes {megabytes(folder / 'venv'):.0f} MB.", flush=True)
        commands = {
            "python -m inference": [python, "-I", "-m", "inference", options.onnx.resolve()],
            "screen": [sys.executable, ROOT / "manage.py", "screen", options.bundle.resolve()],
        }
        environment, tables = Site(folder / "home").environment, {}
        everything = options.photographs.resolve()
        for path in everything, min(everything.glob("*.jpg")):
            runs = {name: [] for name in commands}
            for _ in range(options.runs):
                for name, command in commands.items():
                    tables[name], figures = timed([*command, path], environment, folder)
                    runs[name].append(figures)
            print(f"Photographs: {len(tables['screen'])}; the median of {options.runs} runs")
            for name, figures in runs.items():
                wall, processor, memory = map(statistics.median, zip(*figures, strict=True))
                print(f"  {name}: {wall:.1f} s, {processor:.1f} s of processor, {memory:.0f} MB")
            if path == everything:
                compare(*tables.values())


if __name__ == "__main__":
    main()
