"""A sheet alone, for photographs that are already stored: patient ids that arrive later."""

from django.utils import timezone

from annotation.errors import Refusal
from annotation.importing.columns import Sheet
from annotation.importing.details import describe
from annotation.importing.listing import stored_files
from annotation.importing.names import File
from annotation.importing.options import Options
from annotation.importing.report import Outcome, Progress, Report, Result
from annotation.importing.split_notes import note_moves
from annotation.importing.storing import result_of_learning
from annotation.models import Project, User
from annotation.photographs import Details, update_details


def import_details(
    *,
    actor: User | None,
    project: Project,
    sheet: Sheet | None,
    options: Options,
    progress: Progress,
) -> Report:
    report, began = Report(), timezone.now()
    if not (sheet or options.pattern):
        raise Refusal("Give a sheet or a pattern to take the details from.")
    if not (files := stored_files(project, options.camera)):
        raise Refusal("Import the photographs first.")
    described = describe(project, files, sheet, options, report, tags={})
    results: list[Result] = []
    for file, description in described.items():
        if options.dry_run:
            results.append(description.preview(file))
        else:
            progress(len(results), len(described))
            results.append(_update(actor, project, file, description.details(file), options))
    report.results[:0] = results
    if any("patient" in description.known for description in described.values()):
        report.notes.append(
            "A photograph that was never queued or graded takes its patient's side of the split. "
            "Any other may have taught a model, so where a patient's pictures are on both sides, "
            "training wins."
        )
    note_moves(report, project, since=began)
    return report


def _update(
    actor: User | None, project: Project, file: File, details: Details, options: Options
) -> Result:
    assert file.photograph
    try:
        photograph, changed = update_details(
            actor=actor,
            project=project,
            photograph_id=file.photograph,
            details=details,
            replace=options.replace,
        )
    except Refusal as refusal:
        return Result(file.name, Outcome.FAILED, str(refusal))
    return result_of_learning(photograph, details, changed=changed)
