from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

from jobs.outages import Outage


@contextmanager
def _as_outage() -> Iterator[None]:
    """Some of boto's errors are `OSError`s, which callers would take for one bad file."""
    try:
        yield
    except ClientError as error:
        code = error.response["Error"]["Code"]
        raise Outage(f"The S3 file store refused the request ({code}).") from error
    except BotoCoreError as error:
        raise Outage("The S3 file store cannot be reached.") from error


class Bucket(S3Storage):
    file_overwrite = False
    max_memory_size = 32_000_000
    client_config = Config(
        connect_timeout=5,
        retries={"mode": "standard", "total_max_attempts": 2},
        s3={"addressing_style": "path"},
        # Many servers other than Amazon's do not know the newer checksums.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )

    @_as_outage()
    def _open(self, name: str, mode: str = "rb") -> "File[Any]":
        return super()._open(name, mode).open()  # Downloads now, not at the first read.

    _save = _as_outage()(S3Storage._save)
    delete = _as_outage()(S3Storage.delete)
    exists = _as_outage()(S3Storage.exists)
    listdir = _as_outage()(S3Storage.listdir)
    size = _as_outage()(S3Storage.size)
