"""Small changes to words and names."""

import re
import unicodedata


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def slug(name: str) -> str:
    """What a camera or a cohort is filed under. It is Django's `slugify`, with Unicode allowed."""
    letters = re.sub(r"[^\w\s-]", "", unicodedata.normalize("NFKC", name).lower())
    return re.sub(r"[-\s]+", "-", letters).strip("-_")
