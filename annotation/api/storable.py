"""Refusing, in every call alike, values that JSON can spell but no database or reply can hold."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from django.utils.datastructures import MultiValueDict
from rest_framework.exceptions import ParseError

LARGEST = 2**63 - 1
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def check_storable(given: Any) -> None:
    for value in _leaves(given):
        if isinstance(value, str) and _NOT_TEXT.search(value):
            raise ParseError("Text may not hold null characters or lone surrogates.")
        if isinstance(value, float) and not math.isfinite(value):
            raise ParseError("A number must be finite.")
        if isinstance(value, int) and abs(value) > LARGEST:
            raise ParseError("A whole number must fit in 64 bits.")


def _leaves(given: Any) -> Iterator[Any]:
    if isinstance(given, MultiValueDict):
        yield from _leaves(list(given.lists()))
    elif isinstance(given, Mapping):
        yield from _leaves(list(given.items()))
    elif isinstance(given, list | tuple):
        for each in given:
            yield from _leaves(each)
    else:
        yield given
