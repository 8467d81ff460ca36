"""The table of participants, with what is missing from it. No cell describes only a few people."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from annotation.projects.cohorts import Reference, truths
from annotation.protocols.schema import REFERABLE, Protocol
from learning.models import ModelVersion
from learning.reports.flow import Side, sides_of
from learning.reports.paper.schemas import (
    Characteristic,
    ParticipantCounts,
    Participants,
    Spread,
    Unit,
)
from learning.reports.sets import sets_of
from learning.reports.subgroups import MOST_GROUPS, NUMBER, respelled
from learning.training.dataset import PLACE
from learning.training.outputs import grade_of, truth_of
from methods.decisions.places import Level, Places, any_in, first_rows, highest_in, truth_in
from methods.stats.estimates import FEW_PATIENTS, FEWEST_PATIENTS

RARE = "Other values"


def participants(version: ModelVersion) -> Participants:
    """A column for each side of the split and each cohort. A total would undo the withholding.

    For a model that is judged on everyone, the whole study stands in place of the split.
    """
    camera = version.camera
    training, validation, test, *cohorts = sides_of(camera)
    sides = [training, validation, test, *cohorts]
    if version.judged_on_everyone:
        study = next(sets_of(camera, version))
        sides = [Side(study.label, study.among, study.photographs, study.among.none()), *cohorts]
    rows = [row | {"column": column} for column, side in enumerate(sides) for row in _rows(side)]
    census, protocol = _Census(rows, len(sides)), camera.project.protocol
    return Participants(
        columns=[
            ParticipantCounts(name=side.name, **census.counts(column))
            for column, side in enumerate(sides)
        ],
        characteristics=[*census.attributes(), *census.grades(protocol), *census.details()],
    )


def _rows(side: Side) -> Iterator[dict[str, Any]]:
    """The photographs with a label that counts, or else with an examination."""
    found = truths(side.examined, Reference.EXAMINATION) | truths(side.graded, Reference.CONSENSUS)
    fields = ("pk", *PLACE, "patient__group", "patient__identifier", "attributes")
    for row in (side.graded | side.examined).values(*fields):
        if truth := found.get(row["pk"]):
            yield row | {"label": (truth.answers, truth.targets)}


class _Census:
    """Photographs, each in one of the table's columns."""

    def __init__(self, rows: Sequence[Mapping[str, Any]], width: int) -> None:
        self.rows, self.width = rows, width
        self.columns = np.array([row["column"] for row in rows], int)
        self.patients = np.unique([row["patient__group"] for row in rows], return_inverse=True)[1]
        places = Places.of((row["patient"], row["visit"], row["eye"], row["field"]) for row in rows)
        self.units = {
            Unit.PATIENTS: self.patients,
            Unit.EYES: places.units(Level.EYE),
            Unit.PHOTOGRAPHS: places.units(Level.IMAGE),
        }

    def counts(self, column: int) -> dict[str, int]:
        return {unit.value: len(set(of[self.columns == column])) for unit, of in self.units.items()}

    def attributes(self) -> Iterator[Characteristic]:
        for name in sorted({name for row in self.rows for name in row["attributes"]}):
            typed = [str(row["attributes"].get(name, "")) for row in self.rows]
            spellings = respelled(typed)
            numbers = {text: float(text) for text in spellings.values() if NUMBER.fullmatch(text)}
            texts = np.array([spellings[each] for each in typed], object)
            if len(numbers) > MOST_GROUPS:
                yield self._measurement(name, np.array([numbers.get(t, np.nan) for t in texts]))
            else:
                yield self._category(name, texts)

    def grades(self, protocol: Protocol) -> Iterator[Characteristic]:
        """An eye's grade is its worst, and is known only if all of its grades are."""
        truth, eyes = truth_of(protocol, (row["label"] for row in self.rows)), self.units[Unit.EYES]
        referable = truth_in(eyes, truth[REFERABLE])
        yield self._tally(protocol.referable.label, Unit.EYES, ["No", "Yes"], referable)
        for question in protocol.scales:
            worst = highest_in(eyes, np.nan_to_num(truth[grade_of(question).name], nan=np.inf))
            levels = [level.label for level in question.levels]
            referred = protocol.referable.yes_if.get(question.name, [])
            subtotal = [
                code for code, level in enumerate(question.levels) if level.value in referred
            ]
            yield self._tally(question.text, Unit.EYES, levels, worst, subtotal)

    def details(self) -> Iterator[Characteristic]:
        """What joins photographs into eyes and patients. Only its absence is counted."""
        for name, field in ("Patient id", "patient__identifier"), ("Right or left eye", "eye"):
            codes = np.where([bool(row[field]) for row in self.rows], 0, np.nan)
            yield self._tally(name, Unit.PHOTOGRAPHS, [], codes)

    def _measurement(self, name: str, numbers: np.ndarray) -> Characteristic:
        """A mean over patients. A median or a range would be one patient's own value."""
        has_one = any_in(self.patients, np.isfinite(numbers))
        totals = np.bincount(self.patients, np.nan_to_num(numbers))
        means = totals / np.bincount(self.patients, np.isfinite(numbers)).clip(1)
        spreads = []
        for here in self._in_each_column(Unit.PATIENTS):
            known = means[here & has_one]
            spread = Spread(known=len(known), missing=int(np.sum(here & ~has_one)))
            if len(known) >= FEW_PATIENTS:
                spread.mean, spread.deviation = float(known.mean()), float(known.std(ddof=1))
            spreads.append(spread)
        return Characteristic(name=name, unit=Unit.PATIENTS, measured=True, columns=spreads)

    def _category(self, name: str, texts: np.ndarray) -> Characteristic:
        """Count the largest unit that has only one value. A value that few share is not named."""
        distinct, codes = np.unique(np.append("", texts), return_inverse=True)
        codes = codes[1:]
        unit = next(
            unit
            for unit, of in self.units.items()
            if (highest_in(of, codes)[of] == codes)[codes > 0].all()
        )
        sharing = np.bincount(np.unique([codes, self.patients], axis=1)[0])
        common = [code for code in np.argsort(-sharing, stable=True) if code]
        named = sorted(code for code in common[:MOST_GROUPS] if sharing[code] >= FEWEST_PATIENTS)
        values = distinct[named].tolist() + [RARE] * (0 < len(named) < len(common))
        positions = np.full(len(distinct), len(named), float)
        positions[0], positions[named] = np.nan, range(len(named))
        return self._tally(name, unit, values, positions[highest_in(self.units[unit], codes)])

    def _tally(
        self,
        name: str,
        unit: Unit,
        values: list[str],
        codes: np.ndarray,
        subtotal: Collection[int] = (),
    ) -> Characteristic:
        """`codes` has each unit's position in `values`. One that is not finite is missing.

        `subtotal` are the positions whose sum another row of the table may give.
        """
        patients, known = self.patients[first_rows(self.units[unit])], np.isfinite(codes)
        every = range(len(values))
        spreads = []
        for here in self._in_each_column(unit):
            cells = [patients[here & (codes == code)] for code in every]
            withheld = {
                code
                for summed in (every, subtotal, set(every) - set(subtotal))
                for code in _withheld({code: set(cells[code].tolist()) for code in summed})
            }
            counts = [None if code in withheld else len(cells[code]) for code in every]
            missing = int(np.sum(here & ~known))
            spreads.append(Spread(known=int(np.sum(here & known)), missing=missing, counts=counts))
        return Characteristic(name=name, unit=unit, values=values, columns=spreads)

    def _in_each_column(self, unit: Unit) -> Iterator[np.ndarray]:
        columns = self.columns[first_rows(self.units[unit])]
        return (columns == column for column in range(self.width))


def _withheld(cells: Mapping[int, set[int]]) -> list[int]:
    """Which of these cells to withhold, given each one's patients, when their sum is known.

    A cell of few patients is withheld. The sum would give it away, so the next smallest go with
    it, until two or more cells that hold enough patients between them are withheld.
    """
    withheld: list[int] = []
    hidden: set[int] = set()
    for code, patients in sorted(cells.items(), key=lambda cell: (len(cell[1]), cell[0])):
        exposed = len(withheld) == 1 or 0 < len(hidden) < FEWEST_PATIENTS
        if patients and (exposed or len(patients) < FEWEST_PATIENTS):
            withheld.append(code)
            hidden |= patients
    # Where all of the patients are few, the noughts would say where they are.
    return list(cells) if 0 < len(hidden) < FEWEST_PATIENTS else withheld
