"""Reading a sheet of predictions: a score or a call for each target."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import IO

from annotation.errors import Refusal
from annotation.importing.sheets.answers import YES_OR_NO
from annotation.importing.sheets.columns import Sheet, read_sheet
from annotation.importing.sheets.legend import MOST_VALUES, Legend, LegendValue, legends
from annotation.protocols.schema import REFERABLE, Protocol
from imaging.details.cells import BLANKS, told, word
from imaging.details.columns import Column
from imaging.details.options import Options
from imaging.details.tables import Row, key
from methods.decisions.recommendations import Lack
from methods.learners.examples import UNGRADABLE

Scores = dict[str, float]
"""As `OutsideAnswer.scores`."""

YES, NO, REJECTED, GRADABLE, IN_SAMPLE = "yes", "no", "ungradable", "gradable", "in_sample"
ABOUT_THE_ROW = {
    GRADABLE: "Whether it is gradable",
    REJECTED: "Whether it is ungradable",
    IN_SAMPLE: "Whether the model learned from it",
}
"""The meanings that a column can have besides a target, with their names for people."""
CHOICES = {YES: "Yes", NO: "No", REJECTED: "Ungradable"}
WORDS = (
    YES_OR_NO
    | dict.fromkeys(["positive", "pos", "detected", "refer", "referable"], YES)
    | dict.fromkeys(["negative", "neg", "not detected", "no refer", "not referable"], NO)
    | dict.fromkeys(["non-referable", "non referable", "nonreferable"], NO)
    | dict.fromkeys(["ungradable", "ungradeable", "not gradable", "unassessable"], REJECTED)
    | dict.fromkeys([Lack.UNFAMILIAR, Lack.UNREADABLE], REJECTED)
)
SCORE_WORDS = ["score", "probability", "prob", "p", "prediction", "call"]

_NUMBER = re.compile(r"(?P<number>[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,3})?) ?(?P<percent>%)?")


def meanings(protocol: Protocol) -> dict[str, str]:
    """Each meaning that a column of predictions can have, and its name for people."""
    return {target.name: target.label for target in protocol.targets} | ABOUT_THE_ROW


def read_predictions(file: IO[bytes], protocol: Protocol, options: Options) -> Sheet:
    headings = {"turned_away": REJECTED}  # As in our own exports.
    for target in protocol.targets:
        for name in (key(target.label), protocol.target_name(target.name), target.name):
            dressed = (
                each for said in SCORE_WORDS for each in (f"{name}_{said}", f"{said}_{name}")
            )
            headings |= dict.fromkeys([name, *dressed], target.name)
    columns = {heading: protocol.target_key(meant) for heading, meant in options.columns.items()}
    values = {protocol.target_key(name): told for name, told in options.values.items()}
    options = replace(options, columns=columns, values=values)
    return read_sheet(file, protocol, options, headings | {m: m for m in meanings(protocol)})


def prediction_legends(sheet: Sheet) -> list[Legend]:
    """As `legends`. A column with few values, or else with few words, lists how each is read."""
    found = {legend.heading: legend for legend in legends(sheet)}
    for column in sheet.about(*meanings(sheet.protocol)):
        texts, reader = (
            Counter(row.cells[column.index] for row in sheet.rows),
            _Cells(sheet, column),
        )
        few = len(texts) <= MOST_VALUES and not any(map(reader.is_fraction, texts))
        listed = [text for text in texts if few or not _is_number(text)]
        values = [LegendValue(text, texts[text], reader.read_as(text)) for text in listed]
        values.sort(key=lambda value: (value.read_as is not None, value.text))
        if column.heading:
            found[column.heading] = replace(
                found[column.heading], choices=CHOICES, values=values[:MOST_VALUES]
            )
    return list(found.values())


class PredictionReader:
    def __init__(self, sheet: Sheet) -> None:
        sheet.refuse_repeats(*meanings(sheet.protocol))
        self._options, self._protocol = sheet.options, sheet.protocol
        self.columns = sheet.about(*meanings(sheet.protocol))
        self._cells = {column.subject: _Cells(sheet, column) for column in self.columns}
        self.targets = [each.name for each in sheet.protocol.targets if each.name in self._cells]
        if REFERABLE not in self.targets:
            raise sheet.lacks("the model's score or call for referral", sheet.protocol.main_target)

    def scores(self, row: Row) -> Scores:
        """Empty if the row answers nothing."""
        given = {name: cells.of(row) for name, cells in self._cells.items()}
        scores = {name: s for name in self.targets if isinstance(s := given[name], float)}
        gradable, rejected = given.get(GRADABLE), given.get(REJECTED)
        if (
            REJECTED in given.values()
            or (isinstance(gradable, float) and gradable < 0.5)
            or (isinstance(rejected, float) and rejected > 0.5)
        ):
            scores[UNGRADABLE] = 1.0
        return scores

    def is_in_sample(self, row: Row) -> bool:
        return IN_SAMPLE in self._cells and self._cells[IN_SAMPLE].of(row) == 1

    def thresholds(self) -> dict[str, float]:
        """Those of the options, each read as a cell of its column. A bare one is for them all."""
        texts = {self._protocol.target_key(n): text for n, text in _pairs(self._options.threshold)}
        if unknown := sorted(texts.keys() - {"", *self.targets}):
            raise Refusal(
                f"A threshold is given for “{unknown[0]}”, and the sheet's targets are: "
                f"{', '.join(map(self._protocol.target_name, self.targets))}."
            )
        scored = (name for name in self.targets if not self._cells[name].holds_calls)
        chosen = {name: texts.get(name, texts.get("")) for name in scored}
        try:
            return {n: self._cells[n].number(t) for n, t in chosen.items() if t is not None}
        except Refusal as refusal:
            raise Refusal(f"The threshold {refusal}") from None


class _Cells:
    """Reads one column."""

    def __init__(self, sheet: Sheet, column: Column) -> None:
        self._column, self._told = column, told(sheet.options, column.subject)
        texts = {row.cells[column.index] for row in sheet.rows}
        numbers = filter(_is_number, texts)
        # A column of ones and zeros holds calls, whatever its neighbours' scores are out of.
        self.holds_calls = all(word(text) in ("0", "1") for text in numbers)
        top = sheet.options.out_of or (100 if "%" in column.heading else 1)
        self._top = 1 if self.holds_calls else top
        self._known: dict[str, float | str] = {}
        # A call among scores would rank above or below them all, which nobody meant.
        self._has_scores = any(map(self.is_fraction, texts))

    def of(self, row: Row) -> float | str:
        """A score, with 1 and 0 for yes and no, or else `REJECTED` or nothing."""
        text = row.cells[self._column.index]
        if text not in self._known:
            self._known[text] = self._read(text)
        return self._known[text]

    def read_as(self, text: str) -> str | None:
        try:
            value = self._read(text)
        except Refusal:
            return None
        return value if isinstance(value, str) else {1.0: YES, 0.0: NO}.get(value, str(value))

    def is_fraction(self, text: str) -> bool:
        try:
            return 0 < self.number(self._meant(text)) < 1
        except Refusal:
            return False

    def number(self, text: str) -> float:
        if not (parts := _NUMBER.fullmatch(_plain(text))):
            raise Refusal(f"“{text}” is not a number.")
        top = 100 if parts["percent"] else self._top
        # In decimals, so that 57% and 0.57 are the same side of any threshold.
        score = Decimal(parts["number"].replace(",", ".")) / top
        if not 0 <= score <= 1:
            advice = "Say what they are out of (--out-of)" if score > 0 else "Give probabilities"
            raise Refusal(
                f"“{text}” is outside 0 to {top}, as scores under “{self._column.heading}” are "
                f"read. {advice}."
            )
        return float(score)

    def _meant(self, text: str) -> str:
        return self._told.get(word(text), text) if self._told else text

    def _read(self, text: str) -> float | str:
        text, column = self._meant(text), self._column
        if _is_number(text):
            return self.number(text)
        if word(text) in BLANKS:
            return ""
        if (said := WORDS.get(word(text))) == REJECTED:
            return REJECTED
        if column.subject == GRADABLE and word(text) == GRADABLE:
            return 1.0
        if not said:
            raise Refusal(
                f"“{text}” under “{column.heading}” is no score, and none of yes, no, ungradable. "
                f"Say what it means (--value '{column.subject}:{text}=…')."
            )
        if self._has_scores:
            raise Refusal(f"“{text}” is a call, but other rows of “{column.heading}” hold scores.")
        return float(said == YES)


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(text)))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("−", "-")


def _pairs(thresholds: str) -> Iterator[tuple[str, str]]:
    """From “0.4 any_dr=30 %”, each target with its text. A bare number's target is empty."""
    seen = set()
    for written in re.sub(r"\s*=\s*", "=", re.sub(r"\s+%", "%", thresholds)).split():
        name, _, text = written.rstrip(",;").rpartition("=")
        if name in seen:
            raise Refusal("Give one threshold, or name each one's target, as in TARGET=0.4.")
        seen.add(name)
        yield name, text
