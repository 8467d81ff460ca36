"""Details and grades in file names, by a pattern such as `{dr}/{patient}_{eye}{field}`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from imaging.details.cells import WORDS
from imaging.details.entries import DETAILS
from imaging.details.errors import Refusal
from imaging.details.eyes import ENGLISH_EYE_CODES, NEVER_GUESSED
from imaging.details.options import Options

MAX_PARTS = 8
_LETTER = r"[^\W\d_]"
_ANY_CODE = rf"{_LETTER}{{1,20}}|(?<!\d)\d(?!\d)"


class Pattern:
    """It describes the end of a path, with or without the extension. `*` is any text."""

    def __init__(self, options: Options, questions: Sequence[str] = ()) -> None:
        """The names of `questions` can be parts too."""
        pieces = _pieces(options.pattern)
        self.subjects = subjects_of(options.pattern)
        allowed = [*DETAILS, *questions]
        known = len(set(self.subjects) & set(allowed))
        if not known or known < len(self.subjects) or len(pieces[1::2]) > MAX_PARTS:
            names = ", ".join(f"{{{subject}}}" for subject in allowed)
            raise Refusal(
                f"A pattern has one or more of {names}, each at most once, "
                f"and at most {MAX_PARTS} parts counting *."
            )
        kinds = ("{}" if _is_free(piece) else piece for piece in pieces)
        if "{}{}" in "".join(kinds):
            raise Refusal("A pattern needs something between two parts, to show where each ends.")
        self._depth = options.pattern.replace("\\", "/").count("/") + 1
        readings = (
            tuple(
                re.compile("".join(_expression(piece, text, codes) for piece in pieces), re.I)
                for text in ("[^/]+?", "[^/]+")
            )
            for codes in _codes_to_try(options)
        )
        self._readings = list(dict.fromkeys(readings))
        """Each is the pattern with its free parts as short, and as long, as they can be."""

    def read(self, path: str) -> dict[str, str] | None:
        """The text of each part, or None for a name that the pattern does not describe.

        An eye's or a split's text may be a code that nobody has explained.
        """
        # macOS writes an accent as a character of its own.
        steps = PurePosixPath(unicodedata.normalize("NFC", path)).parts
        tail = PurePosixPath(*steps[-self._depth :])
        for shortest, longest in self._readings:
            for name in (str(tail.with_suffix("")), str(tail)):
                if (one := shortest.fullmatch(name)) and (other := longest.fullmatch(name)):
                    if one.groups() != other.groups() and _ANY_CODE in shortest.pattern:
                        return None  # Without a known code, nothing shows where its parts end.
                    self._refuse_unclear(one, other)
                    return one.groupdict()
        return None

    def _refuse_unclear(self, one: re.Match[str], other: re.Match[str]) -> None:
        for subject in self.subjects:
            # This is how `sources` spells out a byte that is not UTF-8.
            if "\\udc" in one[subject]:
                raise Refusal(
                    f"its name is not in UTF-8, so its {subject} would be garbled. Rename the file."
                )
            if one[subject] != other[subject]:
                raise Refusal(
                    f"by the pattern, its {subject} could be “{one[subject]}” or "
                    f"“{other[subject]}”."
                )


def subjects_of(pattern: str) -> list[str]:
    return [piece[1:-1] for piece in _pieces(pattern)[1::2] if "*" not in piece]


def _pieces(pattern: str) -> list[str]:
    """Fixed texts and parts, by turns."""
    return re.split(r"(\{[^{}]*\}|\*+)", pattern.replace("\\", "/"))


def _is_free(piece: str) -> bool:
    """Whether any text fits this part."""
    return piece.startswith(("*", "{")) and piece[1:-1] not in WORDS


def _codes_to_try(options: Options) -> Iterator[dict[str, str]]:
    """The expressions for an eye and a split, from the surest to the loosest.

    Only an English code may touch other letters: `Linferior` begins with L, and not with the
    German `li`. At last any word will do, so that a message can name it.
    """
    every = {name: [*words, *options.values.get(name, ())] for name, words in WORDS.items()}
    english = every | {"eye": [*ENGLISH_EYE_CODES, *options.values.get("eye", ())]}
    every["eye"] += NEVER_GUESSED
    yield {subject: _as_word(_any_of(codes)) for subject, codes in english.items()}
    yield {subject: _as_word(_any_of(codes)) for subject, codes in every.items()}
    yield {subject: _any_of(codes) for subject, codes in english.items()}
    yield {subject: _as_word(f"{_any_of(codes)}|{_ANY_CODE}") for subject, codes in every.items()}


def _any_of(codes: Iterable[str]) -> str:
    longest_first = sorted(filter(None, codes), key=len, reverse=True)
    return "|".join(re.escape(code).replace(r"\ ", "[ _]") for code in longest_first)


def _as_word(expression: str) -> str:
    return rf"(?<!{_LETTER})(?:{expression})(?!{_LETTER})"


def _expression(piece: str, text: str, codes: dict[str, str]) -> str:
    if piece.startswith("*"):
        return "[^/]*?" if text.endswith("?") else "[^/]*"
    subject = piece[1:-1]
    if piece != f"{{{subject}}}":
        return re.escape(unicodedata.normalize("NFC", piece))
    return f"(?P<{subject}>{codes.get(subject, text)})"
