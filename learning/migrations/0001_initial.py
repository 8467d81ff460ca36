import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import learning.models.plans


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("annotation", "0001_initial"),
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("recipes", models.JSONField()),
                ("heads", models.FileField(max_length=200, upload_to="")),
                (
                    "thresholds",
                    models.JSONField(help_text="For each target that it has a head for."),
                ),
                (
                    "trained_on",
                    models.JSONField(help_text="The ids of the camera's own consensus rows."),
                ),
                (
                    "digest",
                    models.CharField(
                        help_text="Of the recipe and every label used.", max_length=64
                    ),
                ),
                ("evaluation", models.JSONField()),
                (
                    "doubts",
                    models.JSONField(
                        default=list,
                        help_text="[photograph id, out-of-fold probability of its label], most doubted first.",
                    ),
                ),
                ("code_version", models.CharField(max_length=30)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "camera",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="annotation.camera",
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.CreateModel(
            name="Doubt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "probability",
                    models.FloatField(help_text="Of the label, from a model that had not seen it."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "consensus",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="doubt",
                        to="annotation.consensus",
                    ),
                ),
                (
                    "request",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="doubt",
                        to="annotation.readingrequest",
                    ),
                ),
                (
                    "sent_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="learning.modelversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ProjectPlan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("strategy", models.CharField(default="omedal", max_length=30)),
                (
                    "batch_size",
                    models.PositiveIntegerField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(500),
                        ],
                    ),
                ),
                (
                    "held_out_share",
                    models.FloatField(
                        default=0.3333333333333333,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(0.9),
                        ],
                    ),
                ),
                (
                    "held_out_goal",
                    models.PositiveIntegerField(
                        default=100,
                        help_text="Referable patients in validation and test, for each camera.",
                    ),
                ),
                (
                    "recipes",
                    models.JSONField(
                        default=learning.models.plans.default_recipes,
                        help_text="The ensemble's members.",
                    ),
                ),
                (
                    "fine_tune",
                    models.JSONField(
                        blank=True, default=dict, help_text="Empty for frozen networks."
                    ),
                ),
                (
                    "labels_per_round",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="A round starts by itself after so many new labels. 0 is never.",
                    ),
                ),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="plan",
                        to="annotation.project",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Round",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("strategy", models.CharField(default="omedal", max_length=30)),
                (
                    "batch_size",
                    models.PositiveIntegerField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(500),
                        ],
                    ),
                ),
                (
                    "held_out_share",
                    models.FloatField(
                        default=0.3333333333333333,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(0.9),
                        ],
                    ),
                ),
                (
                    "held_out_goal",
                    models.PositiveIntegerField(
                        default=100,
                        help_text="Referable patients in validation and test, for each camera.",
                    ),
                ),
                (
                    "recipes",
                    models.JSONField(
                        default=learning.models.plans.default_recipes,
                        help_text="The ensemble's members.",
                    ),
                ),
                (
                    "fine_tune",
                    models.JSONField(
                        blank=True, default=dict, help_text="Empty for frozen networks."
                    ),
                ),
                (
                    "labels_per_round",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="A round starts by itself after so many new labels. 0 is never.",
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "notes",
                    models.JSONField(default=dict, help_text="What each step has to say, by step."),
                ),
                (
                    "automatic",
                    models.BooleanField(default=False, help_text="Whether it started by itself."),
                ),
                (
                    "last_label",
                    models.BigIntegerField(
                        default=0, help_text="The camera's highest consensus id when it started."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "camera",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rounds",
                        to="annotation.camera",
                    ),
                ),
                ("jobs", models.ManyToManyField(related_name="+", to="jobs.job")),
                (
                    "version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rounds",
                        to="learning.modelversion",
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.CreateModel(
            name="Pick",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("manager", "Queued by a manager"),
                            ("reopened", "Reopened"),
                            ("doubted", "Read again, as a model doubted its label"),
                            ("batch", "Picked by a round"),
                            ("held_out", "Drawn for validation or test"),
                            ("reserve", "In a round's reserve"),
                            ("random", "Drawn at random"),
                            ("imported", "Imported"),
                            ("gold", "Gold check"),
                            ("repeat", "Repeat check"),
                            ("study", "Reader study"),
                        ],
                        max_length=20,
                    ),
                ),
                ("strategy", models.CharField(max_length=30)),
                (
                    "target",
                    models.CharField(
                        blank=True,
                        help_text="What the model was unsure of, if that was why.",
                        max_length=100,
                    ),
                ),
                ("score", models.FloatField(help_text="In the strategy's own unit.", null=True)),
                (
                    "photograph",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="picks",
                        to="annotation.photograph",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="picks",
                        to="learning.modelversion",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="picks",
                        to="learning.round",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Shard",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("recipe_key", models.CharField(max_length=16)),
                ("file", models.FileField(max_length=200, upload_to="")),
                (
                    "camera",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shards",
                        to="annotation.camera",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("recipe_key", models.CharField(max_length=16)),
                (
                    "photograph",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="embeddings",
                        to="annotation.photograph",
                    ),
                ),
                (
                    "shard",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="embeddings",
                        to="learning.shard",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tuning",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("recipe", models.JSONField(help_text="Of the pretrained network.")),
                ("recipe_key", models.CharField(max_length=16)),
                (
                    "digest",
                    models.CharField(
                        help_text="Of the settings and the training labels.", max_length=64
                    ),
                ),
                (
                    "known",
                    models.JSONField(
                        help_text="The ids of all training consensus rows when it began."
                    ),
                ),
                ("trained_on", models.JSONField(help_text="Those of them that it learns from.")),
                (
                    "validated_on",
                    models.JSONField(help_text="The consensus rows that say when to stop."),
                ),
                (
                    "losses",
                    models.JSONField(default=list, help_text="For each epoch, from 0: the start."),
                ),
                (
                    "loss",
                    models.FloatField(
                        help_text="The training loss of the epoch under way.", null=True
                    ),
                ),
                ("checkpoint", models.CharField(blank=True, max_length=200)),
                ("finished", models.BooleanField(default=False)),
                (
                    "weights",
                    models.CharField(
                        blank=True,
                        help_text="Empty if no epoch beat the start, or once deleted.",
                        max_length=200,
                    ),
                ),
                (
                    "camera",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tunings",
                        to="annotation.camera",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tunings",
                        to="learning.round",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Enquiry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(max_length=100)),
                (
                    "basis",
                    models.CharField(
                        help_text="When this changes, it is asked again.", max_length=100
                    ),
                ),
                ("answer", models.JSONField(null=True)),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("project", "subject"), name="one_enquiry_per_subject"
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(
                fields=("camera", "number"), name="one_version_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="round",
            constraint=models.UniqueConstraint(
                fields=("camera", "number"), name="one_round_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="pick",
            constraint=models.UniqueConstraint(fields=("round", "photograph"), name="picked_once"),
        ),
        migrations.AddConstraint(
            model_name="embedding",
            constraint=models.UniqueConstraint(
                fields=("photograph", "recipe_key"), name="embedded_once"
            ),
        ),
    ]
