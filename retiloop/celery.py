"""The Celery app. It has one task, `jobs.run`, whose only argument is a job's id."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "retiloop.settings")

app = Celery("retiloop", include=["jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
