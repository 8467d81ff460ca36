"""Keep what this version writes, for all later ones to open: `python -m tests.releases.make`.

It makes a folder named after the version, with a data folder, a backup of it, bundles, and what
they should give. Run it for each release. Never run it to make a failing test pass.
"""

import json
import shutil
import socket
import sqlite3
import sys
import tempfile
from contextlib import closing
from importlib import metadata
from pathlib import Path

from tests.support.site import ROOT, Site

LARGEST = 6_000_000


def make(folder):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "home").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(Path(scratch, "home"))
        bundle = folder / "model.safetensors"
        site.python(f"from tests.releases.study import build; build({str(bundle)!r})")
        site.run("backup", folder / "backup.tar")
        facts = site.python(f"from tests.releases.study import tell; tell({str(bundle)!r})")
        (folder / "expected.json").write_text(json.dumps(json.loads(facts), indent=1) + "\n")
        shutil.copytree(site.home / "files", folder / "home/files")
        with closing(sqlite3.connect(site.home / "retiloop.sqlite3")) as database:
            # Most tables have few rows, and each table and index takes a whole page.
            database.executescript("PRAGMA journal_mode=DELETE; PRAGMA page_size=512; VACUUM")
        shutil.copy(site.home / "retiloop.sqlite3", folder / "home")
        private = [scratch, str(ROOT), sys.prefix, f"{socket.gethostname()}:"]
        private.append((site.home / "secret-key").read_text())
    content = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert not [text for text in private if text.encode() in content]
    assert len(content) < LARGEST
    print(f"Wrote {len(content):,} bytes to {folder}")


if __name__ == "__main__":
    make(Path(__file__).with_name(metadata.version("retiloop")))
