import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0018_clinic_roles"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="grades_eyes",
            field=models.BooleanField(
                default=False, help_text="Whether any version of its protocol has graded by eye."
            ),
        ),
        migrations.AddField(
            model_name="readingrequest",
            name="eye_pass",
            field=models.ForeignKey(
                db_index=False,
                help_text="If it is graded as an eye, the pass that has the readings. That may be itself.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="annotation.readingrequest",
            ),
        ),
        migrations.AlterField(
            model_name="readingrequest",
            name="purpose",
            field=models.CharField(
                choices=[
                    ("manager", "Queued by a manager"),
                    ("reopened", "Reopened"),
                    ("doubted", "Read again, as a model doubted its label"),
                    ("regrouped", "Read again, as the eye's fields changed"),
                    ("batch", "Picked by a round"),
                    ("held_out", "Drawn for validation or test"),
                    ("reserve", "In a round's reserve"),
                    ("random", "Drawn at random"),
                    ("imported", "Imported"),
                    ("gold", "Gold check"),
                    ("repeat", "Repeat check"),
                    ("study", "Reader study"),
                    ("practice", "A trainee's practice"),
                    ("certification", "A trainee's test"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddIndex(
            model_name="readingrequest",
            index=models.Index(
                condition=models.Q(("eye_pass__isnull", False)),
                fields=["eye_pass"],
                name="eye_passes",
            ),
        ),
    ]
