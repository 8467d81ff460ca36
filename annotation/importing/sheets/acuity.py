"""Visual acuities that a spreadsheet has turned into dates, as Excel turns 6/12 into 6 December."""

import re
from collections.abc import Collection
from datetime import date, timedelta

from imaging.details.cells import MONTHS, SERIAL_EPOCH

SIX_METRES = {f"6/{line}" for line in (3, 4, 5, 6, 8, 9, 10, 12, 15, 18, 19, 24, 30, 36, 48, 60)}
OTHER_CHARTS = {"1/60", "2/60", "3/60", "4/60", "5/60", "3/6", "4/6", "5/6", "20/10", "20/12"}

_WORDS = {"acuity", "snellen", "vision", "va", "bcva", "ucva", "cdva", "udva", "rva", "lva"}
_MONTHS = MONTHS.split("|")
_MONTH = rf"(?:{MONTHS})[a-z]*\.?"
_TIME = r"(?:[ T]0?0:00.*)?"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}")
# 6/18/9 and 6/18/12 are no dates, but an acuity with its improvement through a pinhole.
_YEAR_LAST = re.compile(rf"\d\d?([-/.])\d\d?\1(\d{{4}}|[2-9]\d){_TIME}")
_NAMED = re.compile(rf"(?:\d\d?\.?[- ]{_MONTH}|{_MONTH}[- ]\d\d?)(?:,?[- ](?:\d{{4}}|\d\d))?", re.I)
_FOREIGN_MONTH = re.compile(r"\d\d?-[^\W\d]{3,5}\.?|[^\W\d]{3,5}\.?-\d\d|\d\d?月\d\d?日")


def is_acuity(attribute: str) -> bool:
    words = set(attribute.split("_"))
    return bool(words & _WORDS) and "date" not in words


def restored(texts: Collection[str]) -> dict[str, str | None]:
    """For each date among one column's cells, the acuity that was typed, or None if in doubt."""
    possible = {text: found for text in texts if (found := _acuities(text)) is not None}
    certain = {*texts, *(min(found) for found in possible.values() if len(found) == 1)}
    # 6 May could be 6/5 or 5/6. The column's other cells tell which chart is in use.
    if certain & SIX_METRES:
        possible = {text: found & SIX_METRES or found for text, found in possible.items()}
    return {text: min(found) if len(found) == 1 else None for text, found in possible.items()}


def _acuities(text: str) -> set[str] | None:
    """Those that a spreadsheet could have turned into this date. None if it is no date."""
    if re.fullmatch(r"[1-5]\d{4}", text):
        text = date.isoformat(SERIAL_EPOCH + timedelta(int(text)))
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    if _YEAR_FIRST.fullmatch(text):
        year, *day_and_month = numbers[:3]
    elif _YEAR_LAST.fullmatch(text):
        *day_and_month, year = numbers[:3]
    elif _NAMED.fullmatch(text):
        month = next(number for number, name in enumerate(_MONTHS, 1) if name in text.lower())
        year, day_and_month = numbers[-1] if numbers[1:] else 0, [numbers[0], month]
    else:
        return set() if _FOREIGN_MONTH.fullmatch(text) else None
    one, other = day_and_month
    typed = {f"{one}/{other}", f"{other}/{one}"}
    if 1 in day_and_month:
        # No day fits 6/60, so it becomes the first of June 1960.
        typed.add(f"{max(day_and_month)}/{year % 100}")
    return typed & (SIX_METRES | OTHER_CHARTS)
