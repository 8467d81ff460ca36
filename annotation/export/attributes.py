"""Imported attributes in an export. Any of them may name a patient, or hold a diagnosis."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from django.db.models import F, Func, JSONField

from annotation.errors import Refusal
from annotation.export import roll_ups
from annotation.export.columns import ExportColumn, Spread
from annotation.export.selection import NO_ATTRIBUTES, Selection
from annotation.importing.sheets.columns import EXPORTED_ATTRIBUTE
from annotation.models import Project
from imaging.details.columns import ATTRIBUTE
from imaging.details.tables import key


class ExportedAttributes:
    """Those that the selection names. By default all, or none where it asks for pseudonyms."""

    def __init__(self, project: Project, selection: Selection, *, taken: Collection[str]) -> None:
        self._described = project.photographs.exclude(attributes={})
        self._for_readers = project.protocol.attributes
        asked = selection.attributes or (NO_ATTRIBUTES if selection.pseudonyms else "")
        self._chosen = self._named(asked) if asked else None
        wanted = self._described.exists() if self._chosen is None else self._chosen
        column = ExportColumn(
            # A question may have the plural for its name. The singular is reserved.
            header=ATTRIBUTE if "attributes" in taken else "attributes",
            identifying=False,  # Beside pseudonyms it holds only those that were asked for by name.
            roll_up=roll_ups.distinct_by_name,
            spread=Spread(EXPORTED_ATTRIBUTE, lambda: self._chosen or self._names),
        )
        self.columns = [column] if wanted else []

    def row(self, stored: Mapping[str, Any], *, blind: bool) -> dict[str, dict[str, str]]:
        """What a photograph's row gains. A `blind` reader gets only what graders are shown."""
        shown = {
            name: str(value)
            for name, value in stored.items()
            if (self._chosen is None or name in self._chosen)
            and (not blind or name in self._for_readers)
        }
        return {column.header: shown for column in self.columns}

    @cached_property
    def _names(self) -> list[str]:
        """Every name in the project. That takes a scan, which a page of JSON is spared."""
        names = self._described.values_list(_NamesIn(F("attributes")), flat=True).distinct()
        return sorted({name for each in names for name in each})

    def _named(self, asked: str) -> list[str]:
        if key(asked) == NO_ATTRIBUTES:
            return []
        chosen = []
        for given in filter(None, map(str.strip, asked.split(","))):
            spelling = key(given.removeprefix(EXPORTED_ATTRIBUTE))
            if not (found := [name for name in self._names if key(name) == spelling]):
                known = (
                    f"There are: {', '.join(self._names)}." if self._names else "There are none."
                )
                raise Refusal(f"No photograph has an attribute “{given}”. {known}")
            chosen += found
        return list(dict.fromkeys(chosen))


class _NamesIn(Func):
    """The keys of a JSON object, as a JSON list."""

    output_field = JSONField()
    template = "(SELECT jsonb_agg(k) FROM jsonb_object_keys(%(expressions)s) AS k)"

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "(SELECT json_group_array(key) FROM json_each(%(expressions)s))"
        return self.as_sql(compiler, connection, template=template, **context)
