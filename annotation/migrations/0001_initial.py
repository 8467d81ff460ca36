import uuid

import django.contrib.auth.models
import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import annotation.models.projects


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Camera",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(allow_unicode=True)),
                ("name", models.CharField(max_length=50)),
            ],
            options={
                "ordering": ["slug"],
            },
        ),
        migrations.CreateModel(
            name="Consensus",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "resolution",
                    models.CharField(
                        choices=[
                            ("agreed", "Agreed"),
                            ("adjudicated", "Adjudicated"),
                            ("single", "Single grade"),
                            ("imported", "Imported"),
                            ("unresolved", "Unresolved"),
                            ("excluded", "Excluded"),
                        ],
                        max_length=20,
                    ),
                ),
                ("answers", models.JSONField()),
                ("covers", models.JSONField(help_text="The questions that were asked.")),
                ("targets", models.JSONField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Patient",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("identifier", models.CharField(blank=True, max_length=100)),
                (
                    "group",
                    models.BigIntegerField(
                        help_text="Shared by patients that a common picture shows to be one."
                    ),
                ),
                (
                    "split",
                    models.CharField(
                        choices=[
                            ("train", "Training"),
                            ("validation", "Validation"),
                            ("test", "Test"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "split_given",
                    models.BooleanField(default=False, help_text="By a sheet, and not by chance."),
                ),
                (
                    "moved_at",
                    models.DateTimeField(help_text="When the split last changed.", null=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(unique=True)),
                ("name", models.CharField(max_length=100)),
                ("seed", models.PositiveIntegerField(default=annotation.models.projects.new_seed)),
                (
                    "validation_share",
                    models.FloatField(
                        default=0.1,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                    ),
                ),
                (
                    "test_share",
                    models.FloatField(
                        default=0.15,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                    ),
                ),
                (
                    "policy",
                    models.CharField(
                        choices=[
                            ("double", "Two graders, and an adjudicator when they differ"),
                            (
                                "triple",
                                "Three graders, a senior for two against one, excluded when all differ",
                            ),
                            (
                                "positives",
                                "One grader, and a second for every positive and some negatives",
                            ),
                            ("single", "A single grader"),
                        ],
                        default="double",
                        max_length=20,
                    ),
                ),
                (
                    "held_out_policy",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("double", "Two graders, and an adjudicator when they differ"),
                            (
                                "triple",
                                "Three graders, a senior for two against one, excluded when all differ",
                            ),
                            (
                                "positives",
                                "One grader, and a second for every positive and some negatives",
                            ),
                            ("single", "A single grader"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "second_read_share",
                    models.FloatField(
                        default=0.1,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                    ),
                ),
                ("spare_adjudicator", models.BooleanField(default=False)),
                (
                    "supply",
                    models.CharField(
                        choices=[
                            (
                                "continue",
                                "The round's batch, then its reserve, then random photographs",
                            ),
                            ("batch", "The round's batch, and nothing more"),
                            ("everything", "Every photograph, in random order; rounds only train"),
                        ],
                        default="continue",
                        max_length=20,
                    ),
                ),
                ("graded_fields", models.JSONField(blank=True, default=list)),
                (
                    "gold_rate",
                    models.FloatField(
                        default=0,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(0.5),
                        ],
                    ),
                ),
                (
                    "repeat_rate",
                    models.FloatField(
                        default=0,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(0.5),
                        ],
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                (
                    "first_name",
                    models.CharField(blank=True, max_length=150, verbose_name="first name"),
                ),
                (
                    "last_name",
                    models.CharField(blank=True, max_length=150, verbose_name="last name"),
                ),
                (
                    "email",
                    models.EmailField(blank=True, max_length=254, verbose_name="email address"),
                ),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                (
                    "date_joined",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="date joined"
                    ),
                ),
                (
                    "link_issued_at",
                    models.DateTimeField(
                        blank=True,
                        help_text="Of the one link that can set their password.",
                        null=True,
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "link_issued_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "abstract": False,
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="Photograph",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("visit", models.CharField(blank=True, max_length=100)),
                (
                    "eye",
                    models.CharField(
                        blank=True, choices=[("right", "Right"), ("left", "Left")], max_length=5
                    ),
                ),
                ("field", models.CharField(blank=True, max_length=50)),
                ("attributes", models.JSONField(blank=True, default=dict)),
                (
                    "name",
                    models.CharField(
                        help_text="The first file name that it came under.", max_length=500
                    ),
                ),
                ("original", models.FileField(max_length=200, upload_to="")),
                ("sha256", models.CharField(help_text="Of the file.", max_length=64)),
                ("fingerprint", models.CharField(help_text="Of the pixels.", max_length=64)),
                ("width", models.PositiveIntegerField()),
                ("height", models.PositiveIntegerField()),
                (
                    "outline",
                    models.JSONField(
                        help_text="The retinal field, as `imaging.field` describes it."
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pool", "Not queued"),
                            ("queued", "In the queue"),
                            ("final", "Final"),
                            ("excluded", "Excluded"),
                            ("set_aside", "Field not graded"),
                        ],
                        default="pool",
                        max_length=20,
                    ),
                ),
                (
                    "draw",
                    models.BigIntegerField(help_text="Its visit's place in a fixed random order."),
                ),
                (
                    "drawn",
                    models.BooleanField(
                        default=False, help_text="Whether that order has reached it."
                    ),
                ),
                ("gold", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "camera",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="photographs",
                        to="annotation.camera",
                    ),
                ),
                (
                    "consensus",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="annotation.consensus",
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="photographs",
                        to="annotation.patient",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="photographs",
                        to="annotation.project",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="patient",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="patients",
                to="annotation.project",
            ),
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("grader", models.BooleanField(default=False)),
                ("adjudicator", models.BooleanField(default=False)),
                ("manager", models.BooleanField(default=False)),
                (
                    "entrusted",
                    models.BooleanField(
                        default=False,
                        help_text="They came by invitation, or through an admin or a command.",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="annotation.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("photographs", "Photographs"),
                            ("grades", "Grades"),
                            ("details", "Details"),
                        ],
                        max_length=20,
                    ),
                ),
                ("sheet", models.FileField(blank=True, max_length=200, upload_to="")),
                ("archive", models.FileField(blank=True, max_length=200, upload_to="")),
                (
                    "title",
                    models.CharField(
                        blank=True, help_text="Of the ZIP or the folder.", max_length=255
                    ),
                ),
                (
                    "names",
                    models.JSONField(
                        default=list, help_text="Of files that are yet to be uploaded."
                    ),
                ),
                ("options", models.JSONField(default=dict)),
                ("report", models.JSONField(default=dict)),
                ("results", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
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
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imports",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="imports",
                        to="annotation.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Download",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotation.project",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="camera",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="cameras",
                to="annotation.project",
            ),
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "actor",
                    models.CharField(
                        blank=True, help_text="Empty for the command line.", max_length=150
                    ),
                ),
                ("action", models.CharField(max_length=50)),
                ("photograph_id", models.BigIntegerField(db_index=True, null=True)),
                ("details", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "project",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="audit_entries",
                        to="annotation.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "stage",
                    models.CharField(
                        choices=[("grading", "Grading"), ("adjudication", "Adjudication")],
                        max_length=20,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("lapsed", "Lapsed"),
                            ("skipped", "Skipped"),
                            ("graded", "Graded"),
                            ("overtaken", "Overtaken"),
                        ],
                        max_length=20,
                    ),
                ),
                ("claimed_at", models.DateTimeField()),
                (
                    "ends_at",
                    models.DateTimeField(
                        help_text="When the lease runs out, or when it was ended."
                    ),
                ),
                (
                    "skip_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unsure", "I am not sure enough"),
                            ("known", "I know the patient or the case"),
                            ("display", "The picture does not display properly"),
                            ("other", "Another reason"),
                        ],
                        max_length=20,
                    ),
                ),
                ("skip_comment", models.TextField(blank=True)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to="annotation.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ProtocolVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("source", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="protocol_versions",
                        to="annotation.project",
                    ),
                ),
            ],
            options={
                "get_latest_by": "number",
            },
        ),
        migrations.CreateModel(
            name="ReaderStudy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reader_studies",
                        to="annotation.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reading",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slot", models.PositiveSmallIntegerField(default=1)),
                (
                    "stage",
                    models.CharField(
                        choices=[("grading", "Grading"), ("adjudication", "Adjudication")],
                        default="grading",
                        max_length=20,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("held", "Held"),
                            ("done", "Done"),
                            ("overtaken", "Overtaken"),
                        ],
                        default="open",
                        max_length=20,
                    ),
                ),
                ("rank", models.SmallIntegerField(help_text="Lower is sooner.")),
                (
                    "assignment",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="reading",
                        to="annotation.assignment",
                    ),
                ),
                (
                    "follows",
                    models.ForeignKey(
                        db_index=False,
                        help_text="A grader who has had this photograph, and whose search can pass it by.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="readings",
                        to="annotation.project",
                    ),
                ),
                (
                    "reader",
                    models.ForeignKey(
                        db_index=False,
                        help_text="Who holds or filled it. On an open reading, the only person who may.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grade",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "revision",
                    models.PositiveSmallIntegerField(default=0, help_text="An amendment adds one."),
                ),
                ("answers", models.JSONField()),
                (
                    "covers",
                    models.JSONField(
                        default=list, help_text="The questions of its sheet, if imported."
                    ),
                ),
                (
                    "earlier_grader",
                    models.CharField(
                        blank=True,
                        help_text="Who gave it in an earlier study, as its sheet says.",
                        max_length=150,
                    ),
                ),
                ("comment", models.TextField(blank=True)),
                (
                    "marks",
                    models.JSONField(
                        default=list, help_text="Points, as fractions of the rendition."
                    ),
                ),
                (
                    "seconds",
                    models.FloatField(help_text="How long the picture was on screen.", null=True),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "reading",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="grades",
                        to="annotation.reading",
                    ),
                ),
            ],
            options={
                "get_latest_by": "revision",
            },
        ),
        migrations.CreateModel(
            name="ReadingRequest",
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
                ("priority", models.SmallIntegerField(help_text="Lower is sooner.")),
                ("superseded", models.BooleanField(default=False, help_text="By a later pass.")),
                (
                    "referred",
                    models.BooleanField(
                        default=False, help_text="Needs a ruling, whatever the grades."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "photograph",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="requests",
                        to="annotation.photograph",
                    ),
                ),
                (
                    "protocol_version",
                    models.ForeignKey(
                        help_text="Fixed by the first reader, so that all of a pass answer the same questions.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="annotation.protocolversion",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="requests",
                        to="annotation.readerstudy",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="reading",
            name="request",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="readings",
                to="annotation.readingrequest",
            ),
        ),
        migrations.AddField(
            model_name="consensus",
            name="request",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="consensuses",
                to="annotation.readingrequest",
            ),
        ),
        migrations.AddField(
            model_name="assignment",
            name="request",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="assignments",
                to="annotation.readingrequest",
            ),
        ),
        migrations.CreateModel(
            name="UrgentFinding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("acknowledged_at", models.DateTimeField(null=True)),
                (
                    "acknowledged_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "grade",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, to="annotation.grade"
                    ),
                ),
                (
                    "photograph",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="urgent_findings",
                        to="annotation.photograph",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="urgent_findings",
                        to="annotation.project",
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="annotation.readingrequest"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FileName",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=500)),
                (
                    "folder",
                    models.CharField(
                        blank=True, help_text="What the name was within.", max_length=200
                    ),
                ),
                (
                    "camera",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="file_names",
                        to="annotation.camera",
                    ),
                ),
                (
                    "photograph",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="file_names",
                        to="annotation.photograph",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("photograph", "camera", "name", "folder"), name="one_file_name"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Exposure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "photograph",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exposures",
                        to="annotation.photograph",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("photograph", "user"), name="one_exposure")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="photograph",
            index=models.Index(fields=["project", "state", "draw"], name="project_draw"),
        ),
        migrations.AddIndex(
            model_name="photograph",
            index=models.Index(fields=["camera", "state", "draw"], name="camera_draw"),
        ),
        migrations.AddIndex(
            model_name="photograph",
            index=models.Index(fields=["camera", "consensus"], name="camera_labels"),
        ),
        migrations.AddIndex(
            model_name="photograph",
            index=models.Index(fields=["project", "field"], name="project_field"),
        ),
        migrations.AddIndex(
            model_name="photograph",
            index=models.Index(fields=["project", "sha256"], name="photograph_by_bytes"),
        ),
        migrations.AddIndex(
            model_name="photograph",
            index=models.Index(condition=models.Q(("gold", True)), fields=["project"], name="gold"),
        ),
        migrations.AddConstraint(
            model_name="photograph",
            constraint=models.UniqueConstraint(
                fields=("project", "fingerprint"), name="one_copy_of_a_picture"
            ),
        ),
        migrations.AddConstraint(
            model_name="photograph",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("consensus__isnull", False), ("state__in", ["final", "excluded"])),
                    models.Q(
                        ("consensus__isnull", True), ("state__in", ["pool", "queued", "set_aside"])
                    ),
                    _connector="OR",
                ),
                name="consensus_matches_state",
            ),
        ),
        migrations.AddIndex(
            model_name="patient",
            index=models.Index(fields=["project", "identifier"], name="patient_by_identifier"),
        ),
        migrations.AddIndex(
            model_name="patient",
            index=models.Index(fields=["project", "group"], name="patient_by_group"),
        ),
        migrations.AddIndex(
            model_name="patient",
            index=models.Index(fields=["project", "moved_at"], name="patient_by_move"),
        ),
        migrations.AddConstraint(
            model_name="patient",
            constraint=models.UniqueConstraint(
                condition=models.Q(("identifier", ""), _negated=True),
                fields=("project", "identifier"),
                name="one_patient_per_identifier",
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("project", "user"), name="one_membership"),
        ),
        migrations.AddConstraint(
            model_name="download",
            constraint=models.UniqueConstraint(fields=("project", "user"), name="one_download"),
        ),
        migrations.AddConstraint(
            model_name="camera",
            constraint=models.UniqueConstraint(
                fields=("project", "slug"), name="one_camera_per_slug"
            ),
        ),
        migrations.AddConstraint(
            model_name="protocolversion",
            constraint=models.UniqueConstraint(
                fields=("project", "number"), name="one_protocol_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="grade",
            constraint=models.UniqueConstraint(
                fields=("reading", "revision"), name="one_grade_per_revision"
            ),
        ),
        migrations.AddConstraint(
            model_name="readingrequest",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    models.Q(("purpose__in", ["gold", "repeat", "study"]), _negated=True),
                    ("superseded", False),
                ),
                fields=("photograph",),
                name="one_current_pass",
            ),
        ),
        migrations.AddIndex(
            model_name="reading",
            index=models.Index(
                fields=["project", "state", "stage", "reader", "follows", "rank", "id"],
                name="queue",
            ),
        ),
        migrations.AddConstraint(
            model_name="reading",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "overtaken"), _negated=True),
                fields=("request", "slot"),
                name="one_reading_per_slot",
            ),
        ),
        migrations.AddConstraint(
            model_name="reading",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "overtaken"), _negated=True),
                fields=("request", "reader"),
                name="one_reading_per_person",
            ),
        ),
        migrations.AddConstraint(
            model_name="reading",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("slot", 0), ("stage", "adjudication")),
                    models.Q(("slot__gt", 0), ("stage", "grading")),
                    _connector="OR",
                ),
                name="one_adjudication",
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                fields=["project", "state", "user", "ends_at"], name="assignments_of_person"
            ),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "overtaken"), _negated=True),
                fields=("request", "user", "stage"),
                name="one_assignment",
            ),
        ),
    ]
