import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0010_marks_outline_and_cut_short"),
        ("learning", "0011_patch_heatmaps"),
    ]

    operations = [
        migrations.CreateModel(
            name="Score",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("probabilities", models.JSONField(help_text="By target.")),
                (
                    "turned_away",
                    models.CharField(blank=True, help_text="Why, if it is.", max_length=20),
                ),
                (
                    "field_mask",
                    models.TextField(
                        blank=True,
                        help_text="The override that was in force. Under another, the score is void.",
                    ),
                ),
                (
                    "photograph",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.photograph",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="learning.modelversion",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("photograph", "version"), name="scored_once")
                ],
            },
        ),
    ]
