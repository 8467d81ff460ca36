from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0012_traits_and_moves")]

    operations = [
        migrations.AddIndex(
            model_name="photograph",
            index=models.Index(fields=["patient", "camera"], name="patient_camera"),
        ),
        migrations.AddIndex(
            model_name="photograph",
            index=models.Index(fields=["camera", "state"], name="camera_state"),
        ),
    ]
