"""From probabilities to a recommendation for each image, eye and visit.

A unit takes the first of the rules' referrals that any of its deciding photographs meets. With
none, it is routine only if nothing is lacking, and is otherwise retaken.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

import numpy as np

from methods.decisions.places import SIDES, Level, Places, any_in, first_rows, highest_in, subdivide
from methods.learners.examples import REFERABLE, URGENT

REFER, RETAKE, ROUTINE = "refer", "retake", "routine"
NOTICE = "Retiloop is a research tool, and not an approved medical device."
URGENCY_NOTICE = (
    "The urgent flag only moves a referral forward. Its absence rules nothing out: "
    "an urgent eye may be referred without it."
)
URGENCY_WORDS = {True: "yes", False: "no", None: "unknown"}


class Point(StrEnum):
    """The operating points."""

    SENSITIVE = "sensitive"
    SPECIFIC = "specific"


Thresholds = Mapping[str, Mapping[str, float]]
"""By operating point, and then by target."""


class Lack(StrEnum):
    """Why an image, eye or visit cannot be cleared.

    Where several apply, the last one here is given.
    """

    NOTHING = ""
    MISSING_EYE = "missing_eye"
    MISSING_PATIENT = "missing_patient"
    MISSING_FIELD = "missing_field"
    OTHER_MODALITY = "other_modality"
    UNFAMILIAR = "unfamiliar"
    UNGRADABLE = "ungradable"
    UNREADABLE = "unreadable"
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"
    ERASED = "erased"
    UNANSWERED = "unanswered"


LACK_LABELS = {
    Lack.NOTHING: "",
    Lack.MISSING_EYE: "An eye is missing, or not named",
    Lack.MISSING_PATIENT: "No patient id joins it to its other eye",
    Lack.MISSING_FIELD: "A required field is missing, or not named",
    Lack.OTHER_MODALITY: "Not a colour photograph",
    Lack.UNFAMILIAR: "Unlike this camera's gradable photographs",
    Lack.UNGRADABLE: "Looks ungradable",
    Lack.UNREADABLE: "The file could not be read",
    Lack.DUPLICATE: "One picture was given as two eyes or fields",
    Lack.CONFLICT: "A picture is of another patient, visit, eye or camera",
    Lack.ERASED: "A picture is of a patient who was erased",
    Lack.UNANSWERED: "The outside model gave no answer",
}
MIX_UPS = (Lack.DUPLICATE, Lack.CONFLICT, Lack.ERASED)
"""Signs that files were mixed up, which puts the other photographs' details in doubt too."""
_LACKS = np.array(list(Lack), str)
_RANKS = {lack: rank for rank, lack in enumerate(Lack)}


@dataclass(frozen=True)
class Referral:
    name: str
    label: str
    targets: list[str]
    """Any one is enough."""
    point: str = ""
    """The operating point that it keeps to. Empty for whichever is being screened at."""


@dataclass(frozen=True)
class Rules:
    """How probabilities become recommendations.

    `Rules.from_json(asdict(rules))` gives them back.
    """

    referrals: list[Referral] = field(
        default_factory=lambda: [Referral(REFER, "Refer", [REFERABLE])]
    )
    """In order of priority. Retake and routine follow them."""
    required_fields: dict[str, list[str]] = field(default_factory=dict)
    """Each with its other names. With none, every field that was photographed is required."""
    roll_up: str = "any"
    """Which photographs can refer an eye: `any`, or only the `required_fields`."""
    urgent_point: str = Point.SPECIFIC.value

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(**{**fields, "referrals": [Referral(**each) for each in fields["referrals"]]})

    @property
    def labels(self) -> dict[str, str]:
        """The label of every recommendation, in order of priority."""
        referrals = {referral.name: referral.label for referral in self.referrals}
        return referrals | {RETAKE: "Retake", ROUTINE: "Routine follow-up"}

    def due(self, truth: Mapping[str, np.ndarray]) -> np.ndarray:
        """(n,) Whether the reference calls for any of the referrals: 0, 1 or NaN."""
        targets = {name for each in self.referrals for name in each.targets} & truth.keys()
        return np.where(np.any([truth[name] == 1 for name in targets], axis=0), 1, truth[REFERABLE])

    def showing_required(self, places: Places) -> list[np.ndarray]:
        """For each required field, (n,) whether each photograph is of it."""
        given = np.strings.lower(places.fields)
        return [
            np.isin(given, [each.lower() for each in (name, *others)])
            for name, others in self.required_fields.items()
        ]

    def deciding(self, places: Places) -> np.ndarray:
        """(n,) Whether each photograph can refer its eye. All can, if it lacks a required field."""
        if self.roll_up == "any" or not (required := self.showing_required(places)):
            return np.ones(len(places), bool)
        eyes = places.units(Level.EYE)
        complete = np.all([any_in(eyes, rows) for rows in required], axis=0)
        return np.any(required, axis=0) | ~complete[eyes]


