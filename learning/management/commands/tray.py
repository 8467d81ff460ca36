from typing import Any

from django.core.management.base import CommandParser

from annotation.errors import Refusal
from annotation.importing.report import counted
from annotation.management.base import RetiloopCommand, find_project
from annotation.models import Project
from annotation.projects.archiving import refuse_if_archived
from learning.arrivals import tray
from learning.arrivals.feeds import feeds_of, hindrance_of
from methods.decisions.places import Place


class Command(RetiloopCommand):
    help = "List a project's feeds and the files in their tray, or deal with those."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("numbers", nargs="*", type=int, help="of files, as they are listed")
        parser.add_argument("--all", action="store_true", help="in place of numbers")
        action = parser.add_mutually_exclusive_group()
        action.add_argument("--retry", action="store_true", help="try to place them again")
        action.add_argument("--discard", action="store_true", help="delete the server's copies")
        for name in Place._fields:
            parser.add_argument(f"--{name}", help="give this, and have them placed")

    def handle(self, *, project: str, numbers: list[int], **options: Any) -> None:
        found = find_project(project)
        texts = {name: options[name] for name in Place._fields if options[name] is not None}
        if not (texts or options["retry"] or options["discard"]):
            self.list_files(found)
            return
        refuse_if_archived(None, bool(found.archived_at))
        if bool(numbers) == options["all"] or (texts and (options["all"] or options["discard"])):
            raise Refusal("Give the files' numbers. To retry or discard, --all will do instead.")
        if texts:
            for number in numbers:
                tray.give_details(actor=None, project=found, arrival_id=number, texts=texts)
                self.stdout.write(f"File {number} is on its way.")
        elif options["retry"]:
            count = tray.retry(actor=None, project=found, ids=numbers or None)
            self.stdout.write(f"Trying {counted(count, 'file')} again.")
        else:
            count = tray.discard(actor=None, project=found, ids=numbers or None)
            self.stdout.write(f"Discarded {counted(count, 'file')}.")

    def list_files(self, project: Project) -> None:
        for feed in (feeds := feeds_of(project)):
            counts = f"{feed.received:,} received, {feed.on_their_way:,} on their way"
            said = f"{feed}: {counts}, {feed.in_tray:,} in the tray. {hindrance_of(feed)}"
            self.stdout.write(said.strip())
            for arrival in tray.tray_of(project).filter(feed=feed).iterator():
                self.stdout.write(f"  {arrival.pk}  {arrival.name} {arrival.reason}.")
        if not feeds:
            self.stdout.write("The project has no feeds. Add one with set_feed.")
