from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0012_model_findings")]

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
