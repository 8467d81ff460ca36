from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from tqdm import tqdm

from annotation.errors import Refusal
from annotation.management.base import RetiloopCommand
from retiloop.backups.archive import check_whole, read_manifest
from retiloop.backups.files import fault_of, files_of
from retiloop.backups.schema import Schema


class Command(RetiloopCommand):
    help = "Check the stored files against their hashes, or a backup against its own."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("backup", type=Path, nargs="?")

    def handle(self, *, backup: Path | None, **options: Any) -> None:
        self.stdout.write(self.check_backup(backup) if backup else self.check_storage())

    def check_backup(self, path: Path) -> str:
        try:
            read_manifest(path)
            check_whole(path)
        except OSError as error:
            raise Refusal(f"{path} could not be read: {error.strerror}.") from error
        return f"{path} is whole."

    def check_storage(self) -> str:
        schema = Schema.of_database()
        if schema.is_empty():
            raise Refusal("There is nothing to verify. Are these the server's settings?")
        total, hashed, suspects = 0, 0, []
        for file in tqdm(files_of(schema.tables), unit=" files", disable=None, leave=False):
            total += 1
            hashed += bool(file.sha256)
            if fault := fault_of(file):
                suspects.append((fault, file))
        if faults := [f"{fault}: {file}" for fault, file in suspects if file.is_still_named()]:
            self.stdout.write("\n".join(faults))
            raise Refusal(f"{len(faults):,} of {total:,} files are damaged or missing.")
        rest = (
            f" The other {total - hashed:,} have no hash, and are there." if total > hashed else ""
        )
        return f"{hashed:,} files match their hashes.{rest}"
