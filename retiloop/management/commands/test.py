import os
import sys
from pathlib import Path

from django.core.management.base import BaseCommand


class Command(BaseCommand):
    help = (
        "Run the quick tests of a checkout. --all runs every test, with those that start servers "
        "and browsers or kill processes. --postgresql runs only the database tests, on PostgreSQL. "
        "Further arguments go to pytest, and a file or folder that they name is run whole."
    )

    def run_from_argv(self, argv: list[str]) -> None:
        os.chdir(Path(__file__).parents[3])
        os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
        # A file at a time, since the tests in one share their servers. Each keeps to one core.
        arguments = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
        # xdist would leave files with few tests to the end, and those are the slowest.
        arguments += ["--no-loadscope-reorder", *argv[2:]]
        os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        os.environ.setdefault("PYTHONHASHSEED", "0")  # Sets keep their order from run to run.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # The tests start hundreds of processes.
        os.environ.pop("PYTHONSAFEPATH", None)  # They import `tests` from the current folder.
        if "--postgresql" in arguments:
            arguments.remove("--postgresql")
            arguments += ["-p", "tests.support.on_postgresql"]
        os.execv(sys.executable, [sys.executable, "-m", "pytest", *arguments])
