"""Searching photographs by an attribute, which is a sheet's other column, such as age."""

import json
import re
from typing import Any

from django.db.models import Case, F, FloatField, Func, Q, TextField, Value, When
from django.db.models.functions import Cast, Length
from django.db.models.lookups import (
    Exact,
    GreaterThan,
    GreaterThanOrEqual,
    IExact,
    IsNull,
    LessThan,
    LessThanOrEqual,
    Range,
    Regex,
)

from annotation.models import Project

SAMPLED = 100
NUMBER = r"[-+]?[0-9]*[.]?[0-9]+"
LONGEST_NUMBER = 30
COMPARISONS = {
    **{">": GreaterThan, ">=": GreaterThanOrEqual, "≥": GreaterThanOrEqual},
    **{"<": LessThan, "<=": LessThanOrEqual, "≤": LessThanOrEqual},
    **{"=": Exact, "": Exact},
}
_COMPARISON = re.compile(rf"({'|'.join(COMPARISONS)}) *({NUMBER})")
_RANGE = re.compile(rf"({NUMBER}) *(?:\.\.|-|–|to) *({NUMBER})")


def common_attributes(project: Project) -> list[str]:
    """The names on each camera's first and last photographs. Finding all would take a scan."""
    names = set[str]()
    for camera in project.cameras.all():
        described = camera.photographs.values_list("attributes", flat=True)
        names.update(*described.order_by("pk")[:SAMPLED], *described.order_by("-pk")[:SAMPLED])
    return sorted(names)


def having_attribute(name: str, wanted: str) -> Q:
    """A filter for the photographs whose attribute is this text, in any letter case.

    Numbers also match a comparison such as ">= 60", or a range such as "40-60". With nothing
    `wanted`, any value matches.
    """
    text = _Attribute(name)
    if not wanted:
        return Q(IsNull(text, False))
    # PostgreSQL refuses to cast "unknown" to a number, and SQLite would make it 0.
    is_number = Q(LessThanOrEqual(Length(text), LONGEST_NUMBER), Regex(text, f"^{NUMBER}$"))
    number = Case(When(is_number, then=Cast(text, FloatField())))
    same = Q(IExact(text, Value(wanted)))
    if parts := _COMPARISON.fullmatch(wanted):
        return same | Q(COMPARISONS[parts[1]](number, float(parts[2])))
    if parts := _RANGE.fullmatch(wanted):
        return same | Q(Range(number, sorted(map(float, parts.groups()))))
    return same


class _Attribute(Func):
    """Its value as text. Django's own lookup would take a name such as "2024" for an index."""

    function = "jsonb_extract_path_text"
    output_field = TextField()

    def __init__(self, name: str) -> None:
        self.name = name
        super().__init__(F("attributes"), Value(name))

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        column, _ = self.get_source_expressions()
        path = Value(f"$.{json.dumps(self.name)}")
        value = Func(column, path, function="json_extract", output_field=TextField())
        return compiler.compile(Cast(value, TextField()))
