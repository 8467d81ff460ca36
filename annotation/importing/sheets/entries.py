"""Finding the files that a sheet's rows name, for an import."""

from collections.abc import Sequence

from django.db.models.functions import Coalesce

from annotation.importing.report import ImportReport, Outcome
from annotation.importing.sheets.columns import Sheet
from annotation.models import FileName, Project
from annotation.photographs.storing import find_camera
from imaging.details.entries import Entry, match_rows
from imaging.details.faults import Faults
from imaging.details.matching import File


def stored_files(project: Project, camera: str) -> list[File]:
    names = FileName.objects.filter(camera__project=project)
    if camera:
        names = names.filter(camera=find_camera(project, camera))
    patient = Coalesce("patient__identifier", "photograph__patient__identifier")
    return [
        File(*row)
        for row in names.values_list("name", "folder", "camera__slug", patient, "photograph")
    ]


def list_entries(
    sheet: Sheet,
    files: Sequence[File],
    subjects: Sequence[str],
    faults: Faults,
    report: ImportReport,
) -> list[Entry]:
    """Read every row. Those that name no photograph are also listed in the report."""
    entries, unmatched = match_rows(sheet, files, subjects, faults)
    for place in unmatched:
        report.add(place, Outcome.NO_PHOTOGRAPH)
    return entries
