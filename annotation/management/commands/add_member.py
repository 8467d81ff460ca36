from argparse import BooleanOptionalAction
from typing import Any

from django.core.management.base import CommandParser

from annotation.accounts.members import set_roles
from annotation.certification.course import Course
from annotation.management.base import RetiloopCommand, find_project, find_user
from annotation.models import Role


class Command(RetiloopCommand):
    help = "Give a person a role in a project, beside any that they hold."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("name")
        parser.add_argument("--role", choices=Role.values, action="append", required=True)
        parser.add_argument(
            "--trainee",
            action=BooleanOptionalAction,
            help="no live work until they pass the test; --no-trainee waives it",
        )

    def handle(self, *, name: str, role: list[str], trainee: bool | None, **options: Any) -> None:
        project, user = find_project(options["project"]), find_user(name)
        member = project.memberships.filter(user=user).first()
        roles = {*map(Role, role), *(member.roles if member else [])}
        member = set_roles(actor=None, project=project, user=user, roles=roles, trainee=trainee)
        self.stdout.write(f"{name}'s roles in {project.slug}: {', '.join(member.roles)}.")
        if member.trainee:
            self.stdout.write("They are a trainee, and get no live work until they pass the test.")
            if shortage := Course(member).shortage:
                self.stderr.write(shortage)
