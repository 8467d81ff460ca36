"""How fast the consensus streams over HTTP, and in how much memory, beside Label Studio's export.

Every photograph has two grades and a label. A time runs from the request to the last byte, and is
the median of three. The memory is the web processes' highest peak, which Linux alone tells.
"""

import argparse
import re
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks import grading_loop
from tests.support.processes import running
from tests.support.site import Site

EXPORTS = ["consensus.csv", "consensus.jsonl"]
MORE = ["consensus.csv?pseudonyms=true", "consensus.csv?level=eye"]
COMPARED = 100_000


def download(api, export):
    """The seconds that it took, and the lines that came."""
    start = time.perf_counter()
    with api.get(f"projects/study/{export}", stream=True) as reply:
        reply.raise_for_status()
        lines = sum(block.count(b"\n") for block in reply.iter_content(1 << 16))
    return time.perf_counter() - start, lines


def peak_megabytes(site):
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in running(site, "gunicorn"))
    return max(int(re.search(r"VmHWM:\s+(\d+)", status).group(1)) for status in statuses) / 1024


def measure(size, *, more):
    """The slower format's seconds, and the peak of memory."""
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder) / "home") as site:
        site.python(
            f"from benchmarks.large_project import build; build({size}, graded=10, half_read=0)"
        )
        api = site.serve().api("maria")
        time.sleep(5)  # The workers are still starting.
        before, medians = peak_megabytes(site), []
        for export in EXPORTS:
            times, lines = zip(*(download(api, export) for _ in range(3)), strict=True)
            assert set(lines) == {size + export.endswith("csv")}, lines
            medians.append(statistics.median(times))
            print(f"Retiloop, {size:>9,} rows, {export}: {medians[-1]:.2f} s", flush=True)
        peak = peak_megabytes(site)
        print(f"Retiloop, {size:>9,} rows: a peak of {peak:.0f} MB, from {before:.0f} MB at rest")
        for export in MORE if more else ():
            print(f"Retiloop, {size:>9,} rows, {export}: {download(api, export)[0]:.2f} s, once")
    return max(medians), peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[COMPARED, 1_000_000])
    parser.add_argument("--label-studio", help="its program, from an environment of its own")
    parser.add_argument(
        "--grading-loop", action="store_true", help="that benchmark too, on one Label Studio run"
    )
    options = parser.parse_args()
    if options.label_studio and COMPARED not in options.sizes:
        parser.error(f"the comparison needs the size {COMPARED}")
    results = {size: measure(size, more=size == min(options.sizes)) for size in options.sizes}
    growth = results[max(results)][1] / results[min(results)][1]
    print(f"Memory, largest against smallest: {growth:.2f} times")
    if options.label_studio:
        output = grading_loop.run_label_studio(options.label_studio, COMPARED)
        peer = float(re.search(r"export \d+ rows ([\d.]+) s", output).group(1))
        ratio = peer / results[COMPARED][0]
        print(f"At {COMPARED:,}, Retiloop's slower format is {ratio:.0f} times as fast.")
    if options.grading_loop:
        grading_loop.main(["--label-studio", options.label_studio] if options.label_studio else [])


if __name__ == "__main__":
    main()