@dataclass(frozen=True, eq=False)
class Decisions:
    """The decisions for the m images, eyes or visits that n photographs make up."""

    units: np.ndarray
    """(n,) Which one each photograph is in."""
    scores: dict[str, np.ndarray]
    """(m,) for each target: the highest probability among its deciding photographs."""
    recommendations: np.ndarray
    """(m,) Names from `Rules.labels`."""
    urgent: np.ndarray
    lacks: np.ndarray
    """(m,) Values of `Lack`. A unit that is referred may lack something too."""

    @property
    def rows(self) -> np.ndarray:
        """(m,) The first photograph of each."""
        return first_rows(self.units)

    @property
    def cleared(self) -> np.ndarray:
        return self.recommendations == ROUTINE

    @property
    def referred(self) -> np.ndarray:
        return ~self.cleared & (self.recommendations != RETAKE)


def urgency(urgent: bool, lack: str, probabilities: Mapping[str, float]) -> bool | None:
    """Whether it is urgent, or None.

    A "no" needs a model that has seen urgent cases, and a full view.
    """
    return True if urgent else False if URGENT in probabilities and not lack else None


def recommend(
    rules: Rules,
    thresholds: Thresholds,
    probabilities: Mapping[str, np.ndarray],
    lacks: np.ndarray,
    places: Places,
    point: Point = Point.SENSITIVE,
    far_out: np.ndarray | None = None,
) -> dict[Level, Decisions]:
    """`lacks` (n,) says why each photograph is turned away, if it is. Unread ones score -inf.

    Those that are `far_out` (n,) refer nobody, and give a unit its scores only if no other can.
    """
    credible = np.ones(len(places), bool) if far_out is None else ~far_out

    def positive(targets: list[str], at: str) -> np.ndarray:
        # A target of which training saw only one answer has no head, and no threshold.
        limits = thresholds[at or point]
        found = [probabilities[name] >= limits[name] for name in targets if name in limits]
        return np.any([np.zeros(len(places), bool), *found], axis=0) & credible

    # An infrared picture of the macula is not the photograph of it that the rules ask for.
    places = replace(places, fields=np.where(lacks == Lack.OTHER_MODALITY, "", places.fields))
    urgent = positive([URGENT], rules.urgent_point)
    units = {level: places.units(level) for level in Level}
    lacking = _lacking(rules, np.argmax(lacks[:, None] == _LACKS, axis=1), places, units)
    *referrals, _, _ = rules.labels

    decisions = {}
    for level, of in units.items():
        heard = np.ones(len(places), bool) if level == Level.IMAGE else rules.deciding(places)
        scoring = heard & (credible | ~any_in(of, heard & credible)[of])
        met = [
            # An urgent finding is referred, whichever photograph it is in.
            (positive(each.targets, each.point) & heard) | (urgent & (REFERABLE in each.targets))
            for each in rules.referrals
        ]
        reasons = [*(any_in(of, each) for each in met), lacking[level] > 0]
        decisions[level] = Decisions(
            units=of,
            scores={
                name: highest_in(of, np.where(scoring, probabilities[name], -np.inf))
                for name in thresholds[point]
            },
            recommendations=np.select(reasons, [*referrals, RETAKE], ROUTINE),
            urgent=any_in(of, urgent),
            lacks=_LACKS[lacking[level]],
        )
    return decisions


def _lacking(
    rules: Rules, images: np.ndarray, places: Places, units: Mapping[Level, np.ndarray]
) -> dict[Level, np.ndarray]:
    """For each level, an (m,) array of what each unit lacks, as an index into `Lack`.

    One good photograph of a field makes up for poor ones, but never for a mix-up. A picture of
    another modality counts neither for nor against its eye.
    """
    eyes, visits = units[Level.EYE], units[Level.VISIT]
    photographs = images != _RANKS[Lack.OTHER_MODALITY]
    faults = images * photographs

    if required := rules.showing_required(places):
        by_field = [
            highest_in(eyes, faults * rows).clip(_RANKS[Lack.MISSING_FIELD])
            * ~any_in(eyes, rows & (images == 0))
            for rows in required
        ]
        of_eyes = np.max(by_field, axis=0)
    else:
        fields = subdivide(eyes, np.strings.lower(places.fields))
        of_eyes = highest_in(eyes, faults * ~any_in(fields, images == 0)[fields])
    mix_ups = highest_in(eyes, images * np.isin(_LACKS[images], MIX_UPS))
    of_eyes = np.maximum(of_eyes, mix_ups)
    of_eyes = np.where(any_in(eyes, photographs), of_eyes, _RANKS[Lack.OTHER_MODALITY])

    both = np.all([any_in(visits, places.eyes == side) for side in SIDES], axis=0)
    of_visits = np.max(
        [
            highest_in(visits, of_eyes[eyes] * (photographs | (places.eyes != ""))),
            _RANKS[Lack.OTHER_MODALITY] * ~any_in(visits, photographs),
            _RANKS[Lack.MISSING_PATIENT] * any_in(visits, places.patients == ""),
            _RANKS[Lack.MISSING_EYE] * ~both,
        ],
        axis=0,
    )
    return {Level.IMAGE: images, Level.EYE: of_eyes, Level.VISIT: of_visits}
