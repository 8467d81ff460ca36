"""The result of a robustness test, as it is stored and as the API gives it."""

from annotation.typed_json import StoredModel
from methods.stats.differences import Difference
from methods.stats.estimates import Estimate


class RobustnessFigures(StoredModel):
    """Figures for `referable` per photograph, at the sensitive operating point."""

    auroc: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None
    turned_away: Estimate | None


class RobustnessChanges(StoredModel):
    """Each figure on the degraded copies, less the same figure on their originals."""

    auroc: Difference | None
    sensitivity: Difference | None
    specificity: Difference | None
    turned_away: Difference | None


class CorruptionLevel(StoredModel):
    """One kind of corruption at one strength."""

    level: int
    label: str
    changed: int
    """How many photographs it changed. Compression leaves a file alone if it is small enough."""
    kilobytes: int | None = None
    """The mean size of the files. Only JPEG compression has one."""
    figures: RobustnessFigures
    changes: RobustnessChanges


class Corruption(StoredModel):
    """One kind of corruption, from its mildest level to its strongest."""

    harm: str
    label: str
    levels: list[CorruptionLevel]


class RobustnessResult(StoredModel):
    photographs: int
    referable: int
    patients: int
    kilobytes: int
    """The mean size of the original files."""
    original: RobustnessFigures
    harms: list[Corruption]


class DatedRobustnessResult(RobustnessResult):
    made_at: str
    """When the test was asked for, in ISO 8601."""
