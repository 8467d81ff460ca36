"""Files that are named after their SHA-256, so that `verify` can tell when one has changed."""

import hashlib
import re
import secrets
from pathlib import PurePosixPath

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage


def save_hashed(folder: str, content: bytes, suffix: str = ".safetensors") -> str:
    """Its name in storage. That is new each time, so whoever deletes it deletes only their own."""
    name = f"{folder}/{hashlib.sha256(content).hexdigest()}_{secrets.token_hex(4)}{suffix}"
    return default_storage.save(name, ContentFile(content))


def hash_in(name: str) -> str | None:
    found = re.match(r"[0-9a-f]{64}(?=_)", PurePosixPath(name).name)
    return found[0] if found else None
