"""Importing an outside model's predictions from an upload."""

from datetime import datetime

from annotation.importing.background import carry_out
from annotation.importing.report import ImportReport, Progress
from annotation.importing.sheets.columns import Sheet
from annotation.models import Import
from imaging.details.options import Options
from jobs.models import Queue
from jobs.registry import task
from jobs.runner import Attempt
from learning.outside.importing import import_predictions
from learning.outside.sheets import prediction_legends, read_predictions


@task("learning.import_predictions", "Import predictions", queue=Queue.SHORT)
def import_uploaded_predictions(attempt: Attempt, *, import_id: str) -> None:
    carry_out(attempt, import_id, read=read_predictions, explain=prediction_legends, store=_store)


def _store(
    upload: Import,
    sheet: Sheet | None,
    options: Options,
    progress: Progress,
    resumed_from: datetime | None,
) -> ImportReport:
    assert sheet is not None
    return import_predictions(
        actor=upload.user, project=upload.project, sheet=sheet, progress=progress
    )
