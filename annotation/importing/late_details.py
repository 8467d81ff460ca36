"""A sheet alone, for photographs that are already stored: patient ids that arrive later."""

from django.utils import timezone

from annotation.errors import Refusal
from annotation.importing.columns import Sheet
from annotation.importing.details import describe
from annotation.importing.listing import stored_files
from annotation.importing.options import Options
from annotation.importing.report import Outcome, Progress, Report, Result
from annotation.importing.split_notes import note_moves
from annotation.models import Project, User
from annotation.photographs import update_details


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
    described = describe(project, files, sheet, options, report)
    results = []
    for done, (file, description) in enumerate(described.items()):
        if options.dry_run:
            results.append(Result(file.name, Outcome.READY, "", description.known))
            continue
        progress(done, len(described))
        assert file.photograph
        try:
            changed, kept = update_details(
                actor=actor,
                project=project,
                photograph_id=file.photograph,
                details=description.details(file),
                replace=options.replace,
            )
        except Refusal as refusal:
            results.append(Result(file.name, Outcome.FAILED, str(refusal)))
            continue
        if kept:
            message = f"has another {' and '.join(kept)} stored. To correct it, use --replace"
            results.append(Result(file.name, Outcome.KEPT, message))
        else:
            results.append(Result(file.name, Outcome.UPDATED if changed else Outcome.UNCHANGED))
    report.results[:0] = results
    if any("patient" in description.known for description in described.values()):
        report.notes.append(
            "A photograph that was never queued or graded takes its patient's side of the split. "
            "Any other may have taught a model, so where a patient's pictures are on both sides, "
            "training wins."
        )
    note_moves(report, project, since=began)
    return report
