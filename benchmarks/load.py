"""Many graders at once, on a large project, while rounds run: throughput, latency and integrity.

A grader's cycle is "next" and "submit", with no pause to look at the picture, so the server is
saturated. The pool has synthetic vectors and 2,000 labels, as in `large_round`. Rounds follow one
another for the whole time, and the first also embeds some photographs with the real network.
"""

import argparse
import json
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain, product
from pathlib import Path

import requests

from benchmarks.checkouts import CheckoutSite, add_first_release, checkouts
from tests.support import services
from tests.support.site import Api, wait_for

UNEMBEDDED = 20
UNDER_WAY = {"queued", "running"}
ANSWERS = [{"gradable": "yes", "dr": dr, "dme": "no", "other": "no"} for dr in "00002"]
GRADES = """
    import json
    from annotation.models import Grade
    columns = ["assignment", "request__photograph", "reader"]
    read = Grade.objects.exclude(reading__reader=None)
    print(json.dumps(list(read.values_list(*(f"reading__{c}" for c in columns))), default=str))
"""


def build(photographs, graders):
    """Runs inside the site. Prints the manager's token, and then the graders'."""
    from annotation.accounts.members import add_token, set_roles
    from annotation.models import Photograph, Project, Role, User
    from benchmarks import large_round
    from learning.models import Embedding

    large_round.build(photographs)
    Embedding.objects.filter(photograph__in=Photograph.objects.in_pool()[:UNEMBEDDED]).delete()
    people = [User.objects.create(username=f"grader{number}") for number in range(graders)]
    for user in people:
        set_roles(actor=None, project=Project.objects.get(), user=user, roles=[Role.GRADER])
    for user in [User.objects.get(username="maria"), *people]:
        print(add_token(actor=None, user=user))


def grade_until(deadline, api, seed, pause):
    """The acknowledged assignments, each cycle's seconds, and the errors."""
    rng, acknowledged, times, errors = random.Random(seed), [], [], []

    def post(path, expected, **body):
        reply = api.post(path, json=body)
        if reply.status_code != expected or reply.json().get("id", True) is None:
            raise requests.HTTPError(f"{reply.status_code} {reply.text[:200]}")
        return reply.json()

    while time.monotonic() < deadline:
        time.sleep(rng.uniform(0, 2 * pause))
        start = time.perf_counter()
        try:
            assignment = post("projects/study/queue/next/", 200)["id"]
            post(f"assignments/{assignment}/grade/", 201, answers=rng.choice(ANSWERS))
        except requests.RequestException as error:
            errors.append(str(error))
        else:
            acknowledged.append(assignment)
            times.append(time.perf_counter() - start)
    return acknowledged, times, errors


def run_rounds_until(deadline, api):
    """Each round's status and seconds. The deadline finds the last one under way."""
    rounds = []
    while time.monotonic() < deadline:
        start = time.monotonic()
        started = api.post("projects/study/rounds/", json={"camera": "eidon"})
        if started.status_code == 409:  # One has started by itself.
            time.sleep(1)
            continue
        address, status = f"projects/study/rounds/{started.json()['id']}/", "queued"
        while status in UNDER_WAY and time.monotonic() < deadline:
            time.sleep(1)
            status = api.get(address).json()["status"]
        rounds.append((status, time.monotonic() - start))
    return rounds


def measure(site, options):
    """Prints the figures, and says whether the run was faultless."""
    code = f"from benchmarks.load import build; build({options.photographs}, {options.graders})"
    tokens = site.python(code).split()
    manager, *graders = (Api(site.url or site.serve().url, token) for token in tokens)
    wait_for(lambda: manager.get("projects/study/rounds/").ok)
    for api in graders:  # So that a short run does not time the server's start.
        api.post("projects/study/queue/next/").raise_for_status()
    # The manager starts every round, and must not be overtaken.
    manager.patch("projects/study/plan/", json={"labels_per_round": 0}).raise_for_status()
    start = time.monotonic()
    deadline = start + options.seconds
    with ThreadPoolExecutor(len(tokens)) as threads:
        rounds = threads.submit(run_rounds_until, deadline, manager)
        shares = [
            threads.submit(grade_until, deadline, api, seed, options.pause)
            for seed, api in enumerate(graders)
        ]
        results = [share.result() for share in shares]
        seconds = time.monotonic() - start
    acknowledged, times, errors = ([*chain(*each)] for each in zip(*results, strict=True))

    stored = json.loads(site.python(GRADES))
    ours, theirs = Counter(acknowledged), Counter(assignment for assignment, *_ in stored)
    by_photograph = Counter(photograph for _, photograph, _ in stored)
    lost = (ours - theirs).total()
    surplus = (theirs - ours).total() + sum(max(0, count - 2) for count in by_photograph.values())
    surplus += len(stored) - len({(photograph, reader) for _, photograph, reader in stored})
    print(
        f"  {len(graders)} graders, {len(times):,} grades in {seconds:.0f} s: "
        f"{len(times) / seconds:.1f} a second\n"
        f"  next and submit: median {1000 * statistics.median(times):,.0f} ms, 95th percentile "
        f"{1000 * statistics.quantiles(times, n=20)[-1]:,.0f} ms, longest {max(times):.1f} s\n"
        f"  {len(errors)} errors, {lost} lost grades, {surplus} surplus grades\n"
        f"  rounds: {', '.join(f'{state} after {took:.0f} s' for state, took in rounds.result())}",
        *(f"  {count} times: {error}" for error, count in Counter(errors).most_common(5)),
        sep="\n",
        flush=True,
    )
    failed = {status for status, _ in rounds.result()} - {"done", *UNDER_WAY}
    return not (errors or lost or surplus or failed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photographs", type=int, default=100_000)
    parser.add_argument("--graders", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=120, help="of grading, in each run")
    parser.add_argument("--pause", type=float, default=0, help="mean seconds between cycles")
    kinds = ["sqlite", "postgresql"]
    parser.add_argument("--databases", nargs="+", choices=kinds, default=kinds)
    add_first_release(parser)
    options, faultless = parser.parse_args(), True
    for database, (name, checkout) in product(options.databases, checkouts(options).items()):
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            environment = {}
            if database == "postgresql":
                server = services.PostgreSQL(services.postgresql_programs())
                environment["DATABASE_URL"] = stack.enter_context(server)
                broker = services.Redis(shutil.which("redis-server"))
                environment["REDIS_URL"] = stack.enter_context(broker)
            print(f"{name} on {database}, {options.photographs:,} photographs:")
            site = stack.enter_context(CheckoutSite(checkout, Path(folder, "home"), **environment))
            faultless &= measure(site, options)
    sys.exit(not faultless)


if __name__ == "__main__":
    main()
