import django.db.models.deletion
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def guard(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Keep sign-offs from being rewritten. Run it again after rebuilding their table."""
    action = "BEGIN SELECT RAISE(ABORT, 'This table is append-only.'); END"
    if editor.connection.vendor == "postgresql":
        action = "EXECUTE FUNCTION refuse_rewrite()"
    editor.execute(
        "CREATE TRIGGER learning_signoff_no_update BEFORE UPDATE ON learning_signoff "
        f"FOR EACH ROW {action}"
    )


class Migration(migrations.Migration):
    dependencies = [
        ("learning", "0016_trainees"),
        ("annotation", "0002_append_only"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="screenedvisit",
            name="signed",
            field=models.BooleanField(
                default=False, help_text="Whether its last sign-off is of the result as it is now."
            ),
        ),
        migrations.CreateModel(
            name="SignOff",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("result", models.JSONField(help_text="The model's, as the clinician saw it.")),
                ("recommendation", models.CharField(max_length=100)),
                ("urgent", models.BooleanField()),
                (
                    "comment",
                    models.TextField(
                        blank=True, help_text="The reason, if it overrules the model."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "clinician",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "images",
                    models.ManyToManyField(related_name="sign_offs", to="learning.screenedimage"),
                ),
                (
                    "screening",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sign_offs",
                        to="learning.screening",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="screenedvisit",
            name="last_sign_off",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="learning.signoff",
            ),
        ),
        migrations.RunPython(guard, migrations.RunPython.noop),
    ]
