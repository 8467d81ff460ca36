"""Reading a sheet's cells as answers to the protocol's questions."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial

from annotation.errors import Refusal
from annotation.importing.sheets.columns import UNSURE, Sheet
from annotation.protocols.question_types.base import Option, Question, holds
from annotation.protocols.schema import Answers, Protocol
from imaging.details.cells import BLANKS, told, word
from imaging.details.columns import Column
from imaging.details.tables import Row

YES_OR_NO = dict.fromkeys(["yes", "y", "true"], "yes") | dict.fromkeys(["no", "n", "false"], "no")


def closing_answers(protocol: Protocol, question: Question) -> Iterator[tuple[str, Option]]:
    """The answers after which a question is not asked. Sheets write them in its column."""
    for other in protocol.questions:
        for option in other.options:
            if other.name in question.when and not question.applies({other.name: option.value}):
                yield other.name, option


def _tick(text: str) -> str:
    if tick := (YES_OR_NO | {"1": "yes", "x": "yes", "0": "no"}).get(word(text)):
        return tick
    raise ValueError("is none of yes, no")


class AnswerReader:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._protocol = sheet, sheet.protocol
        self.questions = {question.name: question for question in sheet.protocol.questions}
        self.columns = sheet.about(*self.questions)
        asked = {column.subject for column in self.columns}
        self._told = {name: told(sheet.options, name) for name in asked}
        self._words = {name: dict(self._vocabulary(self.questions[name])) for name in asked}
        self.covers = self._with_gates(asked)

    def answers(self, row: Row, columns: Collection[Column]) -> Answers:
        """What these cells of the row say, with what that implies. Empty if they say nothing."""
        given: Answers = {}
        ticks: dict[str, list[Column]] = defaultdict(list)
        for column in columns:
            if column.tick:
                ticks[column.subject].append(column)
            else:
                self._merge(given, self.meaning(column, row.cells[column.index]))
        for name, ticked in ticks.items():
            self._merge(given, self._ticked(name, ticked, row))
        given = self._protocol.with_implied(self._without_echoes(given))
        return self._protocol.clean(given, partial=True)

    def covered(self, row: Row, columns: Collection[Column], answers: Answers) -> list[str]:
        """These columns' questions, or the row's own where an export lists them."""
        listed = self._sheet.cell(row, "covers")
        names = set(listed.split("|")) if listed else {column.subject for column in columns}
        if unknown := sorted(names - self.questions.keys()):
            raise Refusal(f"it covers “{unknown[0]}”, which is not a question of the protocol.")
        return self._with_gates(names | answers.keys())

    def meaning(self, column: Column, text: str) -> Answers:
        """One cell's answer. "Ungradable" under a grade is the answer to another question."""
        name = column.subject
        text = self._told[name].get(word(text), text)
        if word(text) in self._words[name] and not column.tick:
            return self._words[name][word(text)]
        if word(text) in BLANKS - {"none"}:
            return {}
        try:
            if column.tick:
                return {name: _tick(text)}
            return {name: self.questions[name].read_cell(text, partial(self._value_of, name))}
        except ValueError as problem:
            raise Refusal(
                f"“{text}” under “{column.heading}” {problem}. "
                f"Say what it means (--value '{name}:{text}=…')."
            ) from None

    def _without_echoes(self, given: Answers) -> Answers:
        """An ungradable photograph often has a U in every column, which says nothing more."""
        closed = {
            question.name
            for question in self._protocol.questions
            if question.when
            and question.when.keys() <= given.keys()
            and not question.applies(given)
        }
        unknown_if = self._protocol.referable.unknown_if
        return {
            name: answer
            for name, answer in given.items()
            if not (name in closed and holds(unknown_if, {name: answer}))
        }

    def _value_of(self, name: str, text: str) -> str | None:
        text = self._told[name].get(word(text), text)
        return self._words[name].get(word(text), {}).get(name)

    def _ticked(self, name: str, columns: list[Column], row: Row) -> Answers:
        said = [(column, self.meaning(column, row.cells[column.index])) for column in columns]
        blank = [column for column, answer in said if not answer]
        if blank and len(blank) < len(columns):
            raise Refusal(
                f"“{blank[0].heading}” is blank beside columns that are filled in. "
                f"If blank means no, say so (--value '{name}:=no')."
            )
        ticked = sorted({column.tick for column, answer in said if answer.get(name) == "yes"})
        answers = self._protocol.with_implied({name: ticked}) if ticked else {}
        if UNSURE in ticked:
            del answers[name]
        return answers

    def _merge(self, given: Answers, more: Answers) -> None:
        for name, answer in more.items():
            if given.setdefault(name, answer) != answer:
                raise Refusal(f"it answers “{name}” in two ways.")

    def _vocabulary(self, question: Question) -> Iterator[tuple[str, Answers]]:
        """Each spelling of an answer. Where two are the same, the later one applies."""
        name = question.name
        for other, option in closing_answers(self._protocol, question):
            for text in (*option.aliases, option.label, f"{other}:{option.value}"):
                yield word(text), {other: option.value}

        written = {word(text) for text in self._sheet.texts(name)}
        if {"yes", "no"} <= set(question.values):
            # Beside a 2, a 1 might be the code for no.
            binary = not any(text.isdigit() for text in written - {"0", "1"})
            for text, value in (YES_OR_NO | ({"1": "yes", "0": "no"} if binary else {})).items():
                yield text, {name: value}
        for option in question.options:
            # In a column of codes, "None" may be a program's word for a gap.
            if word(option.label) != "none" or not any(map(str.isdigit, written)):
                yield word(option.label), {name: option.value}
        for option in question.options:
            for code in (*option.aliases, option.value):
                yield word(code), {name: option.value}

    def _with_gates(self, names: Collection[str]) -> list[str]:
        """These questions and those that they imply, in the protocol's order."""
        implied = self._protocol.with_implied(dict.fromkeys(names, ""))
        return [name for name in self.questions if name in implied]
