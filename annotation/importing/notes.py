"""What an import's report says of the split, and of the pictures that were set aside.

A later file can show that a camera takes colour photographs, and so set aside the monochrome
pictures that came before it. What was said of those then has to be revised.
"""

from collections.abc import Sequence
from datetime import datetime

from annotation.importing.report import NEW, ImportReport, ImportResult, Outcome, counted
from annotation.models import Project
from annotation.photographs.patients import shared_keys
from annotation.photographs.set_aside import BROUGHT_BACK, SET_ASIDE
from imaging.modality import DESCRIPTIONS


def note_missing_ids(report: ImportReport, names: Sequence[str]) -> None:
    if names:
        report.notes.append(
            f"No patient id for {counted(len(names), 'photograph')}, such as {names[0]}. "
            "Each is put in training, validation or test on its own, so one person's pictures can "
            "fall on both sides and flatter a model. Add the ids before grading begins, with "
            "import_details or “Details” on the import page."
        )


def note_cohorts(report: ImportReport, cohorts: Sequence[str]) -> None:
    if named := list(filter(None, cohorts)):
        report.notes.append(
            f"Listed in a cohort, such as {named[0]}: {counted(len(named), 'photograph')}. "
            "No model learns from a cohort, and it is graded only when a manager asks."
        )


def note_grades(report: ImportReport, graded: Sequence[bool]) -> None:
    if any(graded):
        report.notes.append(
            f"The names give a grade for {sum(graded):,} of {counted(len(graded), 'file')}. "
            "Each becomes an imported label, which rests on the pattern's questions alone."
        )


def note_namesakes(report: ImportReport, project: Project, keys: set[str]) -> None:
    if shared := keys & shared_keys(project):
        example = project.patients.filter(key=min(shared)).latest("number")
        report.notes.append(
            f"The DICOM tags give more than one birth date or issuer for "
            f"{counted(len(shared), 'patient id')}. Each person is stored apart, and all but the "
            f"first get a number, as in “{example.identifier}”."
        )


def note_moves(report: ImportReport, project: Project, *, since: datetime) -> None:
    if note := moves(project, since=since):
        report.notes.append(note)


def moves(project: Project, *, since: datetime) -> str:
    if not (moved := project.patients.filter(moved_at__gte=since).count()):
        return ""
    return (
        f"{counted(moved, 'patient')} changed sides, because their pictures turned out to be on "
        "both sides of the split. Training wins, then validation, then test, and a cohort loses. "
        "Held-out figures from any earlier rounds may be too good."
    )


def revised_results(project: Project, *, since: datetime) -> dict[int, ImportResult]:
    """By id, the pictures that were set aside or brought back for their modality since then."""
    entries = project.audit_entries.filter(
        created_at__gte=since, action__in=[SET_ASIDE, BROUGHT_BACK], actor=""
    )
    moved = project.photographs.filter(pk__in=entries.values("photograph_id")).order_by("pk")
    return {
        pk: ImportResult(name, Outcome.SET_ASIDE, DESCRIPTIONS[reason])
        if reason in DESCRIPTIONS
        else ImportResult(name, Outcome.ADDED)
        for pk, name, reason in moved.values_list("pk", "name", "set_aside_reason")
    }


def note_set_aside(report: ImportReport, project: Project, *, since: datetime) -> None:
    """Bring the report of an import that began then up to date, once its files are stored."""
    revised = revised_results(project, since=since).values()
    aside = {result.name: result for result in revised if result.outcome == Outcome.SET_ASIDE}
    if not aside:
        return
    for place, result in enumerate(report.results):
        if result.outcome in NEW and result.name in aside:
            report.results[place] = aside.pop(result.name)
    if aside:
        report.notes.append(
            f"Also set aside {counted(len(aside), 'monochrome picture')} of earlier imports, "
            f"such as {next(iter(aside))}, now that the camera has colour photographs."
        )
    report.notes.append(
        "Pictures that are set aside are not graded or trained on. "
        "The gallery shows them, and a manager can bring them back."
    )
