import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0016_trainees"),
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", models.CharField(max_length=1000)),
                ("events", models.JSONField()),
                ("secret", models.CharField(max_length=100)),
                (
                    "old_secret",
                    models.CharField(
                        blank=True, help_text="It signs too, for a day.", max_length=100
                    ),
                ),
                ("secret_made_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "paused",
                    models.BooleanField(
                        default=False, help_text="Its events are kept, but not sent."
                    ),
                ),
                (
                    "failures",
                    models.PositiveIntegerField(
                        default=0, help_text="Attempts since the last success."
                    ),
                ),
                (
                    "busy_until",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="While a sweep sends to it, or leaves it to recover.",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        help_text="None for all.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="webhooks",
                        to="annotation.project",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.UUIDField(
                        default=uuid.uuid4,
                        help_text="Its id for receivers, which a restore cannot give out again.",
                    ),
                ),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("consensus.reached", "A photograph has a consensus"),
                            ("grading.urgent", "A grader reports an urgent finding"),
                            ("round.finished", "A round has finished"),
                            ("screening.finished", "A screening has its results"),
                            ("screening.updated", "A screening is brought up to date"),
                            ("screening.urgent", "A screening finds an urgent visit"),
                            ("screening.signed_off", "A clinician signs off or overrules a visit"),
                            ("screening.failed", "A screening has failed"),
                            ("webhook.test", "A test"),
                        ],
                        max_length=30,
                    ),
                ),
                ("data", models.JSONField()),
                (
                    "rank",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Urgent"), (1, "Ordinary"), (2, "Bulk")]
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("delivered", "Delivered"),
                            ("failed", "Failed"),
                        ],
                        default="waiting",
                        max_length=20,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                (
                    "last_attempts",
                    models.JSONField(default=list, help_text="Each one's `at` and `outcome`."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "queued_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Or last sent again by hand."
                    ),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "after",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        help_text="It is not sent until this job has ended.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "photograph",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.photograph",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.project",
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="annotation.webhook",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["webhook", "status", "rank", "due_at"], name="delivery_queue"
                    ),
                    models.Index(fields=["status", "queued_at"], name="delivery_by_age"),
                ],
            },
        ),
    ]
