import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0013_photograph_indexes"),
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="archived_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="project",
            name="deleted_at",
            field=models.DateTimeField(
                blank=True,
                help_text="The row stays, since its audit trail can never go.",
                null=True,
            ),
        ),
        migrations.CreateModel(
            name="ImportRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.UUIDField(help_text="The same for all of its attempts and uploads."),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("photographs", "Photographs"),
                            ("grades", "Grades"),
                            ("details", "Details"),
                            ("examinations", "Examinations"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "actor",
                    models.CharField(
                        blank=True, help_text="Empty for the command line.", max_length=150
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="import_records",
                        to="annotation.project",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="ImportedPass",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "replaced",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="annotation.readingrequest",
                    ),
                ),
                (
                    "request",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imported",
                        to="annotation.readingrequest",
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passes",
                        to="annotation.importrecord",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportedDetails",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("changes", models.JSONField(help_text="By column, its value before and after.")),
                (
                    "file_name",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.filename",
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="details",
                        to="annotation.importrecord",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="filename",
            name="import_record",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="file_names",
                to="annotation.importrecord",
            ),
        ),
        migrations.CreateModel(
            name="LabelWithdrawal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "of_cohort",
                    models.BooleanField(help_text="Then reports rest on them, and no model does."),
                ),
                (
                    "labelled_at",
                    models.DateTimeField(help_text="When the first of them was reached."),
                ),
                ("withdrawn_at", models.DateTimeField()),
                (
                    "camera",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="withdrawals",
                        to="annotation.camera",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Removal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ids", models.JSONField(help_text="Of the photographs that the preview covered.")),
                (
                    "previewed_at",
                    models.DateTimeField(help_text="A photograph with a later grade stays."),
                ),
                (
                    "done",
                    models.PositiveIntegerField(
                        default=0, help_text="How many of `ids` are dealt with."
                    ),
                ),
                (
                    "spared",
                    models.PositiveIntegerField(default=0, help_text="For their later grades."),
                ),
                (
                    "files",
                    models.JSONField(default=list, help_text="Those that are yet to be deleted."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("completed_at", models.DateTimeField(null=True)),
                (
                    "actor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="removals",
                        to="annotation.project",
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        help_text="If it is undone.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="removals",
                        to="annotation.importrecord",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="RemovedPhotograph",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.BigIntegerField(help_text="The id that it had.")),
                ("fingerprint", models.CharField(db_index=True, max_length=64)),
                ("sketch_key", models.BigIntegerField(db_index=True, null=True)),
                ("sketch", models.BinaryField(default=b"")),
                (
                    "binds_split",
                    models.BooleanField(help_text="Whether a model may have relied on its side."),
                ),
                ("labels", models.JSONField(help_text="The ids that its consensus rows had.")),
                (
                    "labelled_at",
                    models.DateTimeField(help_text="When it first had a label.", null=True),
                ),
                (
                    "seen_by",
                    models.JSONField(
                        help_text="The ids of those who can no longer grade it blind."
                    ),
                ),
                ("removed_at", models.DateTimeField()),
                (
                    "camera",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="annotation.camera",
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="removed_photographs",
                        to="annotation.patient",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="removed_photographs",
                        to="annotation.project",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="importrecord",
            constraint=models.UniqueConstraint(fields=("project", "key"), name="one_import_record"),
        ),
    ]
