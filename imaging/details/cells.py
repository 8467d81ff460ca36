"""Reading a photograph's details from text, as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache

from dateutil import parser

from imaging.details.errors import Refusal
from imaging.details.eyes import EYE_CODES, NEVER_GUESSED
from imaging.details.options import Options
from imaging.details.patient_ids import is_placeholder

BLANKS = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"}
LONGEST = {"patient": 100, "visit": 100, "field": 50, "camera": 50, "cohort": 50, "grader": 150}

WORDS: dict[str, dict[str, str]] = {
    "eye": EYE_CODES,
    "split": dict.fromkeys(["train", "training"], "train")
    | dict.fromkeys(["validation", "valid", "val"], "validation")
    | dict.fromkeys(["test", "testing"], "test")
    | {"cohort": "cohort"},
}

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
SERIAL_EPOCH = date(1899, 12, 30)
"""The day from which spreadsheets count."""

_TIME = r"(?:[ T]\d{1,2}:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_TIME}")
_COMPACT = re.compile(r"(19\d\d|20\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_SERIAL = re.compile(r"(\d{5})([.,]\d+)?")
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d){_TIME}")
_MONTH = f"({MONTHS})[a-z]*"
_MONTH_NAMED = re.compile(rf"(\d\d?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](\d{{4}}|\d\d)", re.I)


def whole(text: str) -> str:
    """A whole number in plain digits. Programs write 2 as 2.0, or even as 2.000000e+00."""
    text = unicodedata.normalize("NFKC", text)
    if not text[:1].isdigit():
        return text
    if parts := re.fullmatch(r"(\d)[.,]?(\d*)[eE]\+(\d\d)", text):
        digits, length = parts[1] + parts[2], int(parts[3]) + 1
        if len(digits) >= length and not digits[length:].strip("0"):
            return digits[:length]
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", text)


def word(text: str) -> str:
    """One spelling for `Cannot assess` and `cannot_assess`, and for `2` and `2.0`."""
    return whole(" ".join(text.casefold().replace("_", " ").split()))


def told(options: Options, subject: str) -> dict[str, str]:
    return {word(text): meant for text, meant in options.values.get(subject, {}).items()}


class DetailReader:
    """Reads details from text. It takes all `visits`, since one date can show the others' format.

    Where they are `known_dates`, a bare number is a spreadsheet's count of days, and no label.
    """

    def __init__(
        self, options: Options, visits: Iterable[str] = (), *, known_dates: bool = False
    ) -> None:
        self._known_dates = known_dates
        self._told = {subject: told(options, subject) for subject in options.values}
        self._order = options.dates or _order_shown(visits)
        self.read = lru_cache(4096)(self._read)  # Most cells repeat an earlier one.

    def _read(self, subject: str, text: str) -> str:
        text = whole(self._told.get(subject, {}).get(word(text), text))
        if word(text) in BLANKS or (subject == "patient" and is_placeholder(text)):
            return ""
        if words := WORDS.get(subject):
            if (code := word(text).replace(".", "")) in words:
                return words[code]
            why = NEVER_GUESSED.get(code) if subject == "eye" else None
            why = why or f"is none of {', '.join(dict.fromkeys(words.values()))}"
            raise Refusal(
                f"the {subject} “{text}” {why}. Say what it means (--value '{subject}:{text}=…')."
            )
        if len(text) > LONGEST[subject]:
            raise Refusal(f"the {subject} is longer than {LONGEST[subject]} characters.")
        if re.fullmatch(r"\d[.,]?\d*E\+\d+|#[A-Z/0]+[!?]", text, re.I):
            raise Refusal(f"the {subject} “{text}” was spoilt by a spreadsheet. Store it as text.")
        return self._visit(text) if subject == "visit" else text

    def _visit(self, text: str) -> str:
        """A date in ISO form, so that two spellings of one day are one visit."""
        try:
            if parts := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
                return date(*map(int, parts.groups())).isoformat()
            if self._known_dates and (parts := _SERIAL.fullmatch(text)):
                return (SERIAL_EPOCH + timedelta(int(parts[1]))).isoformat()
            if _MONTH_NAMED.fullmatch(text):
                return parser.parse(text, dayfirst=True).date().isoformat()
            if parts := _YEAR_LAST.fullmatch(text):
                day, month, year = map(int, parts.groups())
                if day != month and not self._order:
                    raise Refusal(
                        f"the visit “{text}” could be day first or month first. "
                        "Say which (--dates day-first)."
                    )
                if self._order == "month-first":
                    day, month = month, day
                return date(parser.parserinfo().convertyear(year), month, day).isoformat()
        except ValueError:
            raise Refusal(f"the visit “{text}” is no date, read as the others are.") from None
        return text


def _order_shown(visits: Iterable[str]) -> str:
    for parts in filter(None, map(_YEAR_LAST.fullmatch, visits)):
        if max(int(parts[1]), int(parts[2])) > 12:
            return "day-first" if int(parts[1]) > 12 else "month-first"
    return ""
