"""All that a server holds, read through its models and not through the backup's own code."""

import hashlib
import json
import subprocess
import sys
from contextlib import suppress
from dataclasses import is_dataclass

from django.apps import apps
from django.core.files.storage import default_storage
from pydantic import BaseModel

from annotation.typed_json import as_json
from tests.support.site import ROOT

PASSING = ("sessions.", "frontend.submission", "contenttypes.", "auth.permission")


def stored_names(folder=""):
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(folder)
        yield from (folder + name for name in files)
        for name in folders:
            yield from stored_names(f"{folder}{name}/")


def contents():
    """By table its rows, and by file its hash, as JSON would carry them."""
    found = {
        model._meta.label_lower: list(model._base_manager.order_by("pk").values())
        for model in apps.get_models(include_auto_created=True)
        if not model._meta.label_lower.startswith(PASSING)
    }
    entries = found["annotation.auditentry"]
    entries[:] = [entry for entry in entries if not entry["action"].startswith("backup.")]
    for name in stored_names():
        if name.startswith("thumbnails/"):  # A cache, which no backup holds.
            continue
        with default_storage.open(name) as file:
            found[name] = hashlib.sha256(file.read()).hexdigest()
    return json.loads(json.dumps(found, default=plain))


def plain(value):
    """Typed JSON is compared as JSON, since PostgreSQL keeps no order of keys."""
    return as_json(value) if isinstance(value, BaseModel) or is_dataclass(value) else str(value)


def unmigrated(site, code):
    """As `site.python`, without first making tables that a restore would only drop."""
    done = subprocess.run(
        [sys.executable, "-c", f"import django; django.setup(); {code}"],
        env=site.environment | {"DJANGO_SETTINGS_MODULE": "retiloop.settings"},
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
