import os
import sys
from pathlib import Path

from django.core.management.base import BaseCommand


class Command(BaseCommand):
    help = "Run the test suite of a checkout. Further arguments go to pytest."

    def run_from_argv(self, argv: list[str]) -> None:
        os.chdir(Path(__file__).parents[3])
        os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
        os.execv(sys.executable, [sys.executable, "-m", "pytest", *argv[2:]])
