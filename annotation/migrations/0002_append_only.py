"""Triggers that keep grades and the audit trail from being rewritten.

SQLite drops a table's triggers when a migration rebuilds it, so such a migration must run
`guard` again. A test checks that they are in place.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

FORBIDDEN = [
    ("annotation_grade", "UPDATE"),
    ("annotation_auditentry", "UPDATE"),
    ("annotation_auditentry", "DELETE"),
]
REFUSE = """
CREATE OR REPLACE FUNCTION refuse_rewrite() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'This table is append-only.'; END $$
"""


def guard(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    create, action = (
        "CREATE TRIGGER IF NOT EXISTS",
        "BEGIN SELECT RAISE(ABORT, 'This table is append-only.'); END",
    )
    if editor.connection.vendor == "postgresql":
        editor.execute(REFUSE)
        create, action = "CREATE OR REPLACE TRIGGER", "EXECUTE FUNCTION refuse_rewrite()"
    for table, event in FORBIDDEN:
        editor.execute(
            f"{create} {table}_no_{event.lower()} BEFORE {event} ON {table} FOR EACH ROW {action}"
        )


class Migration(migrations.Migration):
    dependencies = [("annotation", "0001_initial")]
    operations = [migrations.RunPython(guard)]
