from typing import Any

from annotation.management.base import find_project
from learning.corrections.projects import delete_project, preview_deletion
from learning.management.correcting import CorrectionCommand


class Command(CorrectionCommand):
    help = "Delete a project and all that it holds. It cannot be undone."
    deletes = True

    def handle(self, *, project: str, **options: Any) -> None:
        preview = preview_deletion(project=find_project(project))
        if self.goes_ahead(preview, options, word=project):
            self.see_through(delete_project(actor=None, preview=preview))
            self.stdout.write("Deleted. Earlier backups still hold it.")
