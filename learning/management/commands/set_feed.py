from argparse import BooleanOptionalAction
from typing import Any

from django.core.management.base import CommandParser

from annotation.errors import Refusal
from annotation.management.base import RetiloopCommand, find_project
from imaging.details.options import DATE_ORDERS
from learning.arrivals.feeds import SETTINGS, hindrance_of, remove_feed, save_feed
from learning.models import Feed
from methods.decisions.recommendations import Point


class Command(RetiloopCommand):
    help = "Add, change or remove a feed: a DICOM sender or a watched folder."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("project")
        add("name", help="the feed's")
        add("--camera")
        add("--to", dest="destination", choices=Feed.Destination.values)
        add("--ae-title", help="the DICOM sender's")
        add("--address", help="the DICOM sender's IP address or network")
        add("--folder", help="within the project's own in RETILOOP_WATCH_ROOT; . is all of it")
        add("--pattern", help="details in a folder's file names, such as {patient}_{eye}")
        add("--dates", choices=DATE_ORDERS, help="how to read a date such as 03-04-2026")
        add("--needs-patient", action=BooleanOptionalAction, help="hold a study's files with no id")
        add("--point", choices=[point.value for point in Point], help="to screen at")
        add("--pictures-per-eye", type=int, help="how many make a visit complete")
        add("--wait-minutes", type=int, help="before an incomplete visit is screened")
        add("--paused", action=BooleanOptionalAction)
        add("--remove", action="store_true")

    def handle(self, *, project: str, name: str, remove: bool, **options: Any) -> None:
        found = find_project(project)
        feed = found.feeds.filter(name=name.strip()).first()
        if remove:
            if feed is None:
                raise Refusal(f"There is no feed “{name}”.")
            remove_feed(actor=None, feed=feed)
            self.stdout.write(f"Removed {feed}.")
            return
        if feed is None:
            if not options["destination"] or options["folder"] is options["ae_title"] is None:
                raise Refusal("A new feed needs --to, and either --ae-title or --folder.")
            kind = Feed.Kind.DICOM if options["folder"] is None else Feed.Kind.FOLDER
            feed = Feed(project=found, name=name.strip(), kind=kind)
        given = {key: options[key] for key in ("camera", *SETTINGS) if options.get(key) is not None}
        feed = save_feed(actor=None, feed=feed, **given)
        self.stdout.write(f"Saved {feed}. {hindrance_of(feed)}".strip())
