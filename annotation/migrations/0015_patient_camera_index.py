from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotation", "0010_marks_outline_and_cut_short")]

    operations = [
        migrations.AddIndex(
            model_name="photograph",
            index=models.Index(fields=["patient", "camera"], name="patient_camera"),
        )
    ]
