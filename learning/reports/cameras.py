"""Every camera's model on every camera's test patients.

A patient has one side of the split for all cameras, and only ever moves towards training. So no
model has learned from any camera's test patient, whether from its own labels or borrowed ones.
"""

from annotation.models import Camera
from learning.models import ModelVersion
from learning.outside.lookup import cameras_of
from learning.reports.contrasts import against_first
from learning.reports.samples import Trial
from learning.reports.schemas import GroupTable
from learning.reports.sets import sets_of
from learning.versions.promotion import promoted
from methods.decisions.places import Level
from methods.learners.examples import REFERABLE
from methods.stats.estimates import FEWEST_PATIENTS

Pairing = tuple[ModelVersion, Camera]


def pairings(version: ModelVersion) -> list[Pairing]:
    """Pair every camera with this version and with each other camera's promoted or newest one.

    Each version is paired with its own camera first. An outside model stands alone, and is paired
    with the cameras that it has answers for.
    """
    if version.outside:
        answered = cameras_of(version.outside).exclude(pk=version.camera_id)
        return [(version, camera) for camera in [version.camera, *answered]]
    others = list(version.camera.project.cameras.exclude(pk=version.camera_id))
    versions = [
        version,
        *filter(None, (promoted(each) or each.versions.first() for each in others)),
    ]
    return [
        (each, camera)
        for each in versions
        for camera in sorted([version.camera, *others], key=lambda camera: camera != each.camera)
    ]


def across_cameras(wanted: list[Pairing]) -> tuple[list[GroupTable], list[Pairing]]:
    """Tables of the figures per eye, and the pairings that those tables show."""
    trials: dict[Pairing, Trial] = {}
    for version, camera in wanted:
        test = next(sets_of(camera, version))
        if len(predictions := test.predictions(version)):
            trial = test.sample(predictions).gradable(REFERABLE, Level.EYE).known()
            if trial.patients >= FEWEST_PATIENTS:
                trials[version, camera] = trial

    tables = {
        "Each camera with its own model": {
            f"{camera}, model {version.number}": trial
            for (version, camera), trial in trials.items()
            if version.camera == camera
        }
    }
    for (version, camera), trial in trials.items():
        tables.setdefault(str(version), {})[_row(version, camera)] = trial
    shown = [
        GroupTable(name=name, level="eye", groups=against_first(rows), left_out=0)
        for name, rows in tables.items()
        if len(rows) > 1
    ]
    return shown, [pairing for pairing in trials if len(tables[str(pairing[0])]) > 1]


def _row(version: ModelVersion, camera: Camera) -> str:
    """The row's name. It says when the camera is no external test, because it lent its labels."""
    lent = version.evaluation.sources.borrowed_from(camera.slug)
    return f"On {camera}" + ", whose training labels it borrowed" * lent
