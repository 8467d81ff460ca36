from typing import Any

from django.core.management.base import CommandParser
from tqdm import tqdm

from annotation.chunks import in_chunks
from annotation.files import DamagedFile
from annotation.management.base import RetiloopCommand, find_project
from annotation.photographs.renditions import rendition
from imaging.errors import UnreadablePicture


class Command(RetiloopCommand):
    help = (
        "Draw the thumbnails that a project lacks. After an upgrade, a restore or a change of "
        "field mask, each is otherwise drawn when it is first shown."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")

    def handle(self, *, project: str, **options: Any) -> None:
        photographs = find_project(project).photographs.select_related("camera")
        ids, ready = list(photographs.values_list("pk", flat=True)), 0
        # In chunks, since a query that stayed open for hours would keep the database's log growing.
        for chunk in in_chunks(tqdm(ids, unit=" photographs", disable=None, leave=False), 50):
            for photograph in photographs.filter(pk__in=chunk):
                try:
                    rendition(photograph, "thumbnail")
                    ready += 1
                except (DamagedFile, UnreadablePicture) as problem:
                    self.stderr.write(f"{photograph} has none: {problem}")
        self.stdout.write(f"Photographs with a thumbnail: {ready:,} of {len(ids):,}.")
