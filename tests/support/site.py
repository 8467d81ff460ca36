"""A real installation in a folder of its own: its commands, and `serve` as users start it."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
import textwrap
import time
from contextlib import closing
from functools import cache
from pathlib import Path

import requests

ROOT = Path(__file__).parents[2]
DATABASE = "retiloop.sqlite3"
PASSWORD = "a long pass phrase"


def wait_for(condition, seconds=120, what="the condition", pause=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(pause)
    return result


@cache
def migrated_database():
    """The bytes of a SQLite database with every table and no rows. Migrating takes seconds."""
    with tempfile.TemporaryDirectory() as home:
        Site(home).run("shell", "--no-imports", "--command", "pass")
        with closing(sqlite3.connect(Path(home, DATABASE))) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return Path(home, DATABASE).read_bytes()


class Site:
    def __init__(self, home, **environment):
        ours = ("RETILOOP_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "CELERY_")
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
        self.home = Path(home)
        own = {"RETILOOP_HOME": str(home), "RETILOOP_PRESET": "quick"}
        self.environment = inherited | own | environment
        self.checkout, self.program = ROOT, [sys.executable, ROOT / "manage.py"]
        self.server = self.url = None

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.stop()

    def run(self, *arguments, input="", check=True):
        done = subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.environment,
            cwd=self.checkout,
            input=input,
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stderr
        return done

    def migrated(self):
        """If the site has no folder yet, start it from a copy of a migrated database."""
        if not self.home.exists() and not {"DATABASE_URL", "RETILOOP_DEMO"} & {*self.environment}:
            self.home.mkdir(mode=0o700, parents=True)
            (self.home / DATABASE).touch(mode=0o600)
            (self.home / DATABASE).write_bytes(migrated_database())
        return self

    def python(self, code):
        """Run code against this site's database, and return what it prints."""
        self.migrated()
        return self.run("shell", "--no-imports", "--command", textwrap.dedent(code)).stdout

    def serve(self, command="serve", port=0, cwd=ROOT):
        self.log = self.home.with_name(f"{self.home.name}.log")
        with self.log.open("w") as log:
            self.server = subprocess.Popen(
                [*self.program, command, "--port", str(port)],
                env=self.environment,
                cwd=cwd,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        self.url = self.printed(r"(http://127\.0\.0\.1:\d+)/ ")
        requests.get(f"{self.url}/login/", timeout=60).raise_for_status()
        return self

    def printed(self, pattern):
        """The pattern's first group, once the server has printed it."""

        def search():
            assert self.server.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return wait_for(search, what=pattern).group(1)

    def stop(self):
        if self.server and self.server.poll() is None:
            self.server.send_signal(signal.SIGINT)
            self.server.wait(30)

    def api(self, name):
        return Api(self.url, self.run("add_token", name).stdout.strip())


class Api(requests.Session):
    """Takes addresses relative to /api/v1/, or from the site's root."""

    def __init__(self, url, token):
        super().__init__()
        self.url, self.trust_env = url, False
        self.headers["Authorization"] = f"Token {token}"
        self.last_asked = time.monotonic()

    def request(self, method, path, **options):
        # The server closes a connection after 2 s of silence, perhaps just as a request sets out.
        if time.monotonic() - self.last_asked > 1:
            self.close()
        self.last_asked = time.monotonic()
        prefix = "" if path.startswith("/") else "/api/v1/"
        return super().request(method, f"{self.url}{prefix}{path}", timeout=120, **options)
