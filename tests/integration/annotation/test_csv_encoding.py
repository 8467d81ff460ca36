"""A table is UTF-8 wherever it goes, with a byte-order mark only where Excel will open it."""

import html
import re
from codecs import BOM_UTF8

import pytest

from tests.support.cast import MILD, run_jobs
from tests.support.site import Site

PATIENT = "Zoë-환자"


def link(page, words):
    return html.unescape(re.search(rf'href="([^"]+)">\s*{words}', page.text)[1])


def test_every_pages_csv_is_the_apis_with_a_byte_order_mark(study):
    study.import_grades(study.add(patient=PATIENT).pk, MILD)
    maria = study.maria
    plain = maria.get("consensus.csv").getvalue()
    assert plain.startswith(b"photograph,")
    assert PATIENT.encode() in plain
    assert maria.get(link(maria.open(), "Download labels")).getvalue() == BOM_UTF8 + plain

    snapshot = maria.post("snapshots/", {"name": "Paper"}).json()
    run_jobs()
    assert maria.open(f"export/snapshots/{snapshot['id']}/").getvalue() == plain
    assert maria.get(link(maria.open("export/"), "For Excel")).getvalue() == BOM_UTF8 + plain
    assert maria.get("consensus.xlsx", excel="true").getvalue().startswith(b"PK")


@pytest.mark.slow
def test_a_command_prints_utf8_whatever_the_locale(tmp_path):
    # `check` opens no database, so the real entry point starts quickly.
    site = Site(tmp_path / "home", PYTHONIOENCODING="latin-1")
    code = f"from retiloop.cli import main; main(); print({PATIENT!a})"
    site.program = [site.program[0], "-c", code]
    assert site.run("check").stdout.endswith(f"{PATIENT}\n")
