"""What a model has been screening, period by period, beside the held-out photographs."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from django.db.models import DateField, Max, QuerySet
from django.db.models.functions import Trunc

from annotation.errors import Refusal
from annotation.files import DamagedFile
from annotation.grading.requests import reached_by_draw
from annotation.models import Camera, Photograph, Split
from annotation.photographs.originals import open_original
from imaging.field.outline import Outline
from imaging.render import render
from learning.cached_jobs import cached_answer
from learning.embeddings.store import Ensemble
from learning.models import Enquiry, ModelVersion, ScreenedImage
from learning.versions.predictions import predict
from methods.decisions.places import Level
from methods.decisions.recommendations import RETAKE, ROUTINE, Point
from methods.stats.estimates import Estimate, median, rate

PERIODS = ["day", "week", "month"]
MOST_PERIODS = 26
BASELINE_PHOTOGRAPHS = 400
RATES = ["referred", "turned_away"]
MEDIANS = ["unfamiliarity", "brightness", "megapixels"]

Figures = dict[str, Estimate | None]


class PictureMeasures(NamedTuple):
    """What is measured of one screened picture."""

    patient: str
    referred: bool
    turned_away: bool
    unfamiliarity: float
    brightness: float
    megapixels: float


@dataclass(frozen=True)
class Period:
    start: date
    photographs: int
    figures: Figures
    shifted: list[str]
    """The measures whose interval lies clear of the baseline's."""


@dataclass(frozen=True)
class Drift:
    version: ModelVersion
    point: str
    enquiry: Enquiry
    baseline: Figures | None
    """None until a worker has measured it."""
    periods: list[Period]


def choose(camera: Camera, number: int | None, point: str) -> tuple[ModelVersion, str]:
    """The model and operating point to show, which by default are the latest screening's."""
    fitting = (
        each for each in series(camera) if number in (None, each[0]) and point in ("", each[1])
    )
    if found := next(fitting, None):
        return camera.versions.get(number=found[0]), found[1]
    raise Refusal(f"Nothing from “{camera}” has been screened in that way yet.")


def series(camera: Camera) -> list[tuple[int, str]]:
    """Each model number and operating point that has screened, the latest first."""
    used = camera.screenings.values_list("promotion__version__number", "point")
    ranked = used.annotate(latest=Max("pk")).order_by("-latest")
    return [(number, point) for number, point, _ in ranked]


def drift_of(version: ModelVersion, point: str, period: str, *, renew: bool = True) -> Drift:
    """Drift for one version and operating point, since each has its own scale and referral rate."""
    basis = str(_held_out(version).count())
    project, subject = version.camera.project, f"baseline:{version.pk}"
    enquiry = cached_answer(
        project, subject, basis, renew, "learning.baseline", version_id=version.pk
    )
    measured = enquiry.answer[point] if enquiry.answer else {}
    baseline = {name: each and Estimate(**each) for name, each in measured.items()}
    periods = []
    for start, rows in sorted(_screened(version, point, period).items()):
        figures = _figures(rows)
        shifted = [name for name in baseline if _apart(figures[name], baseline[name])]
        periods.append(Period(start, len(rows), figures, shifted))
    return Drift(version, point, enquiry, baseline or None, periods)


def measure_baseline(version: ModelVersion) -> dict[str, Any]:
    """The held-out figures for each operating point.

    No label is read, so this is no look at test.
    """
    sample = Photograph.objects.filter(pk__in=list(_held_out(version).values_list("pk", flat=True)))
    predictions, photographs = predict(version, sample), sample.select_related("camera").in_bulk()
    inputs = {}
    for row, pk in enumerate(predictions.ids):
        photograph = photographs[pk]
        with suppress(DamagedFile), open_original(photograph) as file:
            inputs[row] = (
                predictions.opinions.unfamiliarity[row],
                brightness(file, photograph.shown_outline),
                photograph.width * photograph.height / 1e6,
            )

    def at(point: Point) -> dict[str, Any]:
        referred = predictions.at(Level.IMAGE, point).referred if inputs else np.empty(0, bool)
        patients, away = predictions.groups, predictions.turned_away
        figures = _figures(
            [
                PictureMeasures(str(patients[n]), referred[n], away[n], *rest)
                for n, rest in inputs.items()
            ]
        )
        return {name: each and asdict(each) for name, each in figures.items()}

    return {point.value: at(point) for point in Point}


def _held_out(version: ModelVersion) -> QuerySet[Photograph]:
    """A random sample of the camera's test photographs.

    Validation is left out, as the model has learned it as familiar. So is a photograph that was
    graded and embedded out of turn, which may have been chosen for what it shows.
    """
    camera = version.camera
    ordinary = Ensemble(camera, version.recipes).embedded & reached_by_draw(camera)
    photographs = camera.photographs.filter(ordinary, patient__split=Split.TEST)
    return photographs.order_by("draw", "pk")[:BASELINE_PHOTOGRAPHS]


def _screened(version: ModelVersion, point: str, period: str) -> dict[date, list[PictureMeasures]]:
    """A picture that was screened again in the same period counts once."""
    images = ScreenedImage.objects.scored().filter(
        screening__promotion__version=version, screening__point=point
    )
    images = images.annotate(start=Trunc("screening__created_at", period, DateField()))
    recent = images.order_by("-start").values_list("start", flat=True).distinct()[:MOST_PERIODS]
    rows: defaultdict[date, dict[str, PictureMeasures]] = defaultdict(dict)
    for each in images.filter(start__in=list(recent)).values(
        *("start", "sighting__fingerprint", "sighting__patient"),
        *("recommendation", "lack", *MEDIANS),
    ):
        fingerprint = each["sighting__fingerprint"]
        rows[each["start"]][fingerprint] = PictureMeasures(
            patient=str(each["sighting__patient"] or fingerprint),
            referred=each["recommendation"] not in (RETAKE, ROUTINE),
            turned_away=bool(each["lack"]),
            **{name: each[name] for name in MEDIANS},
        )
    return {start: list(pictures.values()) for start, pictures in rows.items()}


def _figures(rows: Sequence[PictureMeasures]) -> Figures:
    """Rates are of photographs. Medians are of patients, each by the mean of their photographs."""
    patients = np.unique([row.patient for row in rows], return_inverse=True)[1]

    def column(name: str) -> np.ndarray:
        return np.array([getattr(row, name) for row in rows], float)

    sizes = np.bincount(patients)
    return {name: rate(column(name), patients) for name in RATES} | {
        name: median((np.bincount(patients, column(name)) / sizes).round(4)) for name in MEDIANS
    }


def _apart(first: Estimate | None, second: Estimate | None) -> bool:
    return bool(first and second and (first.low > second.high or first.high < second.low))


def brightness(file: BinaryIO, outline: Outline) -> float:
    """The mean grey level of the retinal field, from 0 to 1."""
    grey = np.asarray(render(file, 64, outline=outline).convert("L"))
    return float(grey.sum() / max(np.count_nonzero(grey), 1) / 255)
