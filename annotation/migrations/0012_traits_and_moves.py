"""Add photographs' traits, and queue the measuring of those that are stored.

It reads every stored file, which is a worker's job and must not hold up the start.
"""

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def queue_measuring(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    photographs = apps.get_model("annotation", "Photograph").objects.order_by("project")
    for project_id in photographs.values_list("project", flat=True).distinct():
        apps.get_model("jobs", "Job").objects.create(
            task="annotation.measure_traits", queue="long", arguments={"project_id": project_id}
        )


class Migration(migrations.Migration):
    dependencies = [("annotation", "0011_model_findings"), ("jobs", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="MeasuredTraits",
            fields=[
                (
                    "photograph",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="measured",
                        serialize=False,
                        to="annotation.photograph",
                    ),
                ),
                ("traits", models.JSONField()),
            ],
        ),
        migrations.AddField(
            model_name="camera",
            name="moved_at",
            field=models.DateTimeField(
                help_text="When graded photographs were last moved into or out of it.", null=True
            ),
        ),
        migrations.RunPython(queue_measuring, migrations.RunPython.noop),
    ]
