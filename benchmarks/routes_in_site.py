"""The walk of `benchmarks.routes`, within a site's own process.

Routes come from the URL configuration, calls from the API's schema, forms and filters from the
pages, and commands from their parsers. Every change starts from the same database and files.
"""

import gc
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from subprocess import DEVNULL
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from django.apps import apps
from django.conf import settings
from django.contrib.messages import ERROR
from django.contrib.messages.storage.cookie import CookieStorage
from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandParser, get_commands, load_command_class
from django.db import connection
from django.test import RequestFactory
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import NoReverseMatch, Resolver404, resolve, reverse
from django.utils.html import strip_tags
from drf_spectacular.generators import SchemaGenerator

from benchmarks.html_forms import Page
from benchmarks.probe import Visitor, cost_of
from benchmarks.routes import CHANGING
from benchmarks.routes_inputs import OneOf, fillings, for_commands, known_values, start_work
from jobs.models import Job
from jobs.runner import run_job
from tests.integration.frontend.test_routes import routes
from tests.support.processes import descendants
from tests.support.site import DATABASE, ROOT

VIEWERS = ["maria", "root", "alice"]
"""A route is timed for the first of these whom it admits."""
TOO_SLOW_TO_REPEAT = 2
MOST_COMMAND_LINES = 8
IDLE_PATIENCE = 30
"""A command is given up after this many times the limit, by the clock on the wall."""
NOT_RUN = {
    **dict.fromkeys(["serve", "web", "worker", "sweep", "demo"], "runs until it is stopped"),
    **dict.fromkeys(["simulate", "train_starter", "test"], "reads no project"),
    "screen": "reads no project, and `laptop` times it",
    "restore": "needs an empty server, and `exports_and_backups` times it",
}


class OverLimit(BaseException):
    """Not an `Exception`, so that no handler of the product's takes it for its own."""


@dataclass
class Request:
    method: str
    address: str
    data: dict = field(default_factory=dict)
    as_form: bool = False
    headers: dict = field(default_factory=dict)

    def made_by(self, visitor):
        build = partial(visitor.factory.generic, self.method, headers=self.headers)
        if self.method == "GET":
            return build(f"{self.address}?{urlencode(self.data, doseq=True)}".rstrip("?"))
        if not self.as_form:
            return build(self.address, json.dumps(self.data, default=str), "application/json")
        data = {name: _uploaded(value) for name, value in self.data.items()}
        return build(self.address, encode_multipart(BOUNDARY, data), MULTIPART_CONTENT)


def _uploaded(value):
    if isinstance(value, list):
        return list(map(_uploaded, value))
    return SimpleUploadedFile(value.name, value.read_bytes()) if isinstance(value, Path) else value


def copy_site(source, target):
    """Stored files never change, so links to them will do."""
    shutil.rmtree(target / "files", ignore_errors=True)
    shutil.copytree(source / "files", target / "files", copy_function=os.link)
    for file in target.glob(f"{DATABASE}*"):
        file.unlink()
    for file in source / DATABASE, source / "secret-key":
        shutil.copy(file, target)


