from django.apps import AppConfig


class RetiloopConfig(AppConfig):
    name = "retiloop"

    def ready(self) -> None:
        from retiloop.celery import app

        # `jobs` sends through whichever app is the default, from any thread.
        app.set_default()
