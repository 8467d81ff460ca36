"""Retiloop's sentences in the words of a study's own main target.

The sentences are written once, for referable disease. In a study of glaucoma, "5 referable
patients" becomes "5 glaucoma-positive patients".
"""

import re
from typing import NamedTuple

from django.utils.text import capfirst

FINDING_NAMES = {"yes": "Referable", "no": "Not referable", "unknown": "Referral unknown"}
_PHRASES = re.compile(
    r"“[^”]*”|(?<![\w.-])(referable disease|(?<=definitions of )referable|not referable|referable"
    r"|referral(?= unknown))(?![\w=])",
    re.IGNORECASE,
)
"""What stands in quotation marks is the user's own text, and is matched only to be kept."""


class Wording(NamedTuple):
    label: str
    """Of the main target."""
    adjective: str = ""

    def reword(self, sentence: str) -> str:
        is_referral = re.search(r"(?i)\brefer(ab|r|\b)", self.label) and not self.adjective
        return sentence if is_referral else _PHRASES.sub(self._in_place_of, sentence)

    def _in_place_of(self, found: re.Match[str]) -> str:
        if not (phrase := found[1]):
            return found[0]
        noun = mid_sentence(self.label)
        stem = noun.removeprefix("any ")
        if found.string.endswith("definitions of ", 0, found.start()):
            return noun
        words = {
            "referable": self.adjective or f"{stem}-positive",
            "not referable": f"not {self.adjective}" if self.adjective else f"{stem}-negative",
        }.get(phrase.lower(), noun)
        return str(capfirst(words)) if phrase[0].isupper() else words


def mid_sentence(label: str) -> str:
    """An abbreviation, such as R2 or AMD, keeps its capitals."""
    return label.lower() if label[1:].islower() else label
