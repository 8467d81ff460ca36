import shutil
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage

from annotation.files import flush_to_disk
from annotation.photographs import thumbnails
from jobs.outages import DISK_FULL, Outage

RESERVE_BYTES = 100_000_000


class Folder(FileSystemStorage):
    """Refuses files before the disk is quite full, which leaves the database room for grades."""

    @property
    def spare_bytes(self) -> int:
        folder = Path(self.location)
        folder.mkdir(parents=True, exist_ok=True)
        return shutil.disk_usage(folder).free - RESERVE_BYTES

    def _save(self, name: str, content: Any) -> str:
        if content.size > self.spare_bytes:
            raise Outage(DISK_FULL)
        name = super()._save(name, content)  # type: ignore[misc]
        # The row that names it will outlast a power cut, so the file must too. A cache need not.
        if not name.startswith(thumbnails.FOLDER):
            flush_to_disk(Path(self.path(name)))
        return name
