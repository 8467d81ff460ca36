from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0014_corrections")]

    operations = [
        migrations.AddIndex(
            model_name="photograph",
            index=models.Index(
                fields=[
                    *("camera", "state", "patient", "visit", "eye", "field", "consensus"),
                    *("draw", "drawn", "gold", "set_aside_reason", "id"),
                ],
                name="camera_census",
            ),
        ),
    ]
