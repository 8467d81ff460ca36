"""Settings, URLs, the Celery app, and commands that span apps."""
