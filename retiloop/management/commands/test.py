import os
import sys
from pathlib import Path

from django.core.management.base import BaseCommand


class Command(BaseCommand):
    help = (
        "Run the test suite of a checkout. With --postgresql, only its database tests, on "
        "PostgreSQL. Further arguments go to pytest."
    )

    def run_from_argv(self, argv: list[str]) -> None:
        os.chdir(Path(__file__).parents[3])
        os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
        arguments = argv[2:]
        if "--postgresql" in arguments:
            arguments.remove("--postgresql")
            arguments += ["-p", "tests.support.on_postgresql"]
        os.execv(sys.executable, [sys.executable, "-m", "pytest", *arguments])
