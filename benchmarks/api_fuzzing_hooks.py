"""Loaded by Schemathesis. Made-up ids mostly end at a 404, so most cases get ones that exist."""

import json
import random
from pathlib import Path

import schemathesis

KNOWN = json.loads(Path("known.json").read_text())
OWN_ACCOUNT = "1"
chance = random.Random(0)


@schemathesis.hook
def before_call(context, case, kwargs):
    path = case.path_parameters or {}
    for name in path:
        # An `id` is named by the word before it, as in rounds/{id}.
        known = case.path.partition("/{id}")[0].rpartition("/")[2] if name == "id" else name
        is_own = name == "user_id" and str(path[name]) == OWN_ACCOUNT
        if known in KNOWN and (is_own or chance.random() < (0.95 if name == "slug" else 0.8)):
            path[name] = KNOWN[known]
    for fields in case.query, case.body:
        for name in KNOWN.keys() - {"slug"} if isinstance(fields, dict) else ():
            if name in fields and chance.random() < 0.6:
                fields[name] = KNOWN[name]


@schemathesis.hook
def after_call(context, case, response):
    with Path("replies.tsv").open("a") as replies:
        print(case.operation.label, response.status_code, sep="\t", file=replies)
