"""Every page, form, call, job and command at a small and a large size: the slowest, and growth.

    python -m benchmarks.routes --sizes 10000 100000
    python -m benchmarks.routes --shape varied

It finds what there is by itself, and names whatever it could not exercise. Times are processor
time. A page's is of its second view, with Django's cache emptied, unless the first took seconds.
"""

import argparse
import json
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.checkouts import CheckoutSite
from tests.support.site import ROOT

SLOW_PAGE = 0.5
WORTH_NAMING = 0.15
"""In seconds. Below this, growth is mostly noise."""
MARGIN = 1.5
"""By how much a cost must outgrow the project, to be named."""
CHANGING = ("POST", "PUT", "PATCH", "DELETE")
KINDS = {
    "Pages and calls that read": ("GET",),
    "Forms and calls that change something": CHANGING,
    "The jobs that these start": ("job",),
    "Commands, with their start-up": ("command",),
}


def measure(folder, options, size):
    """The costs by name, and by name why the rest have none."""
    furnished, home = (folder / f"{options.shape}-{size}{end}" for end in ("", "-walked"))
    site = partial(CheckoutSite, ROOT, RETILOOP_AMEND_SECONDS="1")
    if not (furnished / "furnished").exists():
        shutil.rmtree(furnished, ignore_errors=True)
        code = (
            f"from benchmarks.furnished_project import furnish; furnish({size}, {options.shape!r})"
        )
        site(furnished).python(code)
        (furnished / "furnished").touch()
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(furnished, home)
    home.with_suffix(".log").unlink(missing_ok=True)
    file = home.with_suffix(".json")
    arguments = options.limit, options.without, str(file)
    site(home).python(f"from benchmarks.routes_in_site import walk; walk{arguments}")
    shutil.rmtree(home)
    return json.loads(file.read_text())


def cell(cost):
    if not cost or cost.get("stopped"):
        return f"over {cost['seconds']} s" if cost else ""
    return f"{cost['seconds']:.2f} s" + (
        f", {cost['queries']} queries" if "queries" in cost else ""
    )


def print_table(title, names, walks):
    if names:
        print(f"\n| {title} |", *(f"{size:,} photographs |" for size in walks))
        print("|---" * (1 + len(walks)) + "|")
    for name in names:
        print(f"| `{name}` |", *(f"{cell(costs.get(name))} |" for costs in walks.values()))


def growth(small, large, measure):
    return max(large.get(measure, 0), 1) / max(small.get(measure, 0), 1)


def print_growth(names, walks):
    """Work that is stopped at the limit is taken to cost just that, so it can be missed here."""
    small, large, times = walks[min(walks)], walks[max(walks)], max(walks) / min(walks)
    faster, needless = [], []
    for name in names:
        if name in small and large[name]["seconds"] > WORTH_NAMING:
            grew = partial(growth, small[name], large[name])
            slower = large[name]["seconds"] / small[name]["seconds"]
            output = max(grew("bytes"), grew("rows"))
            has_output = "bytes" in large[name] and not large[name].get("stopped")
            if slower > MARGIN * times:
                faster.append(name)
            elif has_output and max(slower, grew("queries")) > output * times / 2:
                needless.append(name)
    print_table("Grows faster than the project", faster, walks)
    print_table("Grows with the project, though what it sends and stores does not", needless, walks)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--shape", choices=["plain", "varied"], default="plain")
    parser.add_argument("--limit", type=int, default=10, help="the seconds that anything may take")
    parser.add_argument("--without", nargs="+", default=[], choices=["routes", "jobs", "commands"])
    parser.add_argument("--slowest", type=int, default=12, help="how many of each kind to list")
    parser.add_argument("--keep", type=Path, help="a folder for the sites, to use again, and logs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as threads:
        folder = (options.keep or Path(scratch)).resolve()
        results = list(threads.map(partial(measure, folder, options), options.sizes))
    walks = {size: costs for size, (costs, _) in zip(options.sizes, results, strict=True)}
    largest = walks[max(walks)]
    names = sorted(largest, key=lambda name: -largest[name]["seconds"])
    for title, kinds in KINDS.items():
        own = [name for name in names if name.startswith(kinds)]
        print_table(f"{title}: {len(own)} timed", own[: options.slowest], walks)
    at_first = [n for n in names if largest[n].get("first", 0) > SLOW_PAGE >= largest[n]["seconds"]]
    if len(walks) > 1:
        print_growth(names, walks)
    requests = [cost for cost in largest.values() if "bytes" in cost]
    slow = sum(cost["seconds"] > SLOW_PAGE for cost in requests)
    print(f"\nOf {len(requests)} requests, {slow} took over {SLOW_PAGE} s.")
    print("So did the first view of:", *(f"`{n}` ({largest[n]['first']:.2f} s)" for n in at_first))
    print("\nNot exercised:\n")
    for name, why in sorted({k: v for _, missed in results for k, v in missed.items()}.items()):
        print(f"- `{name}`: {why}")


if __name__ == "__main__":
    main()
