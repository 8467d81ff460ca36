"""docker-compose.yml without Docker: its very commands and environment, as plain processes.

What containers would give is stood in for: a folder of its own for /data, and a loopback port
for each service's name.
"""

import json
import re
import secrets
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import requests

from tests.support import services
from tests.support.site import ROOT, Site, wait_for

DOCKERFILE = (ROOT / "Dockerfile").read_text()
SECRETS = ("RETILOOP_SECRET_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD")


def instruction(name):
    return json.loads(re.search(rf"^{name} .*?(\[.*\])$", DOCKERFILE, re.M)[1])


def configure(compose, folder, settings, profile="gpu"):
    """`docker compose config`, with these settings in .env."""
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    place = ["--file", ROOT / "docker-compose.yml", "--project-directory", folder]
    command = [compose, *place, f"--profile={profile}", "config", "--format=json"]
    return subprocess.run(command, env={}, capture_output=True, text=True)


def fresh_secrets():
    return {name: secrets.token_hex(32) for name in SECRETS}


class Container(Site):
    def __init__(self, home, service, addresses):
        self.service, self.addresses = service, addresses | {"/data": str(home)}
        image = dict(re.findall(r"^ENV (?!PATH)(\w+)=(.*)$", DOCKERFILE, re.M))
        environment = image | service["environment"]
        super().__init__(home, **{name: self.here(text) for name, text in environment.items()})
        self.log = home.with_suffix(".log")
        home.mkdir()

    def here(self, text):
        places = "|".join(map(re.escape, self.addresses))
        return re.sub(places, lambda place: self.addresses[place[0]], text)

    def launch(self, command, **options):
        program, *arguments = map(self.here, command)
        command = [Path(sys.executable).with_name(program), *arguments]
        return subprocess.Popen(command, env=self.environment, cwd=self.home, **options)

    def start(self):
        with self.log.open("a") as log:
            command = [*instruction("ENTRYPOINT"), *self.service["command"]]
            self.server = self.launch(command, stdout=log, stderr=log)

    def healthy(self):
        own = self.service.get("healthcheck")
        return self.launch(own["test"][1:] if own else instruction("HEALTHCHECK")).wait() == 0

    def stop(self):
        if self.server:
            self.server.terminate()
            self.server.wait(30)


class Stack(ExitStack):
    """As `docker compose up --scale long=2`, all at once on an empty database."""

    NAMES = ("web", "long-1", "long-2", "short", "screening", "sweep")

    def up(self, folder, settings, *, compose, postgresql, redis):
        port = services.free_port()
        url = f"http://127.0.0.1:{port}"
        configured = configure(compose, folder, fresh_secrets() | {"RETILOOP_URL": url} | settings)
        assert configured.returncode == 0, configured.stderr
        defined = json.loads(configured.stdout)["services"]

        wanted = defined["postgres"]["environment"]
        owner = (wanted[f"POSTGRES_{name}"] for name in ("USER", "PASSWORD", "DB"))
        self.postgresql = services.PostgreSQL(
            postgresql, *owner, defined["postgres"]["command"][1:]
        )
        self.redis = services.Redis(redis, *defined["redis"]["command"][1:])
        self.enter_context(self.postgresql)
        self.enter_context(self.redis)
        addresses = {
            "postgres:5432": f"127.0.0.1:{self.postgresql.port}",
            "redis:6379": f"127.0.0.1:{self.redis.port}",
            "0.0.0.0": "127.0.0.1",
            "--port=8000": f"--port={port}",
            "http://127.0.0.1:8000/": f"{url}/",
        }
        self.containers = {
            name: Container(folder / name, defined[name.partition("-")[0]], addresses)
            for name in self.NAMES
        }
        for container in self.containers.values():
            self.enter_context(container).start()
        self.web, self.long = self.containers["web"], [self.containers[f"long-{n}"] for n in "12"]
        self.web.url = self.web.printed(f"({url})/ ")
        self.wait_until_well()

    def readiness(self):
        return requests.get(f"{self.web.url}/readyz", timeout=120)

    def wait_until_well(self):
        def well():
            for container in self.containers.values():
                assert container.server.poll() is None, container.log.read_text()
            return self.readiness().json() == {"ready": True, "detail": ""}

        wait_for(well, what="every service", pause=0.3)
