import secrets

from django.conf import settings
from django.core.management.base import CommandError

from annotation.models import Project, User
from retiloop.demo_study import NEWCOMERS, SLUG, build_demo, draw_visits
from retiloop.management.commands import serve

TO_SCREEN = "to-screen"


class Command(serve.Command):
    help = "Serve a small study of drawn pictures, in a folder and database of its own."

    def prepare(self) -> None:
        if not settings.DEMO:
            raise CommandError("Start the demo as `retiloop demo`, so that it has its own data.")
        super().prepare()
        if not Project.objects.filter(slug=SLUG).exists():
            self.stdout.write("Drawing the demo's pictures. This happens once.")
            self.stdout.flush()
            draw_visits(settings.HOME / TO_SCREEN)
            build_demo()

    def announce(self, address: str) -> None:
        password = secrets.token_hex(5)
        for user in User.objects.filter(username__in=NEWCOMERS):
            user.set_password(password)
            user.save(update_fields=["password"])
        self.stdout.write(
            f"The demo is at {address}/ and keeps its data in {settings.HOME}\n"
            f"Sign in as demo, with the password {password}\n"
            "That account grades, adjudicates and trains models. To be the second grader of a new "
            "photograph, sign in as colleague with the same password.\n"
            f"Once a model is promoted, there are visits to screen in {settings.HOME / TO_SCREEN}"
        )
