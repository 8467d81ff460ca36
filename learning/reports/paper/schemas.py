"""The parts of a report that describe its study, as they are stored and as the API gives them."""

from enum import StrEnum

from annotation.typed_json import StoredModel
from learning.versions.schemas import GateJudgement
from methods.stats.estimates import Estimate


class Unit(StrEnum):
    """What is counted, from the largest to the smallest."""

    PATIENTS = "patients"
    EYES = "eyes"
    PHOTOGRAPHS = "photographs"


class Spread(StoredModel):
    """How one characteristic is spread in one column. None is withheld, as it is of too few."""

    known: int
    missing: int
    counts: list[int | None] = []
    """For each of the characteristic's `values`."""
    mean: float | None = None
    deviation: float | None = None


class Characteristic(StoredModel):
    name: str
    unit: Unit
    measured: bool = False
    """Whether it has a mean, in place of `values`."""
    values: list[str] = []
    """Empty if they could identify somebody, as names do. Only what is missing is then counted."""
    columns: list[Spread]


class ParticipantCounts(StoredModel):
    """One side of the split, or one cohort."""

    name: str
    patients: int
    eyes: int
    photographs: int


class Participants(StoredModel):
    """The camera's patients who have a reference that counts."""

    columns: list[ParticipantCounts]
    characteristics: list[Characteristic]


class Exclusion(StoredModel):
    reason: str
    count: int


class FlowStep(StoredModel):
    """A box of the flow diagram. Less what is `excluded`, it leaves the next."""

    label: str
    patients: int
    photographs: int | None = None
    eyes: int | None = None
    excluded: list[Exclusion] = []
    """Eyes if the step counts them, and otherwise photographs."""


class SetFlow(StoredModel):
    """From import to the two-by-two table of a set's eyes, as screening would recommend."""

    steps: list[FlowStep]
    retakes: int
    """How many of the analysed eyes are referred only because the model asks for a retake."""


class LabelRoute(StoredModel):
    """The photographs whose label was reached in one way."""

    resolution: str
    imported: bool
    grades: int
    """How many each had, not counting a ruling."""
    photographs: int


class GraderAgreement(StoredModel):
    """On whether a photograph is referable, before adjudication."""

    agreement: Estimate
    kappa: Estimate | None


class ReferenceStandard(StoredModel):
    """How a set's reference was made. An examination has only the first two."""

    protocols: list[str]
    referable_if: list[str]
    """Each definition among the labels, in the protocol's words."""
    routes: list[LabelRoute] = []
    graders: int = 0
    adjudicators: int = 0
    managers: int = 0
    """How many of those people manage the project."""
    shown: list[str] = []
    """The attributes that the protocol shows to graders, of those that were imported."""
    graded_as_eye: int = 0
    """How many photographs have the label of their whole eye."""
    earlier_visits: bool = False
    reopened: int = 0
    doubted: int = 0
    between_graders: GraderAgreement | None = None


class GateAnswer(StoredModel):
    """What the gate made of the test set on the day of the report."""

    judgement: GateJudgement | None
    """None while the test set is too small for any figure."""
    left_to_grade: str
    models_tried: int
    """How many models have been scored on this test set, with this one."""
