from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("learning", "0018_bundle_formats"),
    ]

    operations = [
        migrations.AlterField(
            model_name="pick",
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
    ]
