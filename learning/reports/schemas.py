"""The figures of a report, as they are stored and as the API gives them."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator

from annotation.typed_json import StoredModel
from learning.analysis.schemas import DatedRobustnessResult
from learning.outside.schemas import AnswerGaps, OutsideCard
from learning.reports.paper.schemas import GateAnswer, Participants, ReferenceStandard, SetFlow
from learning.versions.schemas import OperatingPoints, VersionSettings
from methods.decisions.places import Level
from methods.decisions.recommendations import Point, Rules
from methods.decisions.shortcuts import Shortcut
from methods.decisions.thresholds import OperatingPoint
from methods.learners.examples import REFERABLE
from methods.stats.accuracy import Accuracy
from methods.stats.calibration import CalibrationLine
from methods.stats.differences import Difference
from methods.stats.estimates import Estimate, Figure

T = TypeVar("T")

FORMAT = 1
LEVELS = {Level.IMAGE: "image", Level.EYE: "eye", Level.VISIT: "patient"}
"""What a report calls each level."""


def _in_order(*keys: str) -> AfterValidator:
    """PostgreSQL does not keep the order of an object's keys, and tables rely on it."""
    return AfterValidator(lambda table: dict(sorted(table.items(), key=lambda i: keys.index(i[0]))))


ByLevel = Annotated[dict[str, T], _in_order(*LEVELS.values())]
ByPoint = Annotated[dict[Point, T], _in_order(*Point)]


class UnitCounts(StoredModel):
    """The images, eyes or visits that some figures rest on, and their patients."""

    n: int
    positives: int
    patients: int
    positive_patients: int


# One model on one set


class CallFigures(UnitCounts):
    """The accuracy of yes-or-no calls at both operating points."""

    points: ByPoint[Accuracy]


@dataclass(frozen=True)
class PointFigures(Accuracy):
    ppv_at_prevalence: Estimate | None
    sensitivity_if_independent: Estimate | None
    """With the interval that papers give, which ignores that a patient can count twice."""
    specificity_if_independent: Estimate | None


class RankingCurves(StoredModel):
    """The points of the ROC and precision-recall curves, from the highest threshold down."""

    sensitivity: list[float]
    specificity: list[float]
    ppv: list[float]


class CalibrationBin(StoredModel):
    probability: float
    """The model's mean probability in the bin."""
    positive: Estimate
    """The share of the bin that is positive."""


class LevelFigures(UnitCounts):
    """The figures of one target at one level. Those of ranking need both classes."""

    left_out: int
    more_positive_patients: int
    """How many more it takes for figures that can be relied on."""
    more_negative_patients: int
    points: ByPoint[PointFigures]
    auroc: Figure | None
    auprc: Figure | None
    eer: Figure | None
    auroc_if_independent: Estimate | None
    curves: RankingCurves | None
    calibration: list[CalibrationBin]
    calibration_line: CalibrationLine | None = None


class TargetFigures(StoredModel):
    name: str
    label: str
    levels: ByLevel[LevelFigures]


@dataclass(frozen=True)
class MeanAveragePrecision(Figure):
    without: list[str]
    """The labels of the diseases that were left out for lack of examples."""


class GradeConfusion(StoredModel):
    confusion: list[list[int]]
    """The reference is in rows, and the model's grade in columns."""
    weighted_kappa: Estimate | None


class GradeFigures(StoredModel):
    """How the model's answers to an ordinal question agree with the reference."""

    name: str
    label: str
    categories: list[str]
    levels: ByLevel[GradeConfusion]


# Contrasts between groups, fields, readers and models


class MainFigures(UnitCounts):
    """The three main figures, at the sensitive operating point."""

    auroc: Estimate | None
    sensitivity: Estimate | None
    specificity: Estimate | None


class CallDifferences(StoredModel):
    sensitivity: Difference | None
    specificity: Difference | None


class MainDifferences(CallDifferences):
    auroc: Difference | None


class ContrastRow(MainFigures):
    name: str
    difference: MainDifferences | None
    """From the first row of its table, which itself has none."""


class GroupTable(StoredModel):
    """The figures of subgroups, or of cameras."""

    name: str
    level: str
    groups: list[ContrastRow]
    left_out: int


class ChanceCorrectedAgreement(StoredModel):
    kappa: Estimate | None
    ac1: Estimate | None


class AgainstReference(ChanceCorrectedAgreement):
    sensitivity: Estimate | None
    specificity: Estimate | None


class ReaderContrast(UnitCounts):
    """One reader and the model, on the photographs that the reader decided."""

    name: str
    earlier: bool
    """Whether the reader's grades were imported from an earlier study."""
    undecided: int
    contributed: int
    """On how many of the photographs the reader helped to make the reference."""
    reader: AgainstReference
    model: AgainstReference
    with_each_other: ChanceCorrectedAgreement
    difference: CallDifferences


class VersionPair(StoredModel):
    version: MainFigures
    against: MainFigures
    difference: MainDifferences


class ComparedTarget(StoredModel):
    name: str
    label: str
    levels: ByLevel[VersionPair]


# Sets of photographs


class ResolutionCount(StoredModel):
    resolution: str
    photographs: int


class ReadingCount(StoredModel):
    name: str
    stage: str
    photographs: int


class ReferenceMakers(StoredModel):
    """How a set's consensus was reached, and by whom."""

    resolutions: list[ResolutionCount]
    people: list[ReadingCount]


