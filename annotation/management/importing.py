"""What the import commands share: the flags that describe a sheet, and printing a report."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from annotation.importing.report import ImportReport, Outcome, Progress, counted
from annotation.importing.sheets.columns import Sheet, read_sheet
from annotation.importing.sheets.legend import Legend, legends
from annotation.management.base import RetiloopCommand
from annotation.protocols.schema import Protocol
from imaging.details.flags import add_sheet_arguments, opened_sheet
from imaging.details.options import Options

EXAMPLES = 5


class ImportCommand(RetiloopCommand):
    def read(self, file: IO[bytes], protocol: Protocol, options: Options) -> Sheet:
        return read_sheet(file, protocol, options)

    def explain(self, sheet: Sheet) -> list[Legend]:
        return legends(sheet)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument(
            "--dry-run", action="store_true", help="show what would happen, and store nothing"
        )
        add_sheet_arguments(parser)

    def open_sheet(self, path: Path, protocol: Protocol, options: Options) -> Sheet:
        """Read the sheet. A dry run first prints how each column is being read."""
        with opened_sheet(path) as file:
            sheet = self.read(file, protocol, options)
        for note in sheet.notes:
            self.stdout.write(note)
        if options.dry_run:
            self.print_legends(self.explain(sheet))
        return sheet

    def print_legends(self, found: list[Legend]) -> None:
        for legend in found:
            what, unit = ("Part", "name") if legend.in_names else ("Column", "row")
            values = "".join(
                f"\n    “{value.text}” in {counted(value.rows, unit)}: "
                + ("not understood" if value.read_as is None else value.read_as or "blank")
                for value in legend.values
            )
            self.stdout.write(f"{what} “{legend.heading}”: {legend.meaning}{values}")

    def tell(self, report: ImportReport, options: Options) -> None:
        """Print the report.

        It names every file that has a message, and a few of the unused rows.
        """
        if options.dry_run:
            self.print_legends([legend for legend in report.legends if legend.values])
        unused = defaultdict(list)
        for result in report.results:
            if result.message:
                stream = self.stderr if result.outcome == Outcome.FAILED else self.stdout
                stream.write(f"{result.name} {result.message}.")
            elif result.details:
                said = result.details | result.answers
                known = ", ".join(f"{name} {text}" for name, text in said.items() if text)
                self.stdout.write(f"{result.name}: {known}")
            elif result.outcome in (Outcome.NO_PHOTOGRAPH, Outcome.NO_ANSWERS):
                unused[result.outcome].append(result.name)
        for outcome, names in unused.items():
            shown = len(names) if options.dry_run else EXAMPLES
            for name in names[:shown]:
                self.stdout.write(f"{name} ({outcome.label})")
            if names[shown:]:
                self.stdout.write(f"… and {len(names) - shown:,} more, which --dry-run lists.")
        for line in [*report.notes, report.summary]:
            self.stdout.write(line)
        if options.dry_run:
            self.stdout.write("This was a dry run: nothing was stored.")
        if failed := report.counts[Outcome.FAILED]:
            raise CommandError(f"{counted(failed, 'file')} failed, as named above.")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    with tqdm(disable=None, leave=False) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield progress
