"""Loaded by Schemathesis. Made-up ids mostly end at a 404, so most cases get ones that exist."""

import json
import random
from pathlib import Path

import schemathesis

from benchmarks.api_fuzzing import SHEET, picture

FILES = {"file": picture(40_000), "files": [picture(40_001)], "sheet": SHEET}
KNOWN = json.loads(Path("known.json").read_text())
OWN_ACCOUNT = "1"
chance = random.Random(0)


@schemathesis.hook
def before_call(context, case, kwargs):
    path = case.path_parameters or {}
    for name in path:
        # An `id` is known by a word of its address, as in rounds/{id}/cancel.
        words = reversed(case.path.split("/")) if name == "id" else [name]
        known = next((word for word in words if word in KNOWN), None)
        is_own = name == "user_id" and str(path[name]) == OWN_ACCOUNT
        if known and (is_own or chance.random() < (0.95 if name == "slug" else 0.8)):
            path[name] = KNOWN[known]
    case.query = with_known(case.query, KNOWN)
    case.body = with_known(case.body, KNOWN)
    if case.media_type == "multipart/form-data" and isinstance(case.body, dict):
        # Random bytes are no picture, and only DICOM can do without a camera.
        case.body = with_known({"camera": ""} | case.body, KNOWN | FILES)


def with_known(fields, known):
    if not isinstance(fields, dict):
        return fields
    names = (name for name in fields if name in known and name != "slug")
    return fields | {name: known[name] for name in names if chance.random() < 0.6}


@schemathesis.hook
def after_call(context, case, response):
    with Path("replies.tsv").open("a") as replies:
        print(case.operation.label, response.status_code, sep="\t", file=replies)