class IdentityCounts(StoredModel):
    """Reports of release 0.1.0 do not have these."""

    identified_patients: int | None = None
    without_patient_id: int | None = None
    """A count of photographs."""


class SetSummary(IdentityCounts):
    """What a set holds, and what it is judged against."""

    key: str
    label: str
    reference: str
    photographs: int
    patients: int
    more_patients: int
    """How many more it needs before any figure is given."""
    resolutions: list[ResolutionCount] = []
    definitions: list[dict[str, list[str]]]
    """Each rule for `referable` among its labels, as the answers that make it so."""
    gaps: list[AnswerGaps] = []
    """Of each outside model, once the set `has_figures`."""

    @property
    def title(self) -> str:
        """Unlike its label, this tells a cohort's two references apart."""
        return f"{self.label}, by examination" if self.reference == "examination" else self.label

    @property
    def has_figures(self) -> bool:
        return not self.more_patients

    @property
    def label_origins(self) -> list[ResolutionCount]:
        """How many of its labels were reached in each way."""
        return self.resolutions


class EvaluatedSet(SetSummary):
    """One model's figures on a set. Unless it `has_figures`, the defaults stay unset."""

    without_vectors: int
    targets: list[TargetFigures] = []
    unlearned: list[str] = []
    mean_average_precision: ByLevel[MeanAveragePrecision] | None = None
    ungradable_referred: ByLevel[CallFigures] = {}
    as_screened: ByLevel[CallFigures] = {}
    grades: list[GradeFigures] = []
    subgroups: list[GroupTable] = []
    shortcuts: list[Shortcut] = []
    fields: list[ContrastRow] = []
    made_by: ReferenceMakers | None = None
    reference_standard: ReferenceStandard | None = None
    flow: SetFlow | None = None
    readers: list[ReaderContrast] | None = []
    """None while they are withheld from the viewer."""

    @property
    def label_origins(self) -> list[ResolutionCount]:
        # Release 0.1.0 recorded them only here.
        return self.made_by.resolutions if self.made_by else self.resolutions

    @property
    def referable_eyes(self) -> LevelFigures | None:
        """The figures that head the report."""
        return next((each.levels["eye"] for each in self.targets if each.name == REFERABLE), None)


class ComparedSet(SetSummary):
    """Two models' figures on a set. Unless it `has_figures`, the defaults stay unset."""

    targets: list[ComparedTarget] = []
    as_screened: ByLevel[VersionPair] = {}
    shortcuts: dict[str, list[Shortcut]] = {}
    """Each model's figures within the groups of whatever predicts the label, by its title."""


# Whole reports


class FlowColumn(IdentityCounts):
    """What became of the photographs of one side of the split, or of one cohort."""

    name: str
    patients: int
    imported: int
    """The sum of the next five."""
    set_aside: int
    not_queued: int
    being_read: int
    graders_all_differed: int
    graded: int
    """The sum of the next five."""
    out_of_turn: int
    ungradable: int
    undecided: int
    referable: int
    not_referable: int
    examined: int


class CardBackbone(StoredModel):
    name: str
    size: int
    tuned: bool


class ModelCard(StoredModel):
    """How a version was made."""

    camera: str
    number: int
    trained_at: str
    labels: int
    model_agreed: int = 0
    """How many of `labels` are single grades with which an earlier model agreed."""
    borrowed: int
    backbones: list[CardBackbone]
    definitions: list[list[str]]
    operating_points: OperatingPoints
    rules: Rules
    settings: VersionSettings
    seed: int
    code_version: str
    outside: OutsideCard | None = None
    """For a model that was not trained here. Its `number` is 0, and it has no labels."""

    @property
    def title(self) -> str:
        return self.outside.name if self.outside else f"Model {self.number}"

    @property
    def thresholds(self) -> list[tuple[str, OperatingPoint, OperatingPoint]]:
        """Each target, with its sensitive and its specific operating point."""
        sensitive, specific = (self.operating_points[point] for point in Point)
        return [(name, sensitive[name], specific[name]) for name in sensitive]


class ReportHeader(StoredModel):
    format: int
    replicates: int
    model: ModelCard
    without_patient_id: int | None = None
    """Photographs of the project that had none. Release 0.1.0 did not count them."""
    looks: int
    """How often the camera's test set had been looked at, this report included."""


class EvaluationBody(ReportHeader):
    against: None
    prevalence: float
    flow: list[FlowColumn]
    sets: list[EvaluatedSet]
    not_cross_validated: str
    """Why there is no cross-validation, or empty if there is."""
    cameras: list[GroupTable]
    answer: GateAnswer | None = None
    participants: Participants | None = None
    mistakes: list[dict[str, Any]] = []
    """This and `robustness` are not stored. They are filled in each time the report is read."""
    robustness: DatedRobustnessResult | None = None

    @property
    def judged_on(self) -> str:
        """What sentences call the first set's patients."""
        return "study" if self.model.outside and self.model.outside.judged_on_everyone else "test"

    @property
    def shortcut_factors(self) -> list[str]:
        return list(dict.fromkeys(one.factor for each in self.sets for one in each.shortcuts))

    @property
    def shows_test_patients(self) -> bool:
        """The internal test is the first set. Cross-validation takes in its patients too."""
        return self.sets[0].has_figures or not self.not_cross_validated


class ComparisonBody(ReportHeader):
    against: ModelCard
    sets: list[ComparedSet]

    @property
    def shows_test_patients(self) -> bool:
        """The internal test is the first set."""
        return self.sets[0].has_figures


ReportBody = EvaluationBody | ComparisonBody
