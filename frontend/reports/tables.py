"""The tables that describe a study, for the page and for CSV alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.text import capfirst

from annotation.protocols.schema import Protocol
from learning.reports.flow import UNUSED, State
from learning.reports.paper.schemas import Characteristic, Participants, Spread, Unit
from learning.reports.schemas import EvaluationBody

WITHHELD, NOTHING = "withheld", "–"
FLOW = [
    ("imported", "Imported", False),
    ("set_aside", UNUSED[State.SET_ASIDE], True),
    ("not_queued", UNUSED[State.POOL], True),
    ("being_read", UNUSED[State.QUEUED], True),
    ("graders_all_differed", UNUSED[State.EXCLUDED], True),
    ("graded", "Graded", False),
    ("out_of_turn", UNUSED[State.FINAL], True),
    ("ungradable", "Ungradable", True),
    ("undecided", "Undecided, or incompletely answered", True),
    ("referable", "Referable", True),
    ("not_referable", "Not referable", True),
    ("examined", "With a clinical examination", False),
]


class Row(NamedTuple):
    label: str
    cells: Sequence[str | int] = ()
    """A row without any is a heading."""
    indented: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[Row]

    def __iter__(self) -> Iterator[list[str | int]]:
        blank = [""] * (len(self.header) - 1)
        return ([row.label, *(row.cells or blank)] for row in self.rows)


def participants_table(people: Participants, *, presumed: bool) -> Table:
    rows = [
        Row(_unit(unit, presumed).capitalize(), [getattr(each, unit) for each in people.columns])
        for unit in Unit
    ]
    for each in people.characteristics:
        if each.measured:
            rows.append(Row(f"{_name(each)}, mean (SD)", [*map(_mean, each.columns)]))
        elif each.values:
            rows.append(Row(f"{_name(each)}, {_unit(each.unit, presumed)} (%)"))
            rows += [
                Row(value, [_share(c.counts[index], c.known) for c in each.columns], indented=True)
                for index, value in enumerate(each.values)
            ]
    return Table("Participants", ["Characteristic", *(c.name for c in people.columns)], rows)


def missing_data_table(people: Participants, *, presumed: bool) -> Table:
    rows = [
        Row(
            f"{_name(each)}, {_unit(each.unit, presumed)} (%)",
            [_share(column.missing, column.known + column.missing) for column in each.columns],
        )
        for each in people.characteristics
    ]
    return Table("Missing data", ["Missing", *(c.name for c in people.columns)], rows)


def flow_table(body: EvaluationBody, protocol: Protocol) -> Table:
    """Reasons that never arose are left out."""
    patients = f"{_unit(Unit.PATIENTS, bool(body.without_patient_id)).capitalize()} imported"
    identities = [("patients", patients, False)]
    if body.flow[-1].without_patient_id:
        identities = [
            ("without_patient_id", "Imported without a patient id", False),
            ("identified_patients", "Patients with an id", False),
        ]
    rows = (
        Row(protocol.reword(label), [getattr(column, name) for column in body.flow], indented)
        for name, label, indented in [*FLOW, *identities]
    )
    header = [f"Photographs of {body.model.camera}", *(column.name for column in body.flow)]
    return Table("Flow of counts", header, [row for row in rows if any(row.cells)])


def _name(characteristic: Characteristic) -> str:
    return str(capfirst(characteristic.name.replace("_", " ")))


def _unit(unit: Unit, presumed: bool) -> str:
    return f"presumed {unit}" if presumed and unit == Unit.PATIENTS else unit.value


def _share(count: int | None, total: int) -> str:
    if not total:
        return NOTHING
    return WITHHELD if count is None else f"{count:,} ({100 * count / total:.1f})"


def _mean(spread: Spread) -> str:
    if spread.mean is None or spread.deviation is None:
        return WITHHELD if spread.known else NOTHING
    places = 1 if spread.deviation >= 1 else 2
    return f"{spread.mean:z.{places}f} ({spread.deviation:.{places}f})".replace("-", "−")
