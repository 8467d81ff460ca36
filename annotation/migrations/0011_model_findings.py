from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0010_marks_outline_and_cut_short"),
    ]

    operations = [
        migrations.AddField(
            model_name="readingrequest",
            name="model_findings",
            field=models.JSONField(
                help_text="By target, from a model that had never seen the patient.", null=True
            ),
        ),
        migrations.AddField(
            model_name="readingrequest",
            name="model_number",
            field=models.PositiveIntegerField(help_text="That model's version.", null=True),
        ),
        migrations.AlterField(
            model_name="consensus",
            name="resolution",
            field=models.CharField(
                choices=[
                    ("agreed", "Agreed"),
                    ("adjudicated", "Adjudicated"),
                    ("single", "Single grade"),
                    ("model_agreed", "Single grade, with which a model agreed"),
                    ("imported", "Imported"),
                    ("unresolved", "Unresolved"),
                    ("excluded", "Excluded"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="project",
            name="policy",
            field=models.CharField(
                choices=[
                    ("double", "Two graders, and an adjudicator when they differ"),
                    (
                        "triple",
                        "Three graders, a senior for two against one, excluded when all differ",
                    ),
                    ("positives", "One grader, and a second for every positive and some negatives"),
                    ("single", "A single grader"),
                    ("disagreements", "Two graders, or one in training where a model agrees"),
                ],
                default="double",
                max_length=20,
            ),
        ),
    ]
