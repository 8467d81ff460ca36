import logging

from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in


class RetiloopConfig(AppConfig):
    name = "retiloop"

    def ready(self) -> None:
        from frontend.sessions import start_clocks
        from retiloop.celery import app

        user_logged_in.connect(start_clocks)
        # `jobs` sends through whichever app is the default, from any thread.
        app.set_default()
        # A library's warning can quote the file that it read, so it too goes by `retiloop.logs`.
        logging.captureWarnings(True)
