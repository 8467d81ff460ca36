"""What the commands share: finding things by name, and telling a refusal plainly."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError

from annotation.accounts.members import user_named
from annotation.errors import Refusal
from annotation.models import Project, User
from annotation.projects.archiving import archived_projects, refuse_if_archived


class RetiloopCommand(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--no-color", "--force-color")
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if slug := options.get("project"):
                refuse_if_archived(self.__module__.rpartition(".")[2], slug in archived_projects())
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal) from refusal


def find_project(slug: str) -> Project:
    if project := Project.objects.filter(slug=slug).first():
        return project
    raise Refusal(f"There is no project “{slug}”. Make it with add_project.")


def find_user(name: str) -> User:
    if user := user_named(name):
        return user
    raise Refusal(f"There is no user “{name}”. Add them with add_user.")
