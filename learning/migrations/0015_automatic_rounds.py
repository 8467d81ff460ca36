from typing import Any

from django.db import migrations, models


def keep_rounds_manual(apps: Any, schema_editor: Any) -> None:
    """A project without a stored plan would otherwise take the new default."""
    plans, database = apps.get_model("learning", "ProjectPlan"), schema_editor.connection.alias
    projects = apps.get_model("annotation", "Project").objects.using(database)
    plans.objects.using(database).bulk_create(
        plans(project=project, labels_per_round=0, follows_default_preset=True)
        for project in projects.filter(plan=None)
    )


class Migration(migrations.Migration):
    dependencies = [
        ("learning", "0014_held_out_goal_follows_gate"),
    ]

    operations = [
        migrations.AddField(
            model_name="projectplan",
            name="follows_default_preset",
            field=models.BooleanField(
                default=False,
                help_text="Nobody has changed it. It was stored to keep its rounds manual.",
            ),
        ),
        migrations.AlterField(
            model_name="projectplan",
            name="labels_per_round",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="A round starts by itself after so many new labels. 0 is never. With none, that is five sixths of a batch, once a manager has started the camera's first round.",
                null=True,
            ),
        ),
        migrations.AlterField(
            model_name="round",
            name="labels_per_round",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="A round starts by itself after so many new labels. 0 is never. With none, that is five sixths of a batch, once a manager has started the camera's first round.",
                null=True,
            ),
        ),
        migrations.RunPython(keep_rounds_manual, migrations.RunPython.noop),
    ]