class Walk:
    def __init__(self, limit, left_out):
        self.limit, self.left_out = limit, left_out
        self.timed, self.refused, self.unread = {}, {}, set()
        self.views, self.changes = deque(), deque()
        """Each has a name, the requests to try for it, and by whom."""
        self.saved, self.inputs = settings.HOME / "saved", settings.HOME / "inputs"
        self.visitors = list(map(Visitor, VIEWERS))
        self.known = known_values(self.inputs)
        self.schema = SchemaGenerator().get_schema(public=True)
        # Waiting for the disk is not counted, and would take most of the walk's time.
        connection.settings_dict["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

    def save(self):
        connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.saved.mkdir(exist_ok=True)
        copy_site(settings.HOME, self.saved)

    def restore(self):
        connection.close()
        copy_site(self.saved, settings.HOME)
        cache.clear()

    def measure(self, work):
        """What `work` returns, or None if it was stopped at the limit, and what it cost."""

        def stop(*_):
            raise OverLimit

        connection.ensure_connection()
        rows, result = connection.connection.total_changes, None
        cost = {"seconds": self.limit, "stopped": True}
        signal.signal(signal.SIGPROF, stop)
        signal.setitimer(signal.ITIMER_PROF, self.limit)
        with suppress(OverLimit):
            seconds, queries, result = cost_of(work)
            signal.setitimer(signal.ITIMER_PROF, 0)
            rows = connection.connection.total_changes - rows if connection.connection else 0
            cost = {"seconds": seconds, "queries": queries, "rows": rows}
        return result, cost

    def attempt(self, name, requests, visitors=None):
        """Time the first of the requests that is accepted, and say whether one was."""
        for request in requests if name not in self.timed or name in self.unread else ():
            for visitor in visitors or self.visitors:
                sent, cost = self.measure(partial(visitor.send, request.made_by(visitor)))
                if not (why := sent and _refusal(sent[0])):
                    self.accept(name, request, visitor, sent, cost)
                    return True
                if name not in self.refused or not why.startswith(("403", "404")):
                    self.refused[name] = why
                if sent[0].status_code not in (403, 404):
                    break
        return False

    def accept(self, name, request, visitor, sent, cost):
        self.unread.discard(name)
        if name not in self.timed:
            first = cost["seconds"]
            if request.method == "GET" and first < TOO_SLOW_TO_REPEAT:
                cache.clear()  # Or Quality would be timed with its grades at hand.
                sent, cost = self.measure(partial(visitor.send, request.made_by(visitor)))
            self.record(name, None, cost | {"first": first, "bytes": sent[1] if sent else 0})
        if sent and sent[0].get("Content-Type", "").startswith("text/html"):
            self.follow(request.address, Page(sent[0].text), visitor)

    # Finding what there is to ask for.

    def in_address(self, parameters):
        fields = {name: {"type": "integer"} for name in parameters}
        return fillings(fields, parameters, self.known | {"slug": "study"})

    def addresses(self, name, parameters):
        for values in self.in_address(parameters):
            with suppress(NoReverseMatch):
                yield reverse(name, kwargs=values)

    def follow(self, address, page, visitor):
        """Note the page's forms and links. Those with a query are named by its parameters too."""
        for link in (urlsplit(urljoin(address, each)) for each in page.links):
            if not link.netloc and (name := _route(link.path)):
                query = dict(parse_qsl(link.query, keep_blank_values=True))
                name += f"?{'&'.join(sorted(query))}" if query else ""
                self.views.append((f"GET {name}", [Request("GET", link.path, query)], [visitor]))
        for form in page.forms:
            for button in form.buttons or [{}]:
                self.note_form(address, form, button, visitor)

    def note_form(self, address, form, button, visitor):
        given = form.attributes | button
        targets = [given.get(each) for each in ("formaction", "hx-post", "action")]
        target = urljoin(address, next(filter(None, targets), ""))
        method = "POST" if "hx-post" in given else given.get("method", "get").upper()
        sent, name = dict(form.sent), f"{method} {_route(urlsplit(target).path)}"
        if key := button.get("name"):
            sent[key] = button.get("value", "")
        # A confirmation is signed anew at each view, and would never be seen to be the same form.
        pressed = key if key in (None, "confirmation") else f"{key} {sent[key]}".strip()
        labels = [form.attributes.get("aria-label"), pressed]
        if label := ", ".join(filter(None, labels)) or (method == "GET" and "its form"):
            name += f" ({label})"
        headers = {"HX-Request": "true"} if "hx-post" in given else {}
        target = urlsplit(target).path if method == "GET" else target
        requests = (
            Request(method, target, sent | values, True, headers)
            for values in fillings(form.fields, form.required, self.known)
        )
        (self.views if method == "GET" else self.changes).append((name, requests, [visitor]))

    def calls(self):
        """Each method of each route of the API, with the requests to try."""
        for path, operations in self.schema["paths"].items():
            parameters = re.findall(r"{(\w+)}", path)
            addresses = [path.format(**values) for values in self.in_address(parameters)]
            addresses = list(filter(_route, addresses))
            for method, operation in operations.items() if addresses else ():
                requests = self.requests(method.upper(), addresses, operation)
                yield f"{method.upper()} {_route(addresses[0])}", requests, None

    def requests(self, method, addresses, operation):
        content = operation.get("requestBody", {}).get("content", {})
        body = self.described(next(iter(content.values()), {}).get("schema", {}))
        fields = {key: self.described(each) for key, each in body.get("properties", {}).items()}
        required = set(body.get("required", []))
        for each in operation.get("parameters", []):
            if each["in"] == "query" and each.get("required"):
                fields[each["name"]], required = each["schema"], required | {each["name"]}
        as_form = bool(content) and "application/json" not in content
        for values in fillings(fields, required, self.known):
            yield from (Request(method, address, values, as_form) for address in addresses)

    def described(self, schema):
        """The schema itself, where the API's only refers to it."""
        if parts := schema.get("allOf") or schema.get("oneOf"):
            return self.described(parts[0])
        if reference := schema.get("$ref"):
            return self.schema["components"]["schemas"][reference.rpartition("/")[2]]
        return schema

    # Walking.

    def walk_routes(self):
        """Pages that are timed already are read again, for the forms that they show now."""
        calls = list(self.calls())
        self.unread = {name for name in self.timed if re.fullmatch(r"GET [\w-]+", name)}
        for call in calls:
            (self.views if call[0].startswith("GET") else self.changes).append(call)
        described = {name.split()[1] for name, *_ in calls}
        pages = {name: list(self.addresses(name, each)) for name, each in routes()}
        pages = {name: addresses for name, addresses in pages.items() if name not in described}
        for name, addresses in pages.items():
            self.views.append((f"GET {name}", [Request("GET", each) for each in addresses], None))
        newest = _newest_job()
        while self.views:
            self.attempt(*self.views.popleft())
        self.run_jobs(after=newest)
        self.save()
        self.make_changes()
        # A form that no page showed is sent with the values that are known.
        plain = {name: each for name, each in self.known.items() if not isinstance(each, dict)}
        plain = {name: each[0] if type(each) is OneOf else each for name, each in plain.items()}
        for name, addresses in pages.items():
            if self.refused.get(f"GET {name}") == "405" and not self.reached(name):
                requests = [Request("POST", each, plain, as_form=True) for each in addresses]
                self.changes.append((f"POST {name}", requests, None))
        self.make_changes()
        self.views.clear()

    def make_changes(self):
        newest = _newest_job()
        while self.changes:
            name, *rest = self.changes.popleft()
            if self.attempt(name, *rest):
                self.run_jobs(after=newest)
                self.restore()

    def reached(self, route):
        return any(re.fullmatch(rf"\w+ {route}([? ].*)?", name) for name in self.timed)

    def run_jobs(self, *, after):
        """Time the jobs that have just been queued, with their parts, unless their tasks are."""
        if "jobs" in self.left_out:
            return
        queued = Job.objects.filter(pk__gt=after, whole=None).order_by("pk")
        jobs = {pk: f"job {task}" for pk, task in queued.values_list("pk", "task")}

        def work(pk):
            while job := Job.objects.with_parts(pk).ready().first():
                run_job(job.pk)
            job = Job.objects.get(pk=pk)
            return job.status != "done" and (job.error or "It waits for another job.")

        for pk, name in jobs.items() if set(jobs.values()) - self.timed.keys() else ():
            import_module("inference.encoders.embedder")  # A worker has loaded torch already.
            gc.freeze()
            self.record(name, *self.measure(partial(work, pk)))

    def record(self, name, error, cost):
        if error:
            self.refused[name] = error
        elif name not in self.timed:
            self.timed[name] = cost
            with settings.HOME.with_suffix(".log").open("a") as log:
                print(f"{cost['seconds']:.2f} s", name, cost, file=log)

    def run_commands(self):
        ours = {app.name for app in apps.get_app_configs() if Path(app.path).parent == ROOT}
        self.save()
        known = for_commands(self.known, self.inputs)
        for command, app in sorted(get_commands().items()):
            if app not in ours:
                continue
            self.refused[name := f"command {command}"] = NOT_RUN.get(command)
            lines = () if command in NOT_RUN else _command_lines(app, command, known)
            for words in islice(lines, MOST_COMMAND_LINES):
                known["file"][0].unlink(missing_ok=True)
                self.record(name, *self.run_command([command, *words]))
                if name in self.timed:
                    break
            self.restore()

    def run_command(self, words):
        """As a user does, so with its start-up, and with any processes that it starts."""
        before, errors = sum(os.times()[2:4]), self.inputs / "errors.txt"
        deadline = time.monotonic() + IDLE_PATIENCE * self.limit
        with errors.open("w") as file:
            child = subprocess.Popen(
                [sys.executable, ROOT / "manage.py", *words],
                **{"cwd": self.inputs, "stdin": DEVNULL, "stdout": DEVNULL, "stderr": file},
            )
        while child.poll() is None:
            family = [child.pid, *descendants(child.pid)]
            is_over = sum(map(_processor_time, family)) > self.limit
            if is_over or time.monotonic() > deadline:
                for pid in family:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                child.wait()
                return not is_over and "It did not end.", {"seconds": self.limit, "stopped": True}
            time.sleep(0.1)
        error = child.returncode and (
            errors.read_text().strip().rpartition("\n")[2] or "It failed."
        )
        return error, {"seconds": sum(os.times()[2:4]) - before}


def _processor_time(pid):
    """Its seconds, with those of its children that have ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return 0
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _newest_job():
    return Job.objects.latest("pk").pk


def _command_lines(app, command, known):
    load_command_class(app, command).add_arguments(parser := CommandParser(add_help=False))
    actions = {action.dest: action for action in parser._actions}
    fields = {name: {"enum": list(each.choices or [])} for name, each in actions.items()}
    required = {name for name, each in actions.items() if each.required}
    for values in fillings(fields, required, known):
        yield [word for name, value in values.items() for word in _words(actions[name], value)]


def _words(action, value):
    values = value if isinstance(value, list) else [value]
    return [*action.option_strings[:1], *([] if action.nargs == 0 else map(str, values))]


def _route(path):
    with suppress(Resolver404):
        return resolve(path).view_name


def _refusal(reply):
    """Why the request was not carried out, or None if it was."""
    text = "" if reply.streaming else reply.content.decode(errors="replace")
    if reply.status_code >= 400:
        return f"{reply.status_code} {text[:120] if text.startswith(('{', '[')) else ''}".strip()
    request = RequestFactory().get("/")
    request.COOKIES = {name: cookie.value for name, cookie in reply.cookies.items()}
    errors = [str(each) for each in CookieStorage(request) if each.level == ERROR]
    errors += re.findall(r'<ul class="errorlist.*?</ul>', text, re.S)
    return strip_tags(errors[0]).strip()[:120] if errors else None


def walk(limit, left_out, file):
    """Write each cost, and why any other route, method or command was not exercised."""
    walk, with_routes = Walk(limit, left_out), "routes" not in left_out
    if with_routes:
        walk.walk_routes()
    if "commands" not in left_out:
        walk.run_commands()
    if with_routes:
        start_work(walk.known)
        walk.known = known_values(walk.inputs)
        # A change that stored nothing may have something to do now.
        idle = [name for name, cost in walk.timed.items() if cost.get("rows") == 0]
        idle = {name: walk.timed.pop(name) for name in idle if name.startswith(CHANGING)}
        walk.walk_routes()
        walk.timed = idle | walk.timed
    missed = {
        name: why
        for name, why in walk.refused.items()
        if name not in walk.timed and not (name.startswith("GET") and why.startswith("405"))
    }
    named = {re.split("[ ?]", name)[1] for name in walk.timed | missed}
    unfound = {name for name, _ in routes()} - named if with_routes else ()
    missed |= dict.fromkeys(unfound, "No request was found for it.")
    Path(file).write_text(json.dumps([walk.timed, missed]))
