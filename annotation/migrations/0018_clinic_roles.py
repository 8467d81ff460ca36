from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0017_webhooks"),
    ]

    operations = [
        migrations.AddField(
            model_name="membership",
            name="clinician",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="membership",
            name="operator",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
